using Slatebridge.Interop;

namespace Slatebridge;

// Many keys at once, ranges of keys, and keys that expire.
public sealed partial class Transaction
{
    /// <summary>Copies of the values of up to 65,536 keys, in their order, with null for an absent one. All are fetched at once.</summary>
    public async ValueTask<byte[]?[]> GetManyAsync(IReadOnlyList<byte[]> keys, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(keys);
        cancellationToken.ThrowIfCancellationRequested();
        using var values = await Start().ConfigureAwait(false);
        return Array.ConvertAll(values.Span.ToArray(), CopyOf);

        static unsafe byte[]? CopyOf(Slice value) => value.Data is null ? null : value.Span.ToArray();

        unsafe ValueTask<NativeValues> Start()
        {
            // In one buffer, the keys need one pin.
            var joined = new byte[keys.Sum(key => key?.Length ?? throw new ArgumentException("A key is null.", nameof(keys)))];
            var slices = new Slice[keys.Count];
            using var txn = handle.Borrow();
            Call<NativeValues> call = default;
            fixed (byte* bytes = joined)
            fixed (Slice* first = slices)
            {
                for (int index = 0, at = 0; index < slices.Length; index++)
                {
                    var key = keys[index];
                    key.CopyTo(joined, at);
                    slices[index] = new Slice(bytes + at, key.Length);
                    at += key.Length;
                }
                call.Status = Native.slatedb_txn_get_many_async(
                    txn.Pointer, first, (nuint)slices.Length, Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
            }
            return call.Outcome(txn, cancellationToken);
        }
    }

    /// <summary>Sets a key that expires. From then on it is absent to every read, in a snapshot or checkpoint too.</summary>
    /// <param name="key">The key.</param>
    /// <param name="value">The value.</param>
    /// <param name="ttl">From the commit. <see cref="Timeout.InfiniteTimeSpan"/> is never, whatever the database's default.</param>
    /// <example><code>
    /// await using var tx = db.BeginTransaction();
    /// tx.PutWithTtl("login/ada"u8, "token"u8, TimeSpan.FromMinutes(20));
    /// await tx.CommitAsync();
    /// </code></example>
    public unsafe void PutWithTtl(ReadOnlySpan<byte> key, ReadOnlySpan<byte> value, TimeSpan ttl)
    {
        var ttlMs = ttl == Timeout.InfiniteTimeSpan ? 0 : Milliseconds.Of(ttl);
        using var txn = BorrowToWrite();
        nint error;
        fixed (byte* keyBytes = key, valueBytes = value)
        {
            var status = Native.slatedb_txn_put_ttl(
                txn.Pointer, keyBytes, (nuint)key.Length, valueBytes, (nuint)value.Length, ttlMs, &error);
            Errors.Check(status, error);
        }
    }

    /// <inheritdoc cref="PutWithTtl(ReadOnlySpan{byte}, ReadOnlySpan{byte}, TimeSpan)"/>
    /// <exception cref="ArgumentNullException">The value is null.</exception>
    public void PutWithTtl(ReadOnlySpan<byte> key, byte[] value, TimeSpan ttl)
    {
        ArgumentNullException.ThrowIfNull(value);
        PutWithTtl(key, value.AsSpan(), ttl);
    }

    /// <summary>
    /// Removes every key of a range, at a cost that does not depend on how many there are. It is a write like any other,
    /// and compaction gives the space back.
    /// </summary>
    /// <remarks>The first such commit moves the database to key-value format 2, which releases that know only format 1 refuse.</remarks>
    /// <example><code>
    /// await using var tx = db.BeginTransaction();
    /// tx.Put("log/1"u8, "old"u8);
    /// tx.DropRange(KeyRange.Prefix("log/"u8));
    /// Console.WriteLine(await tx.GetAsync("log/1"u8) is null); // Prints: True
    /// await tx.CommitAsync();
    /// </code></example>
    public unsafe void DropRange(KeyRange range)
    {
        using var txn = BorrowToWrite();
        nint error;
        fixed (byte* start = range.Start, end = range.End)
        {
            var status = Native.slatedb_txn_drop_range(txn.Pointer, start, range.Start.Length, end, range.End.Length, &error);
            Errors.Check(status, error);
        }
    }
}
