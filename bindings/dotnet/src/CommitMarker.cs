using System.Collections.Concurrent;
using System.Text;
using static System.FormattableString;

namespace Slatebridge;

/// <summary>
/// A key that one caller at a time sets to a new UUID in each of its commits. After a barrier, the new value proves that
/// the commit landed, and the old one that it did not. Absence proves nothing, as anyone may have dropped the key.
/// </summary>
internal sealed class CommitMarker(byte[] key, ConcurrentStack<CommitMarker> idle) : IDisposable
{
    public static readonly byte[] Prefix = [0xFF, 0xFF, .. "slatebridge/run/"u8];

    /// <summary>The key's value, or null while that is in doubt.</summary>
    private byte[]? stored;

    /// <summary>Sees to it that the key has a value, and that this knows it.</summary>
    public async Task Prepare(SlateDb db, TimeSpan settleTimeout, CancellationToken cancellationToken)
    {
        if ((stored ??= await Read(db, cancellationToken).ConfigureAwait(false)) is not null)
        {
            return;
        }
        using var tx = db.BeginTransaction();
        var first = Mark(tx);
        try
        {
            await tx.CommitAsync(cancellationToken).ConfigureAwait(false);
        }
        catch (SlateDbConflictException)
        {
            // With a drop of the key, or an abandoned commit. Nothing can then prove that the next commit did not land.
            return;
        }
        catch (CommitOutcomeUnknownException)
        {
            // None of the caller's writes is in doubt, so a failure here is reported as what it is.
            stored = await ReadAfterBarrier(db, settleTimeout, cancellationToken).ConfigureAwait(false);
            return;
        }
        stored = first;
    }

    /// <summary>Commits. Gives null if that landed, or else the reason, if another attempt may do better.</summary>
    public async Task<SlateDbException?> Commit(SlateDb db, Transaction tx, TimeSpan settleTimeout, CancellationToken cancellationToken)
    {
        var mark = tx.MayHaveWritten ? Mark(tx) : null;
        try
        {
            await tx.CommitAsync(cancellationToken).ConfigureAwait(false);
        }
        catch (SlateDbConflictException conflict)
        {
            return conflict;
        }
        catch (CommitOutcomeUnknownException unknown) when (mark is not null)
        {
            return await Landed(db, mark, unknown, settleTimeout, cancellationToken).ConfigureAwait(false)
                ? null
                : new SlateDbIOException($"the commit did not land, as was found out after this: {unknown.Message}", unknown.Kind);
        }
        stored = mark ?? stored;
        return null;
    }

    /// <summary>Whether the commit that set <paramref name="mark"/> landed. Where nothing proves either, it is unknown still.</summary>
    public async Task<bool> Landed(
        SlateDb db, byte[] mark, CommitOutcomeUnknownException unknown, TimeSpan settleTimeout, CancellationToken cancellationToken)
    {
        var before = stored;
        stored = null;
        try
        {
            stored = await ReadAfterBarrier(db, settleTimeout, cancellationToken).ConfigureAwait(false);
        }
        catch (Exception failure)
        {
            // Any other exception would say that the commit did not land.
            throw Unsettled(failure.Message);
        }
        if (stored.AsSpan().SequenceEqual(mark))
        {
            return true;
        }
        return before is not null && stored is not null && stored.AsSpan().SequenceEqual(before)
            ? false
            : throw Unsettled("another commit has changed its marker");

        CommitOutcomeUnknownException Unsettled(string why) => new($"{unknown.Message}; it could not be settled: {why}", unknown.Kind);
    }

    /// <summary>Hands the key on to the next caller.</summary>
    public void Dispose() => idle.Push(this);

    /// <summary>The write is checked, so an abandoned commit cannot overwrite the mark of a later one.</summary>
    private byte[] Mark(Transaction tx)
    {
        var mark = Guid.NewGuid().ToByteArray();
        tx.PutWithTtl(key, mark, Timeout.InfiniteTimeSpan);
        return mark;
    }

    private async Task<byte[]?> Read(SlateDb db, CancellationToken cancellationToken)
    {
        using var tx = db.BeginReadOnlyTransaction();
        return await tx.GetAsync(key, cancellationToken).ConfigureAwait(false);
    }

    private async Task<byte[]?> ReadAfterBarrier(SlateDb db, TimeSpan timeout, CancellationToken cancellationToken)
    {
        using var waiting = CancellationTokenSource.CreateLinkedTokenSource(cancellationToken);
        waiting.CancelAfter(timeout);
        try
        {
            while (true)
            {
                try
                {
                    await db.FlushAsync(waiting.Token).ConfigureAwait(false);
                    return await Read(db, waiting.Token).ConfigureAwait(false);
                }
                catch (SlateDbIOException passing) when (passing.Kind is ErrorKind.TimedOut or ErrorKind.Unavailable)
                {
                    await Task.Delay(100, waiting.Token).ConfigureAwait(false);
                }
            }
        }
        catch (OperationCanceledException)
        {
            cancellationToken.ThrowIfCancellationRequested();
            throw new SlateDbIOException(Invariant($"no flush succeeded within the settle timeout of {timeout}"), ErrorKind.TimedOut);
        }
    }

    /// <summary>The markers of one database. It has one writer, so no other process uses them meanwhile.</summary>
    public sealed class Pool
    {
        private readonly ConcurrentStack<CommitMarker> idle = new();
        private int made;

        public CommitMarker Rent() => idle.TryPop(out var marker)
            ? marker
            : new([.. Prefix, .. Encoding.ASCII.GetBytes(Invariant($"{Interlocked.Increment(ref made)}"))], idle);
    }
}
