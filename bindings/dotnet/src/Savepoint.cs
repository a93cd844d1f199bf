using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>
/// A state of a transaction to go back to. Savepoints nest: once one is released, or a rollback to an earlier one has
/// passed it, its methods throw <see cref="SlateDbInvalidException"/>.
/// </summary>
/// <example><code>
/// await using var tx = db.BeginTransaction();
/// var statement = tx.CreateSavepoint();
/// tx.Put("row"u8, "wrong"u8);
/// statement.Rollback();
/// statement.Release();
/// Console.WriteLine(await tx.GetAsync("row"u8) is null); // Prints: True
/// </code></example>
public sealed class Savepoint
{
    private readonly TransactionHandle handle;
    private readonly ulong number;

    internal unsafe Savepoint(TransactionHandle handle)
    {
        using var txn = handle.Borrow();
        ulong number;
        nint error;
        var status = Native.slatedb_txn_savepoint(txn.Pointer, &number, &error);
        Errors.Check(status, error);
        (this.handle, this.number) = (handle, number);
    }

    /// <summary>Undoes every write, claim and range drop since, so that they cause no conflict either. The savepoint remains.</summary>
    public unsafe void Rollback()
    {
        using var txn = handle.Borrow();
        nint error;
        var status = Native.slatedb_txn_rollback_to(txn.Pointer, number, &error);
        Errors.Check(status, error);
    }

    /// <summary>Forgets this savepoint and all later ones, and keeps the writes.</summary>
    public unsafe void Release()
    {
        using var txn = handle.Borrow();
        nint error;
        var status = Native.slatedb_txn_release_savepoint(txn.Pointer, number, &error);
        Errors.Check(status, error);
    }
}
