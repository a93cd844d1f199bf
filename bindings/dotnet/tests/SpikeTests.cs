using System.Diagnostics;
using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

/// <summary>The steps of the C++ spike.</summary>
internal static class SpikeTests
{
    public static async Task Put_get_and_delete_round_trip(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await db.Put("k", "v");
        await db.Put("empty", "");
        Equal((await db.Get("k"), await db.Get("empty"), await db.Get("absent")), ("v", "", null));
        await using var tx = db.BeginTransaction();
        tx.Delete("k"u8);
        await tx.CommitAsync();
        Equal(await db.Get("k"), null);
    }

    public static async Task A_scan_sees_puts_before_the_commit_and_after_reopening(string url)
    {
        var keys = Enumerable.Range(0, 1000).Select(n => $"{n:D4}").ToArray();
        await using (var db = await SlateDb.OpenAsync(url))
        {
            await using var tx = db.BeginTransaction();
            Array.ForEach(keys, key => tx.Put(Bytes(key), "v"u8));
            Same(await tx.Keys(), keys);
            await tx.CommitAsync();
        }
        await using var reopened = await SlateDb.OpenAsync(url);
        Same(await reopened.Keys(), keys);
    }

    public static async Task The_later_writer_of_a_key_gets_a_conflict(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await using var loser = db.BeginTransaction();
        loser.Put("k"u8, "loser"u8);
        await db.Put("k", "winner");
        That((await Throws<SlateDbConflictException>(() => loser.CommitAsync())).Message.Length > 0);
        Equal(await db.Get("k"), "winner");
    }

    public static async Task Scans_and_seeks_match_a_model_in_both_directions(string url)
    {
        await using var db = await Filled(url, 6000);
        await using var tx = db.BeginTransaction();
        var chance = new Random(4);
        foreach (var order in new[] { ScanOrder.Ascending, ScanOrder.Descending })
        {
            var model = Enumerable.Range(500, 5000);
            model = order == ScanOrder.Ascending ? model : model.Reverse();
            var range = KeyRange.Between("00500"u8, "05500"u8);
            Same(await tx.Keys(range, order), model.Select(n => $"{n:D5}").ToArray());
            await using var cursor = tx.OpenCursor(range, order);
            for (var seeks = 0; seeks < 50; seeks++)
            {
                var target = chance.Next(6000);
                cursor.Seek(Bytes($"{target:D5}"));
                var found = new List<string>();
                while (found.Count < 40 && await cursor.MoveNextAsync())
                {
                    found.Add(Text(cursor.Current.Value));
                }
                var rest = model.Where(n => order == ScanOrder.Ascending ? n >= target : n <= target);
                Same(found, rest.Take(40).Select(n => $"{n:D5}").ToArray());
            }
        }
    }

    public static async Task Kill_9_loses_no_acknowledged_commit_and_tears_none(string url)
    {
        var acknowledged = new List<string>();
        foreach (var commits in new[] { 1, 50, 400 })
        {
            using var child = Start("--write-until-killed", url);
            for (var n = 0; n < commits; n++)
            {
                acknowledged.Add(await child.StandardOutput.ReadLineAsync() ?? throw new EndOfStreamException());
            }
            child.Kill();
            await child.WaitForExitAsync();
            await using var db = await SlateDb.OpenAsync(url);
            var present = (await db.Keys(KeyRange.Prefix("a"u8))).ConvertAll(key => key[1..]);
            That(present.ToHashSet().IsSupersetOf(acknowledged));
            Same((await db.Keys(KeyRange.Prefix("b"u8))).Select(key => key[1..]), [.. present]);
        }
    }

    public static async Task Commits_land_under_both_flush_policies(string url)
    {
        foreach (var policy in new[] { "immediate", "timer" })
        {
            await using var db = await SlateDb.OpenAsync(url, $"[bridge]\nflush = '{policy}'");
            var clock = Stopwatch.StartNew();
            for (var n = 0; n < 10; n++)
            {
                await db.Put($"{policy}{n}", "v");
            }
            Console.WriteLine($"  {policy}: {clock.Elapsed.TotalMilliseconds / 10:F1} ms a commit");
        }
        await using var reopened = await SlateDb.OpenAsync(url);
        Equal((await reopened.Keys()).Count, 20);
    }

    public static async Task A_second_process_fences_the_first(string url)
    {
        await using (var db = await SlateDb.OpenAsync(url))
        {
            await using var tx = db.BeginTransaction();
            tx.Put("late"u8, "first"u8);
            using var child = Start("--take-over", url);
            await child.WaitForExitAsync();
            await Throws<SlateDbFencedException>(() => tx.CommitAsync());
        }
        await using var reopened = await SlateDb.OpenAsync(url);
        Same(await reopened.Keys(), "second");
    }

    internal static async Task WriteUntilKilled(string url)
    {
        var db = await SlateDb.OpenAsync(url);
        await await Task.WhenAny(Enumerable.Range(0, 8).Select(async _ =>
        {
            while (true)
            {
                var name = Guid.NewGuid();
                await using var tx = db.BeginTransaction();
                tx.Put(Bytes($"a{name}"), []);
                tx.Put(Bytes($"b{name}"), []);
                await tx.CommitAsync();
                Console.WriteLine(name);
            }
        }));
    }

    internal static async Task TakeOver(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await db.Put("second", "v");
    }

    private static Process Start(string role, string url) =>
        Process.Start(new ProcessStartInfo(Environment.ProcessPath!, [typeof(Runner).Assembly.Location, role, url])
        {
            RedirectStandardOutput = true,
        })!;
}
