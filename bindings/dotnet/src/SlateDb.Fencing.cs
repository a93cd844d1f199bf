using Slatebridge.Interop;

namespace Slatebridge;

public sealed partial class SlateDb
{
    private readonly object subscribing = new();
    private EventHandler? awaitingFence;
    private bool watched, fenced;

    /// <summary>
    /// Raised once, within about a second of another writer's opening the database, even if this one is idle. A handler
    /// that is added later is called at once. A read-only database never raises it.
    /// </summary>
    /// <remarks>Handlers run on the thread pool, and may dispose of the database. As with a timer's, what they throw is unhandled.</remarks>
    /// <example><code>
    /// var replaced = new TaskCompletionSource();
    /// db.Fenced += (_, _) => replaced.SetResult();
    /// await using var successor = await SlateDb.OpenAsync(url);
    /// await replaced.Task;
    /// </code></example>
    public event EventHandler? Fenced
    {
        add
        {
            lock (subscribing)
            {
                if (fenced)
                {
                    Raise(value);
                    return;
                }
                if (!watched && !handle.ReadOnly)
                {
                    _ = AwaitFence(Watch().AsTask(), new(this));
                    watched = true;
                }
                awaitingFence += value;
            }
        }
        remove
        {
            lock (subscribing)
            {
                awaitingFence -= value;
            }
        }
    }

    // The reference is weak, because a pending call is a root: a forgotten database would never be finalized.
    private static async Task AwaitFence(Task watching, WeakReference<SlateDb> watchedDb)
    {
        await watching.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        if (watching.Exception?.InnerException is SlateDbFencedException && watchedDb.TryGetTarget(out var db))
        {
            lock (db.subscribing)
            {
                db.Raise(db.awaitingFence);
                (db.fenced, db.awaitingFence) = (true, null);
            }
        }
    }

    private void Raise(EventHandler? handlers) => ThreadPool.QueueUserWorkItem(_ => handlers?.Invoke(this, EventArgs.Empty));

    private unsafe ValueTask<Nothing> Watch()
    {
        using var db = handle.Borrow();
        Call<Nothing> call = default;
        call.Status = Native.slatedb_watch_async(db.Pointer, &call.Handle, &call.Error);
        // Only a close ends it, and a close would wait for its lease.
        return call.Outcome(default, CancellationToken.None);
    }
}
