using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

internal static class RetryTests
{
    /// <summary>Every commit times out, and lands with the next flush.</summary>
    private const string UnknownOutcomes = "flush_interval = '1h'\n[bridge]\nflush = 'timer'\ntimeout = '5s'";

    private static readonly KeyRange Markers = KeyRange.Prefix(SlateDb.MarkerPrefix);

    public static async Task Rivals_for_one_row_each_land_once_and_share_their_markers(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        var tickets = await Task.WhenAll(Enumerable.Range(0, 8).Select(_ => Task.Run(async () =>
        {
            var mine = new List<long>();
            while (mine.Count < 20)
            {
                mine.Add(await db.RunAsync(NextTicket, new() { MaxAttempts = 1000 }));
            }
            return mine;
        })));
        That(tickets.SelectMany(mine => mine).Order().SequenceEqual(Enumerable.Range(1, 160).Select(each => (long)each)));
        That((await db.Keys(Markers)).Count is >= 1 and <= 8);
        Equal(db.GetStatistics()["format"].Value, 1);
    }

    public static async Task Attempts_are_bounded_and_other_failures_are_not_retried(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        var runs = 0;
        await Throws<SlateDbConflictException>(() => db.RunAsync(
            async (tx, token) =>
            {
                await tx.GetAsync("read"u8, token);
                tx.Put("written"u8, []);
                await db.Put("read", $"{++runs}", token);
            },
            new() { MaxAttempts = 3, Isolation = Isolation.Serializable }));
        await Throws<FormatException>(() => db.RunAsync((tx, _) =>
        {
            tx.Put("written"u8, []);
            throw new FormatException($"{++runs}");
        }));
        await Throws<ArgumentOutOfRangeException>(() => db.RunAsync(NextTicket, new() { MaxAttempts = 0 }));
        Equal((runs, await db.Get("written")), (4, null));
    }

    public static async Task Work_that_only_reads_writes_no_marker(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await db.RunAsync(NextTicket);
        Equal(await db.RunAsync(Sequence), await db.RunAsync(Sequence));

        static Task<ulong> Sequence(Transaction tx, CancellationToken _) => Task.FromResult(tx.Sequence);
    }

    public static async Task An_unknown_outcome_that_landed_is_not_run_again(string url)
    {
        await using var db = await SlateDb.OpenAsync(url, UnknownOutcomes);
        await Throws<CommitOutcomeUnknownException>(() => db.Put("control", "v"));
        Equal(await db.RunAsync(NextTicket), 1);
        await using var tx = db.BeginTransaction();
        Equal(await NextTicket(tx, default), 2);
    }

    public static async Task Only_the_old_mark_proves_that_a_commit_did_not_land(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        using var marker = new CommitMarker.Pool().Rent();
        var (unknown, patience) = (new CommitOutcomeUnknownException("timed out", ErrorKind.TimedOut), TimeSpan.FromMinutes(1));
        await marker.Prepare(db, patience, default);
        Equal(await marker.Landed(db, Bytes("never written"), unknown, patience, default), false);

        await using var dropping = db.BeginTransaction();
        dropping.DropRange(KeyRange.All);
        await dropping.CommitAsync();
        await Throws<CommitOutcomeUnknownException>(() => marker.Landed(db, Bytes("maybe dropped"), unknown, patience, default));
    }

    public static async Task An_outcome_that_cannot_be_settled_stays_unknown(string url)
    {
        await using (var first = await SlateDb.OpenAsync(url))
        {
            await first.RunAsync(NextTicket);
        }
        await using var db = await SlateDb.OpenAsync(url, HeldCommits);
        using var cancel = new CancellationTokenSource();
        var running = db.RunAsync(NextTicket, cancellationToken: cancel.Token);
        await Eventually(() => db.GetStatistics()["commits_in_flight"].Value == 1, "the commit is on its way");
        await cancel.CancelAsync();
        await Throws<CommitOutcomeUnknownException>(() => running);
        await db.FlushAsync();
        await using var tx = db.BeginTransaction();
        Equal(await NextTicket(tx, default), 3);
    }

    private static async Task<long> NextTicket(Transaction tx, CancellationToken token)
    {
        var next = await tx.GetAsync("ticket"u8, token) is { } last ? BitConverter.ToInt64(last) + 1 : 1;
        tx.Put("ticket"u8, BitConverter.GetBytes(next));
        return next;
    }
}
