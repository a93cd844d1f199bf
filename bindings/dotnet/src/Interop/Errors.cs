namespace Slatebridge.Interop;

internal static class Errors
{
    /// <summary>Turns an owned error into its exception, and frees it.</summary>
    public static Exception Consume(nint error, CancellationToken cancellationToken)
    {
        try
        {
            var message = Native.slatedb_error_message(error).ToString();
            return Native.slatedb_error_code(error) switch
            {
                Status.NotFound => new SlateDbNotFoundException(message),
                Status.Conflict => new SlateDbConflictException(message),
                Status.Fenced => new SlateDbFencedException(message),
                Status.Invalid => new SlateDbInvalidException(message),
                Status.Interrupted => new OperationCanceledException(message, cancellationToken),
                Status.CommitOutcomeUnknown => new CommitOutcomeUnknownException(message, Native.slatedb_error_kind(error)),
                _ => new SlateDbIOException(message, Native.slatedb_error_kind(error)),
            };
        }
        finally
        {
            Native.slatedb_error_free(error);
        }
    }

    public static void Check(Status status, nint error)
    {
        if (status != Status.Ok)
        {
            throw Consume(error, CancellationToken.None);
        }
    }
}
