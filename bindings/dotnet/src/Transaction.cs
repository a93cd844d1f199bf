using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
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
public sealed class Transaction : IAsyncDisposable, IDisposable
{
    private readonly TransactionHandle handle;

    internal Transaction(TransactionHandle handle) => this.handle = handle;

    /// <summary>Sets a key of 1 byte to 1 MiB to a value of up to 256 MiB. Both are copied.</summary>
    public unsafe void Put(ReadOnlySpan<byte> key, ReadOnlySpan<byte> value)
    {
        using var txn = handle.Borrow();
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
        using var txn = handle.Borrow();
        nint error;
        fixed (byte* keyBytes = key)
        {
            var status = Native.slatedb_txn_delete(txn.Pointer, keyBytes, (nuint)key.Length, &error);
            Errors.Check(status, error);
        }
    }

    /// <summary>A copy of a key's value, or null. A cached read completes synchronously.</summary>
    public ValueTask<byte[]?> GetAsync(ReadOnlySpan<byte> key, CancellationToken cancellationToken = default) =>
        Read<Nothing, byte[]?, byte[]?>(
            Get(key, cancellationToken), default, static (value, _) => value.ToArray(), static (_, copy) => copy);

    /// <summary>
    /// Hands a key's value to <paramref name="reader"/> without copying it. A cached read completes synchronously, and
    /// with a static reader it allocates nothing.
    /// </summary>
    /// <returns>Whether the key exists, and if so what the reader made of its value.</returns>
    public ValueTask<(bool Found, TResult? Result)> ReadAsync<TState, TResult>(
        ReadOnlySpan<byte> key, TState state, ValueReader<TState, TResult> reader, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(reader);
        return Read(Get(key, cancellationToken), state, reader, static (found, result) => (found, result));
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
        // Pinning an empty array itself gives NULL, which would leave the bound open.
        fixed (byte* start = &MemoryMarshal.GetArrayDataReference(range.Start ?? []))
        fixed (byte* end = &MemoryMarshal.GetArrayDataReference(range.End ?? []))
        {
            var status = Native.slatedb_txn_scan(
                txn.Pointer,
                start,
                (nuint)(range.Start?.Length ?? 0),
                range.End is null ? null : end,
                (nuint)(range.End?.Length ?? 0),
                order == ScanOrder.Descending ? 1 : 0,
                &scan,
                &error);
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
    public async Task CommitAsync(CancellationToken cancellationToken = default)
    {
        var taking = handle.Take(cancellationToken) ?? throw new ObjectDisposedException(nameof(Transaction));
        await Start(await taking.ConfigureAwait(false)).ConfigureAwait(false);
        GC.KeepAlive(handle);

        unsafe ValueTask<Nothing> Start(nint txn)
        {
            Call<Nothing> call = new() { Commits = true };
            call.Status = Native.slatedb_txn_commit_async(txn, Native.DefaultTimeout, &call.Handle, &call.Error);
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

    private static async ValueTask<TOutcome> Read<TState, TResult, TOutcome>(
        ValueTask<NativeValue> getting, TState state, ValueReader<TState, TResult> reader, Func<bool, TResult?, TOutcome> outcome)
    {
        using var value = await getting.ConfigureAwait(false);
        return value.Owner == 0 ? outcome(false, default) : outcome(true, reader(value.Span, state));
    }

    private unsafe ValueTask<NativeValue> Get(ReadOnlySpan<byte> key, CancellationToken cancellationToken)
    {
        if (cancellationToken.IsCancellationRequested)
        {
            return ValueTask.FromCanceled<NativeValue>(cancellationToken);
        }
        using var txn = handle.Borrow();
        Call<NativeValue> call = new() { MayFindNothing = true };
        fixed (byte* keyBytes = key)
        {
            call.Status = Native.slatedb_txn_get_async(
                txn.Pointer, keyBytes, (nuint)key.Length, Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
        }
        return call.Outcome(txn, cancellationToken);
    }
}
