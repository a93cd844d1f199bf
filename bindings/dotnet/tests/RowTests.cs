using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

internal static class RowTests
{
    public static async Task Many_keys_are_read_in_their_order_and_absent_is_not_empty(string url)
    {
        await using var db = await Filled(url, 1000, NoCache);
        await using var tx = db.BeginTransaction();
        tx.Put("empty"u8, []);
        var values = await tx.GetManyAsync([Bytes("00999"), Bytes("absent"), Bytes("empty"), Bytes("00003"), Bytes("00999")]);
        Same(values.Select(value => value is null ? "null" : $"[{Text(value)}]"), "[00999]", "null", "[]", "[00003]", "[00999]");
        Equal((await tx.GetManyAsync([])).Length, 0);
        await Throws<ArgumentException>(() => tx.GetManyAsync([null!]).AsTask());
        await Throws<SlateDbInvalidException>(() => tx.GetManyAsync([[]]).AsTask());
    }

    public static async Task A_null_value_is_refused_except_by_the_released_put(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await using var tx = db.BeginTransaction();
        byte[] nothing = null!;
        await Throws<ArgumentNullException>(() => tx.PutUnchecked("a"u8, nothing));
        await Throws<ArgumentNullException>(() => tx.PutWithTtl("b"u8, nothing, TimeSpan.FromHours(1)));
        tx.PutUnchecked("empty"u8, []);
        tx.Put("released"u8, nothing);
        Same(await tx.Keys(), "empty", "released");
        Equal((await tx.GetAsync("released"u8))?.Length, 0);
    }

    public static async Task A_key_expires_by_its_own_ttl_or_by_the_default(string url)
    {
        await using var db = await SlateDb.OpenAsync(new SlateDbOptions { Url = url, DefaultTtl = TimeSpan.FromMilliseconds(1) });
        await using var tx = db.BeginTransaction();
        tx.Put("default"u8, []);
        tx.PutWithTtl("tick"u8, [], TimeSpan.FromTicks(1));
        tx.PutWithTtl("hour"u8, [], TimeSpan.FromHours(1));
        tx.PutWithTtl("never"u8, [], Timeout.InfiniteTimeSpan);
        await Throws<ArgumentOutOfRangeException>(() => tx.PutWithTtl("zero"u8, [], TimeSpan.Zero));
        await tx.CommitAsync();
        await Task.Delay(20);
        Same(await db.Keys(), "hour", "never");
    }

    public static async Task A_dropped_range_stays_gone_and_compaction_frees_its_space(string url)
    {
        await using (var db = await Filled(url, 5000))
        {
            var before = db.GetStatistics()["sorted_bytes"].Value;
            await using var tx = db.BeginTransaction();
            tx.DropRange(KeyRange.Before([]));
            tx.DropRange(KeyRange.Before("00002"u8));
            tx.DropRange(KeyRange.From("00004"u8));
            await tx.CommitAsync();
            await db.CompactAsync(TimeSpan.FromMinutes(2));
            await Eventually(() => db.GetStatistics()["sorted_bytes"].Value < before / 10, "the space is free");
        }
        await using var reader = await SlateDb.OpenReadOnlyAsync(url);
        Same(await reader.Keys(), "00002", "00003");
    }

    public static async Task An_estimate_is_exact_for_few_rows_and_near_for_many(string url)
    {
        await using var db = await Filled(url, 5000);
        Equal(await db.EstimateAsync(KeyRange.Prefix("0001"u8)), new RangeEstimate(Rows: 10, Bytes: 100));
        Equal(await db.EstimateAsync(KeyRange.Before([])), default);
        var all = await db.EstimateAsync(KeyRange.All);
        That(all.Rows is > 2500 and < 10000, $"{all} is near 5,000 rows");
    }

    public static async Task A_scan_over_deleted_rows_returns_to_its_caller_and_can_be_cancelled(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        foreach (var chunk in Enumerable.Range(0, 200_000).Chunk(20_000))
        {
            await using var deleting = db.BeginTransaction();
            Array.ForEach(chunk, n => deleting.Delete(Bytes($"{n:D6}")));
            await deleting.CommitAsync();
        }
        await db.Put("last", "v");
        await using var tx = db.BeginTransaction();
        // A scan that blocks is never cancelled. One that does not may still finish first, on a busy machine.
        That(await IsCancelled() || await IsCancelled() || await IsCancelled());
        Same(await tx.Keys(), "last");

        async Task<bool> IsCancelled()
        {
            using var cancel = new CancellationTokenSource();
            await using var cursor = tx.OpenCursor(cancellationToken: cancel.Token);
            Task moving = cursor.MoveNextAsync().AsTask();
            cancel.Cancel();
            await moving.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            return moving.IsCanceled;
        }
    }

    public static async Task A_feed_gives_each_commit_after_its_number(string url)
    {
        await using var db = await SlateDb.OpenAsync(new SlateDbOptions { Url = url, FeedRetention = TimeSpan.FromHours(1) });
        await db.Put("before", "v");
        await using var tx = db.BeginTransaction();
        var snapshot = tx.Sequence;
        using var feed = db.OpenFeed(snapshot);
        Equal((await feed.NextAsync()).Count, 0);
        tx.DropRange(KeyRange.From("x"u8));
        tx.Delete("before"u8);
        tx.PutWithTtl("k"u8, "v"u8, TimeSpan.FromDays(2));
        var sequence = await tx.CommitWithSequenceAsync();
        That(sequence > snapshot);

        var changes = await feed.NextAsync();
        That(changes.All(change => change.Sequence == sequence));
        var described = changes.Select(each =>
            $"{each.Kind}:{Text(each.Key)}:{Text(each.Value)}:{(each.Expires - DateTimeOffset.Now)?.TotalDays:F0}");
        Same(described.Order(), "Delete:before::", "DropRange:x::", "Put:k:v:2");
        Equal((await feed.NextAsync()).Count, 0);
        Equal(await db.BeginTransaction().CommitWithSequenceAsync(), 0ul);
    }
}
