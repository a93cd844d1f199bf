using System.Diagnostics;
using System.Runtime.CompilerServices;
using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>What a commit is checked for.</summary>
public enum Isolation
{
    /// <summary>Another transaction has since written a key that this one writes.</summary>
    Snapshot,

    /// <summary>That, or has written a key or into a range that this one read.</summary>
    Serializable,
}

/// <summary>Makes a result of a value, whose bytes are the database's own and last until this returns.</summary>
public delegate TResult ValueReader<in TState, out TResult>(ReadOnlySpan<byte> value, TState state);

/// <summary>Looks at a row, whose bytes last until this returns. Returns whether to go on.</summary>
public delegate bool RowVisitor(ReadOnlySpan<byte> key, ReadOnlySpan<byte> value);

/// <summary>Reads one snapshot, plus its own writes. Disposing of it before a commit rolls it back.</summary>
/// <example><code>
/// await using var tx = db.BeginTransaction();
/// tx.Put("order/42"u8, "paid"u8);
/// await foreach (var row in tx.ScanAsync(KeyRange.Prefix("order/"u8)))
/// {
///     Console.WriteLine(Encoding.UTF8.GetString(row.Value.Span)); // Prints: paid
/// }
/// await tx.CommitAsync();
/// </code></example>
public sealed partial class Transaction : IAsyncDisposable, IDisposable
{
    private readonly TransactionHandle handle;

    internal Transaction(TransactionHandle handle) => this.handle = handle;

    /// <summary>The sequence number of its snapshot: it sees the commits up to this one.</summary>
    /// <exception cref="SlateDbInvalidException">The database was opened read-only.</exception>
    public unsafe ulong Sequence
    {
        get
        {
            using var txn = handle.Borrow();
            ulong sequence;
            nint error;
            var status = Native.slatedb_txn_sequence(txn.Pointer, &sequence, &error);
            Errors.Check(status, error);
            return sequence;
        }
    }

    /// <summary>False only if no write was ever asked of it.</summary>
    internal bool MayHaveWritten { get; private set; }

    /// <summary>Sets a key of 1 byte to 1 MiB to a value of up to 256 MiB. Both are copied.</summary>
    /// <remarks>A null array converts to an empty span, and so stores an empty value. It never deletes the key.</remarks>
    public unsafe void Put(ReadOnlySpan<byte> key, ReadOnlySpan<byte> value)
    {
        using var txn = BorrowToWrite();
        nint error;
        fixed (byte* keyBytes = key, valueBytes = value)
        {
            var status = Native.slatedb_txn_put(txn.Pointer, keyBytes, (nuint)key.Length, valueBytes, (nuint)value.Length, &error);
            Errors.Check(status, error);
        }
    }

    /// <summary>Removes a key, if it exists.</summary>
    public unsafe void Delete(ReadOnlySpan<byte> key)
    {
        using var txn = BorrowToWrite();
        nint error;
        fixed (byte* keyBytes = key)
        {
            var status = Native.slatedb_txn_delete(txn.Pointer, keyBytes, (nuint)key.Length, &error);
            Errors.Check(status, error);
        }
    }

    /// <summary>A copy of a key's value, or null. A cached read completes synchronously.</summary>
    public ValueTask<byte[]?> GetAsync(ReadOnlySpan<byte> key, CancellationToken cancellationToken = default) =>
        Copy(Get(key, latest: false, cancellationToken));

    /// <summary>
    /// Hands a key's value to <paramref name="reader"/> without copying it. A cached read completes synchronously, and
    /// with a static reader it allocates nothing.
    /// </summary>
    /// <returns>Whether the key exists, and if so what the reader made of its value.</returns>
    /// <example><code>
    /// await using var tx = db.BeginTransaction();
    /// tx.Put("name"u8, "Ada"u8);
    /// var (found, length) = await tx.ReadAsync("name"u8, 0, static (value, _) => value.Length);
    /// Console.WriteLine($"{found} {length}"); // Prints: True 3
    /// </code></example>
    public ValueTask<(bool Found, TResult? Result)> ReadAsync<TState, TResult>(
        ReadOnlySpan<byte> key, TState state, ValueReader<TState, TResult> reader, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(reader);
        return Read(Get(key, latest: false, cancellationToken), state, reader, static (found, result) => (found, result));
    }

    /// <summary>The rows of a range, in ascending order.</summary>
    public IAsyncEnumerable<Row> ScanAsync(KeyRange range = default, CancellationToken cancellationToken = default) =>
        ScanAsync(range, ScanOrder.Ascending, cancellationToken);

