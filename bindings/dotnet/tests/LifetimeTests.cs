using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Slatebridge.Interop;
using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

internal static class LifetimeTests
{
    public static async Task Blocking_in_more_continuations_than_workers_stops_nothing(string url)
    {
        const int Blockers = 12;
        await using var db = await SlateDb.OpenAsync(url, HeldCommits + "\nworker_threads = 2");
        using var blocked = new CountdownEvent(Blockers);
        using var go = new ManualResetEventSlim();
        ThreadPool.GetMinThreads(out var workers, out var ports);
        ThreadPool.SetMinThreads(Blockers + 4, ports);
        var blockers = Enumerable.Range(0, Blockers).Select(n => db.Put($"k{n}", "v").ContinueWith(
            _ =>
            {
                blocked.Signal();
                go.Wait();
                return Thread.CurrentThread.IsThreadPoolThread;
            },
            CancellationToken.None,
            TaskContinuationOptions.ExecuteSynchronously,
            TaskScheduler.Default)).ToArray();
        await db.FlushAsync();
        await Eventually(() => blocked.IsSet, "every continuation blocks");
        await Task.WhenAll(db.Put("meanwhile", "v"), db.FlushAsync());
        go.Set();
        That((await Task.WhenAll(blockers)).All(onThePool => onThePool));
        ThreadPool.SetMinThreads(workers, ports);
    }

    public static async Task Ten_thousand_pending_calls_survive_compacting_collections(string url)
    {
        await using var db = await SlateDb.OpenAsync(url, HeldCommits);
        var commits = Enumerable.Range(0, 10_000).Select(n => db.Put($"{n}", "v")).ToArray();
        for (var collections = 0; collections < 5; collections++)
        {
            Collect();
            Equal(Completions.Live, 10_000);
        }
        var flush = db.FlushAsync();
        while (!flush.IsCompleted)
        {
            Collect();
            await Task.Yield();
        }
        await Task.WhenAll([flush, .. commits]);
        Equal((await db.Keys()).Count, 10_000);
    }

    public static async Task A_commit_waits_for_its_transactions_reads(string url)
    {
        await using var db = await Filled(url, 1000, NoCache);
        await using var tx = db.BeginTransaction();
        tx.Put("k"u8, "v"u8);
        var reads = Enumerable.Range(0, 50).Select(n => tx.GetAsync(Bytes($"{n:D5}")).AsTask()).ToArray();
        await tx.CommitAsync();
        That((await Task.WhenAll(reads)).All(value => value?.Length == 5));
    }

    public static async Task Closing_completes_what_is_pending_and_later_calls_are_refused(string url)
    {
        var db = await SlateDb.OpenAsync(url, HeldCommits);
        using var tx = db.BeginTransaction();
        var commit = db.Put("k", "v");
        await Task.WhenAll(Task.Run(db.Dispose), db.DisposeAsync().AsTask(), db.CloseAsync());
        await commit;
        await Throws<ObjectDisposedException>(() => db.BeginTransaction());
        await Throws<SlateDbInvalidException>(() => tx.GetAsync("k"u8).AsTask());
        await Eventually(() => Workers() == 0, "the threads end");
        await using var reopened = await SlateDb.OpenAsync(url);
        Equal(await reopened.Get("k"), "v");
    }

    public static async Task Finalizers_release_everything_but_never_what_is_in_use(string url)
    {
        var cursor = new StrongBox<Cursor?>();
        await Task.Run(async () => cursor.Value = (await Filled(url, 100)).BeginTransaction().OpenCursor());
        Collect();
        That(await Advance(cursor) && Workers() > 0);
        cursor.Value = null;
        await Eventually(
            () =>
            {
                Collect();
                return NativeHandle.Live == 0 && Workers() == 0;
            },
            "the finalizers close the database");

        [MethodImpl(MethodImplOptions.NoInlining)]
        static Task<bool> Advance(StrongBox<Cursor?> cursor) => cursor.Value!.MoveNextAsync().AsTask();
    }

