using System.Collections.Concurrent;
using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

internal static class ApiTests
{
    public static async Task A_cached_read_is_synchronous_and_the_span_path_allocates_nothing(string url)
    {
        await using var db = await Filled(url, 1000);
        await using var tx = db.BeginTransaction();
        await tx.GetAsync("00007"u8);
        Equal(ReadCached(tx, 1), 1);
        var before = GC.GetAllocatedBytesForCurrentThread();
        var synchronous = ReadCached(tx, 1000);
        var allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        Equal(allocated, 0);
        That(synchronous == 1000, $"{synchronous} of 1000 reads were synchronous");
        Equal(await tx.ReadAsync("absent"u8, 0, static (value, _) => value.Length), (false, 0));

        static int ReadCached(Transaction tx, int times)
        {
            tx.Put("k"u8, "v"u8);
            tx.Delete("k"u8);
            var synchronous = 0;
            for (var n = 0; n < times; n++)
            {
                var read = tx.ReadAsync("00007"u8, 4, static (value, at) => value[at]);
                synchronous += read.IsCompletedSuccessfully && read.Result == (true, (byte)'7') ? 1 : 0;
            }
            return synchronous;
        }
    }

    public static async Task Ranges_hold_the_keys_that_they_name(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await using var tx = db.BeginTransaction();
        foreach (var key in new[] { "a", "b", "ba", "c" })
        {
            tx.Put(Bytes(key), []);
        }
        Same(await tx.Keys(KeyRange.Prefix("b"u8)), "b", "ba");
        Same(await tx.Keys(KeyRange.Prefix([])), "a", "b", "ba", "c");
        Same(await tx.Keys(KeyRange.From("ba"u8)), "ba", "c");
        Same(await tx.Keys(KeyRange.Before("b"u8)), "a");
        Same(await tx.Keys(KeyRange.Before([])));
        Same(await tx.Keys(KeyRange.Between("c"u8, "a"u8)));
        tx.Put([(byte)'a', 255, 255], []);
        tx.Put([255, 255], []);
        Equal((await tx.Keys(KeyRange.Prefix([(byte)'a', 255]))).Count, 1);
        Equal((await tx.Keys(KeyRange.Prefix([255]))).Count, 1);
    }

    public static async Task A_visitor_sees_every_row_until_it_stops(string url)
    {
        await using var db = await Filled(url, 1000);
        await using var tx = db.BeginTransaction();
        var (all, some) = (0, 0);
        await tx.VisitAsync(KeyRange.All, (key, value) => key.SequenceEqual(value) && key.SequenceEqual(Bytes($"{all++:D5}")));
        await tx.VisitAsync(KeyRange.All, (_, _) => ++some < 100, ScanOrder.Descending);
        Equal((all, some), (1000, 100));
        await Throws<FormatException>(() => tx.VisitAsync(KeyRange.All, (_, _) => throw new FormatException()));
    }

    public static async Task Serializable_transactions_rule_out_write_skew(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await using var tx = db.BeginTransaction(Isolation.Serializable);
        await tx.GetAsync("read"u8);
        tx.Put("written"u8, []);
        await db.Put("read", "v");
        await Throws<SlateDbConflictException>(() => tx.CommitAsync());
    }

    public static async Task A_reader_sees_a_checkpoint_or_follows_the_writer(string url)
    {
        await Throws<SlateDbNotFoundException>(() => SlateDb.OpenReadOnlyAsync(url));
        await using var db = await SlateDb.OpenAsync(url);
        await db.Put("k", "old");
        var id = await db.CreateCheckpointAsync("nächtlich", TimeSpan.FromHours(1));
        await db.Put("k", "new");
        var listed = (await db.ListCheckpointsAsync()).Single(each => each.Id == id);
        Equal((listed.Name, Math.Round((listed.Expires - listed.Created)!.Value.TotalMinutes)), ("nächtlich", 60));

        await using (var pinned = await SlateDb.OpenReadOnlyAsync(url, id))
        await using (var following = await SlateDb.OpenReadOnlyAsync(url))
        {
            Equal((await pinned.Get("k"), await following.Get("k")), ("old", "new"));
            await Throws<SlateDbInvalidException>(() => pinned.Put("k", "v"));
        }
        await db.DeleteCheckpointAsync(id);
        await Throws<SlateDbNotFoundException>(() => db.DeleteCheckpointAsync(id));
    }

    public static async Task Bad_input_is_named_and_costs_nothing(string url)
    {
        var unknown = await Throws<SlateDbInvalidException>(() => SlateDb.OpenAsync(url, "[bridge]\ntimeuot = '1s'"));
        That(unknown.Message.Contains("timeuot"));
        Equal((await Throws<ArgumentException>(() => SlateDb.OpenAsync(url + "\0/other"))).ParamName, "url");
        await using var db = await SlateDb.OpenAsync(url);
        await using var tx = db.BeginTransaction();
        await Throws<SlateDbInvalidException>(() => tx.Put([], "v"u8));
        await Throws<SlateDbInvalidException>(() => tx.GetAsync(new byte[(1 << 20) + 1]).AsTask());
        await Throws<ArgumentOutOfRangeException>(() => db.CreateCheckpointAsync(lifetime: TimeSpan.Zero));
        tx.Put("k"u8, "v"u8);
        await tx.CommitAsync();
        await Throws<ObjectDisposedException>(() => tx.CommitAsync());
        await Throws<ObjectDisposedException>(() => tx.Put("k"u8, "w"u8));
        Equal(await db.Get("k"), "v");
    }

    public static async Task A_log_handler_gets_records_and_may_throw(string url)
    {
        var modules = new ConcurrentBag<string>();
        SlateDbLog.SetHandler(SlateDbLogLevel.Info, (_, module, _) =>
        {
            modules.Add(module);
            throw new FormatException();
        });
        await using var db = await SlateDb.OpenAsync(url);
        await db.Put("k", "v");
        SlateDbLog.SetHandler(SlateDbLogLevel.Off, null);
        That(modules.Any(module => module.StartsWith("slatedb", StringComparison.Ordinal)));
    }
}