    /// <summary>The rows of a range. An enumeration sees the writes that were made before it started.</summary>
    public async IAsyncEnumerable<Row> ScanAsync(
        KeyRange range, ScanOrder order, [EnumeratorCancellation] CancellationToken cancellationToken = default)
    {
        using var cursor = OpenCursor(range, order, cancellationToken);
        while (await cursor.MoveNextAsync().ConfigureAwait(false))
        {
            yield return cursor.Current;
        }
    }

    /// <summary>Hands the rows of a range to <paramref name="visitor"/> without copying them.</summary>
    public async Task VisitAsync(
        KeyRange range, RowVisitor visitor, ScanOrder order = ScanOrder.Ascending, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(visitor);
        using var cursor = OpenCursor(range, order, cancellationToken);
        await cursor.Visit(visitor).ConfigureAwait(false);
    }

    /// <summary>Opens a scan that can also seek.</summary>
    public unsafe Cursor OpenCursor(
        KeyRange range = default, ScanOrder order = ScanOrder.Ascending, CancellationToken cancellationToken = default)
    {
        using var txn = handle.Borrow();
        nint scan, error;
        fixed (byte* start = range.Start, end = range.End)
        {
            var status = Native.slatedb_txn_scan(
                txn.Pointer, start, range.Start.Length, end, range.End.Length, order == ScanOrder.Descending ? 1 : 0, &scan, &error);
            Errors.Check(status, error);
        }
        return new Cursor(new ScanHandle(scan, handle), cancellationToken);
    }

    /// <summary>
    /// Ends the transaction, whatever the outcome, and completes when the store has its writes. It starts once the
    /// transaction's pending gets have ended.
    /// </summary>
    /// <exception cref="SlateDbConflictException">Another transaction committed first.</exception>
    /// <exception cref="OperationCanceledException">It was cancelled, and nothing changed.</exception>
    /// <exception cref="CommitOutcomeUnknownException">It was cancelled, or timed out, on its way to the store.</exception>
    public Task CommitAsync(CancellationToken cancellationToken = default) => CommitWithSequenceAsync(cancellationToken);

    /// <inheritdoc cref="CommitAsync"/>
    /// <returns>The commit's sequence number, which is higher than every earlier one's; 0 if it wrote nothing.</returns>
    public async Task<ulong> CommitWithSequenceAsync(CancellationToken cancellationToken = default)
    {
        var taking = handle.Take(cancellationToken) ?? throw new ObjectDisposedException(nameof(Transaction));
        var (started, failure) = (Stopwatch.GetTimestamp(), default(Exception));
        try
        {
            return await Start(await taking.ConfigureAwait(false)).ConfigureAwait(false);
        }
        catch (Exception thrown)
        {
            failure = thrown;
            throw;
        }
        finally
        {
            SlateDbMetrics.CommitEnded(handle.Database, started, failure);
        }

        unsafe ValueTask<ulong> Start(nint txn)
        {
            Call<ulong> call = new() { Commits = true };
            call.Status = Native.slatedb_txn_commit_sequence_async(txn, Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
            return call.Outcome(default, cancellationToken);
        }
    }

    /// <summary>Ends the transaction and discards its writes. After a commit it does nothing.</summary>
    public void Rollback() => handle.Dispose();

    /// <inheritdoc cref="Rollback"/>
    public void Dispose() => Rollback();

    /// <inheritdoc cref="Rollback"/>
    public ValueTask DisposeAsync()
    {
        Rollback();
        return default;
    }

    private static ValueTask<byte[]?> Copy(ValueTask<NativeValue> getting) =>
        Read<Nothing, byte[]?, byte[]?>(getting, default, static (value, _) => value.ToArray(), static (_, copy) => copy);

    private static async ValueTask<TOutcome> Read<TState, TResult, TOutcome>(
        ValueTask<NativeValue> getting, TState state, ValueReader<TState, TResult> reader, Func<bool, TResult?, TOutcome> outcome)
    {
        using var value = await getting.ConfigureAwait(false);
        return value.Owner == 0 ? outcome(false, default) : outcome(true, reader(value.Span, state));
    }

    private Lease BorrowToWrite()
    {
        MayHaveWritten = true;
        return handle.Borrow();
    }

    private unsafe ValueTask<NativeValue> Get(ReadOnlySpan<byte> key, bool latest, CancellationToken cancellationToken)
    {
        if (cancellationToken.IsCancellationRequested)
        {
            return ValueTask.FromCanceled<NativeValue>(cancellationToken);
        }
        using var txn = handle.Borrow();
        Call<NativeValue> call = new() { MayFindNothing = true };
        fixed (byte* keyBytes = key)
        {
            call.Status = latest
                ? Native.slatedb_txn_get_latest_async(
                    txn.Pointer, keyBytes, (nuint)key.Length, Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error)
                : Native.slatedb_txn_get_async(
                    txn.Pointer, keyBytes, (nuint)key.Length, Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
        }
        return call.Outcome(txn, cancellationToken);
    }
}
