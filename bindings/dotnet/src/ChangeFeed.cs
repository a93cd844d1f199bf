using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>What a change did.</summary>
public enum ChangeKind
{
    /// <summary>It set a key. An add to a counter comes as a put of the sum.</summary>
    Put = 0,

    /// <summary>It removed a key.</summary>
    Delete = 1,

    /// <summary>It dropped a range, from its key up to its value. Either is empty if that end is open.</summary>
    DropRange = 2,
}

/// <summary>One write of a commit.</summary>
/// <param name="Kind">What it did.</param>
/// <param name="Sequence">The number of its commit.</param>
/// <param name="Key">The key, or the start of a range.</param>
/// <param name="Value">The value, or the end of a range.</param>
/// <param name="Expires">When a put expires, or null for never.</param>
public readonly record struct Change(
    ChangeKind Kind, ulong Sequence, ReadOnlyMemory<byte> Key, ReadOnlyMemory<byte> Value, DateTimeOffset? Expires);

/// <summary>
/// The committed changes of a database, for one caller at a time. It reaches back as far as
/// <see cref="SlateDbOptions.FeedRetention"/> keeps them.
/// </summary>
/// <example><code>
/// await using var tx = db.BeginTransaction();
/// using var feed = db.OpenFeed(tx.Sequence);
/// tx.Put("order/42"u8, "paid"u8);
/// await tx.CommitAsync();
/// foreach (var change in await feed.NextAsync())
/// {
///     Console.WriteLine($"{change.Kind} {Encoding.UTF8.GetString(change.Key.Span)}"); // Prints: Put order/42
/// }
/// </code></example>
public sealed class ChangeFeed : IDisposable
{
    private readonly FeedHandle handle;

    internal unsafe ChangeFeed(DatabaseHandle database, ulong afterSequence)
    {
        using var db = database.Borrow();
        nint feed, error;
        var status = Native.slatedb_feed_open(db.Pointer, afterSequence, &feed, &error);
        Errors.Check(status, error);
        handle = new FeedHandle(feed, database);
    }

    /// <summary>
    /// The next commits that the store has: whole, in order, and about 1 MiB of them at most. With none yet the list is
    /// empty; ask again later. A call that fails loses no change.
    /// </summary>
    /// <exception cref="SlateDbInvalidException">The next commit is no longer kept.</exception>
    public async Task<IReadOnlyList<Change>> NextAsync(CancellationToken cancellationToken = default)
    {
        cancellationToken.ThrowIfCancellationRequested();
        using var changes = await Start().ConfigureAwait(false);
        return Array.ConvertAll(changes.Span.ToArray(), each => new Change(
            each.Kind, each.Sequence, each.Key.Span.ToArray(), each.Value.Span.ToArray(), Milliseconds.ToExpiry(each.ExpiresMs)));

        unsafe ValueTask<NativeChanges> Start()
        {
            using var feed = handle.Borrow();
            Call<NativeChanges> call = new() { MayFindNothing = true };
            call.Status = Native.slatedb_feed_next_async(feed.Pointer, Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
            return call.Outcome(feed, cancellationToken);
        }
    }

    /// <summary>Ends the feed, without waiting.</summary>
    public void Dispose() => handle.Dispose();
}
