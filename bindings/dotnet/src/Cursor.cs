using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>A key and its value, in managed memory that it shares with its neighbours. It may be kept.</summary>
public readonly struct Row
{
    private readonly byte[]? bytes;
    private readonly int start, keyLength, valueLength;

    internal Row(byte[] bytes, int start, int keyLength, int valueLength) =>
        (this.bytes, this.start, this.keyLength, this.valueLength) = (bytes, start, keyLength, valueLength);

    /// <summary>The key.</summary>
    public ReadOnlyMemory<byte> Key => new(bytes, start, keyLength);

    /// <summary>The value.</summary>
    public ReadOnlyMemory<byte> Value => new(bytes, start + keyLength, valueLength);
}

/// <summary>
/// A scan that can seek, for one caller at a time. It sees the writes that its transaction made before it was opened or
/// last sought. After a failure it goes on from its last row.
/// </summary>
public sealed class Cursor : IAsyncEnumerator<Row>, IDisposable
{
    // Batches grow, so that a short scan reads little and a long one seldom crosses into Rust.
    private const int FirstBatch = 16, LargestBatch = 256;

    private readonly ScanHandle handle;
    private readonly CancellationToken cancellationToken;
    private readonly Queue<Row> fetched = new();
    private int batch = FirstBatch;
    private bool ended;

    internal Cursor(ScanHandle handle, CancellationToken cancellationToken) =>
        (this.handle, this.cancellationToken) = (handle, cancellationToken);

    /// <inheritdoc/>
    public Row Current { get; private set; }

    /// <summary>Moves to the next row. At the end, and from then on until a seek, it gives false.</summary>
    public ValueTask<bool> MoveNextAsync()
    {
        if (cancellationToken.IsCancellationRequested)
        {
            return ValueTask.FromCanceled<bool>(cancellationToken);
        }
        return fetched.Count > 0 || ended ? new(Dequeue()) : Refill();
    }

    /// <summary>Makes the next row the first in range at or after <paramref name="key"/>, in the scan's order.</summary>
    public unsafe void Seek(ReadOnlySpan<byte> key)
    {
        using var scan = handle.Borrow();
        nint error;
        fixed (byte* keyBytes = key)
        {
            var status = Native.slatedb_scan_seek(scan.Pointer, keyBytes, (nuint)key.Length, &error);
            Errors.Check(status, error);
        }
        fetched.Clear();
        (batch, ended) = (FirstBatch, false);
    }

    /// <summary>Ends the scan, without waiting.</summary>
    public void Dispose() => handle.Dispose();

    /// <inheritdoc cref="Dispose"/>
    public ValueTask DisposeAsync()
    {
        Dispose();
        return default;
    }

    internal async Task Visit(RowVisitor visitor)
    {
        while (!ended)
        {
            cancellationToken.ThrowIfCancellationRequested();
            using var rows = await Fetch().ConfigureAwait(false);
            ended = !VisitAll(rows.Span, visitor) || rows.EndsScan;
        }
    }

    private static bool VisitAll(ReadOnlySpan<NativeRow> rows, RowVisitor visitor)
    {
        foreach (ref readonly var row in rows)
        {
            if (!visitor(row.Key.Span, row.Value.Span))
            {
                return false;
            }
        }
        return true;
    }

    private bool Dequeue()
    {
        var found = fetched.TryDequeue(out var row);
        Current = row;
        return found;
    }

    private async ValueTask<bool> Refill()
    {
        using var rows = await Fetch().ConfigureAwait(false);
        Enqueue(rows.Span);
        ended = rows.EndsScan;
        return Dequeue();
    }

    private void Enqueue(ReadOnlySpan<NativeRow> rows)
    {
        var size = 0;
        foreach (ref readonly var row in rows)
        {
            size += (int)(row.Key.Len + row.Value.Len);
        }
        var (bytes, at) = (GC.AllocateUninitializedArray<byte>(size), 0);
        foreach (ref readonly var row in rows)
        {
            var (keyLength, valueLength) = ((int)row.Key.Len, (int)row.Value.Len);
            row.Key.Span.CopyTo(bytes.AsSpan(at));
            row.Value.Span.CopyTo(bytes.AsSpan(at + keyLength));
            fetched.Enqueue(new Row(bytes, at, keyLength, valueLength));
            at += keyLength + valueLength;
        }
    }

    private unsafe ValueTask<NativeRows> Fetch()
    {
        using var scan = handle.Borrow();
        Call<NativeRows> call = new() { MayFindNothing = true };
        call.Status = Native.slatedb_scan_next_batch_async(
            scan.Pointer, (nuint)batch, Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
        batch = Math.Min(batch * 4, LargestBatch);
        return call.Outcome(scan, cancellationToken);
    }
}