    public static async Task Races_of_cancel_complete_and_dispose_end_each_task_once_and_leak_nothing(string url)
    {
        // The smallest native handle takes 32 bytes, and each kind of call is a quarter of a batch.
        const int Races = 20_000, SmallestLeak = Races / 4 * 32;
        var (outcomes, growth) = (new List<string>(), new List<long>());
        // .NET frees megabytes while it warms up, which would hide a leak, and later takes a little now and then.
        bool HasLevelled() => growth.Skip(3).Any(bytes => bytes < SmallestLeak / 2);
        for (var batch = 0; batch < 5 || (batch < 10 && !HasLevelled()); batch++)
        {
            var before = await NativeBytes();
            outcomes.AddRange(await Race($"{url}/{batch}", Races));
            growth.Add(await NativeBytes() - before);
        }
        var counts = outcomes.GroupBy(outcome => outcome).Select(each => $"{each.Count()} {each.Key}");
        Console.WriteLine($"  {string.Join(", ", counts)}; more native bytes after each batch: {string.Join(' ', growth)}");
        That(outcomes.Contains("done") && outcomes.Contains("cancelled") && outcomes.Contains("unknown"));
        That(HasLevelled(), "Rust holds no handle");

        var unleaked = await NativeBytes();
        var leaked = Enumerable.Range(0, Races / 4).Select(_ => Marshal.AllocHGlobal(16)).ToList();
        That(mallinfo2()[7] - unleaked >= SmallestLeak / 2, "the count sees a deliberate leak");
        leaked.ForEach(Marshal.FreeHGlobal);
    }

    private static async Task<string[]> Race(string url, int races)
    {
        await using var db = await Filled(url, 1000, NoCache);
        var outcomes = new string[races];
        await Parallel.ForAsync(0, races, new ParallelOptions { MaxDegreeOfParallelism = 64 }, async (n, _) =>
        {
            using var cancel = new CancellationTokenSource();
            using var tx = db.BeginTransaction();
            using var cursor = tx.OpenCursor(KeyRange.Between("00100"u8, "00102"u8), default, cancel.Token);
            tx.Put(Bytes($"race {n}"), []);
            var rivals = Task.WhenAll(
                Task.Run(n % 3 == 0 ? () => { } : cancel.Cancel, default),
                Task.Run(n % 5 == 0 ? tx.Dispose : n % 5 == 1 ? cursor.Dispose : () => { }, default));
            try
            {
                await ((n % 4) switch
                {
                    0 => tx.GetAsync("00100"u8, cancel.Token).AsTask(),
                    1 => cursor.MoveNextAsync().AsTask(),
                    _ => tx.CommitAsync(cancel.Token),
                });
                outcomes[n] = "done";
            }
            catch (Exception failure)
            {
                outcomes[n] = failure switch
                {
                    OperationCanceledException => "cancelled",
                    CommitOutcomeUnknownException { Kind: not ErrorKind.Internal } => "unknown",
                    ObjectDisposedException => "disposed",
                    SlateDbInvalidException when n % 4 == 1 => "ended",
                    _ => throw new InvalidOperationException($"race {n}", failure),
                };
            }
            await rivals;
        });
        await db.FlushAsync();
        var landed = (await db.Keys(KeyRange.Prefix("race"u8))).ToHashSet();
        for (var n = 0; n < races; n++)
        {
            That(outcomes[n] == "unknown" || landed.Contains($"race {n}") == (n % 4 > 1 && outcomes[n] == "done"));
        }
        return outcomes;
    }

    private static int Workers() => Directory.GetDirectories("/proc/self/task").Count(task =>
    {
        try
        {
            return File.ReadAllText($"{task}/comm").StartsWith("slate", StringComparison.Ordinal);
        }
        catch (IOException)
        {
            return false;
        }
    });

    /// <summary>What malloc has handed out, once no database is open.</summary>
    private static async Task<long> NativeBytes()
    {
        await Eventually(() => Workers() == 0, "the threads end");
        Collect();
        return mallinfo2()[7];
    }

    [DllImport("libc")]
    private static extern MallocCounts mallinfo2();

    [InlineArray(10)]
    private struct MallocCounts
    {
        private long first;
    }
}
