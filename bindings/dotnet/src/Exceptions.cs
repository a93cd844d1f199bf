namespace Slatebridge;

/// <summary>The finer cause of a failure. Later releases may add kinds.</summary>
public enum ErrorKind
{
    /// <summary>The exception's type says all there is.</summary>
    Other = 0,

    /// <summary>The timeout passed. The message says how the store was failing, if it was.</summary>
    TimedOut = 1,

    /// <summary>The store could not be reached, or failed.</summary>
    Unavailable = 2,

    /// <summary>The store refused the credentials, or the folder its permissions.</summary>
    Permission = 3,

    /// <summary>Stored data is damaged or missing.</summary>
    Corruption = 4,

    /// <summary>A bug in the library.</summary>
    Internal = 5,
}

/// <summary>
/// A failure of the database. From a commit, each but <see cref="CommitOutcomeUnknownException"/> means that the commit
/// did not and will not land.
/// </summary>
public abstract class SlateDbException(string message, ErrorKind kind = ErrorKind.Other) : Exception(message)
{
    /// <summary>The finer cause.</summary>
    public ErrorKind Kind { get; } = kind;
}

/// <summary>There is no such database or checkpoint. A missing key is no exception.</summary>
public sealed class SlateDbNotFoundException(string message) : SlateDbException(message);

/// <summary>Another transaction committed first. Run this one again.</summary>
public sealed class SlateDbConflictException(string message) : SlateDbException(message);

/// <summary>Another writer has opened the database. Dispose of this one.</summary>
public sealed class SlateDbFencedException(string message) : SlateDbException(message);

/// <summary>The call is wrong, or its database is closed. Repeating it cannot help.</summary>
public sealed class SlateDbInvalidException(string message) : SlateDbException(message);

/// <summary>The store failed or the timeout passed. The database may well work again.</summary>
public sealed class SlateDbIOException(string message, ErrorKind kind) : SlateDbException(message, kind);

/// <summary>
/// The commit lands whole or not at all. To learn which, await <see cref="SlateDb.FlushAsync"/> and then read a key that
/// only this transaction wrote.
/// </summary>
public sealed class CommitOutcomeUnknownException(string message, ErrorKind kind) : SlateDbException(message, kind);
