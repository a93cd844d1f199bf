using Slatebridge.Interop;

namespace Slatebridge;

// Choosing what a commit conflicts with.
public sealed partial class Transaction
{
    /// <summary>Marks the present state, to go back to.</summary>
    public Savepoint CreateSavepoint() => new(handle);

    /// <summary>
    /// Claims a key without writing it. Any number of transactions that claim one key commit; of one that claims it and
    /// one that writes it, the later conflicts. The claims of a transaction without writes have no effect.
    /// </summary>
    /// <example><code>
    /// await using var tx = db.BeginTransaction();
    /// tx.Claim("customer/7"u8); // A delete of the customer and this order cannot both commit.
    /// tx.Put("order/42"u8, "customer/7"u8);
    /// await tx.CommitAsync();
    /// </code></example>
    public unsafe void Claim(ReadOnlySpan<byte> key)
    {
        using var txn = handle.Borrow();
        nint error;
        fixed (byte* keyBytes = key)
        {
            var status = Native.slatedb_txn_claim(txn.Pointer, keyBytes, (nuint)key.Length, &error);
            Errors.Check(status, error);
        }
    }

    /// <summary>Sets a key without a check for conflicts: the last commit wins.</summary>
    public unsafe void PutUnchecked(ReadOnlySpan<byte> key, ReadOnlySpan<byte> value)
    {
        using var txn = BorrowToWrite();
        nint error;
        fixed (byte* keyBytes = key, valueBytes = value)
        {
            var status = Native.slatedb_txn_put_unchecked(
                txn.Pointer, keyBytes, (nuint)key.Length, valueBytes, (nuint)value.Length, &error);
            Errors.Check(status, error);
        }
    }

    /// <inheritdoc cref="PutUnchecked(ReadOnlySpan{byte}, ReadOnlySpan{byte})"/>
    /// <exception cref="ArgumentNullException">The value is null.</exception>
    public void PutUnchecked(ReadOnlySpan<byte> key, byte[] value)
    {
        ArgumentNullException.ThrowIfNull(value);
        PutUnchecked(key, value.AsSpan());
    }

    /// <summary>Removes a key without a check for conflicts: the last commit wins.</summary>
    public unsafe void DeleteUnchecked(ReadOnlySpan<byte> key)
    {
        using var txn = BorrowToWrite();
        nint error;
        fixed (byte* keyBytes = key)
        {
            var status = Native.slatedb_txn_delete_unchecked(txn.Pointer, keyBytes, (nuint)key.Length, &error);
            Errors.Check(status, error);
        }
    }

    /// <summary>
    /// A copy of a key's value as the latest commit left it, or null. For a caller with locks of its own: take the lock,
    /// call this, write, commit. Only commits after this read then conflict with the write.
    /// </summary>
    public ValueTask<byte[]?> GetLatestAsync(ReadOnlySpan<byte> key, CancellationToken cancellationToken = default) =>
        Copy(Get(key, latest: true, cancellationToken));

    /// <summary>
    /// Adds to a counter, without ever conflicting. A counter is a signed little-endian integer of 8 bytes, and 0 while
    /// its key is absent.
    /// </summary>
    /// <remarks>
    /// A value of another length, or an overflow, is a <see cref="SlateDbInvalidException"/> from this call, a read or the commit.
    /// </remarks>
    /// <example><code>
    /// await using var tx = db.BeginTransaction();
    /// tx.Add("visits"u8, 2);
    /// Console.WriteLine(BinaryPrimitives.ReadInt64LittleEndian(await tx.GetAsync("visits"u8))); // Prints: 2
    /// </code></example>
    public unsafe void Add(ReadOnlySpan<byte> key, long delta)
    {
        using var txn = BorrowToWrite();
        nint error;
        fixed (byte* keyBytes = key)
        {
            var status = Native.slatedb_txn_add(txn.Pointer, keyBytes, (nuint)key.Length, delta, &error);
            Errors.Check(status, error);
        }
    }
}
