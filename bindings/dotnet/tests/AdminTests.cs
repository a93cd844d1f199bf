using System.Collections.Concurrent;
using System.Diagnostics.Metrics;
using System.Globalization;
using Slatebridge.Interop;
using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

internal static class AdminTests
{
    public static async Task Every_typed_option_is_accepted_and_compression_shrinks_the_files(string url)
    {
        var sizes = new Dictionary<SlateDbCompression, long>();
        foreach (var compression in Enum.GetValues<SlateDbCompression>())
        {
            var options = new SlateDbOptions
            {
                Url = $"{url}/{compression}",
                Timeout = TimeSpan.FromMinutes(1),
                WorkerThreads = 2,
                CacheBytes = 8 << 20,
                SharedCache = "a \"quoted\"\\name\r\nwith ü and 🙂",
                MemtableBytes = 1 << 20,
                FlushInterval = TimeSpan.FromMilliseconds(5),
                Compression = compression,
                DefaultTtl = TimeSpan.FromDays(1),
                FeedRetention = TimeSpan.FromHours(1),
                FurtherSettings = "compactor_options.poll_interval = '50ms'",
            };
            await using var db = await SlateDb.OpenAsync(options);
            await db.Put("k", new string('v', 100_000));
            await db.CompactAsync();
            await using var reader = await SlateDb.OpenReadOnlyAsync(options);
            Equal((await reader.Get("k"))?.Length, 100_000);
            sizes[compression] = reader.GetStatistics()["sorted_bytes"].Value;
        }
        Same(sizes.Where(each => each.Value < 10_000).Select(each => $"{each.Key}"), "Zstd", "Lz4");
    }

    public static async Task A_bad_typed_option_is_named_and_a_credential_is_not(string url)
    {
        // A culture may spell a minus as TOML does not.
        CultureInfo.CurrentCulture = new CultureInfo("") { NumberFormat = { NegativeSign = "−" } };
        await Refused(new() { Url = url, CacheBytes = -1 }, "cache_bytes");
        await Refused(new() { Url = url, Compression = (SlateDbCompression)9 }, "compression_codec");
        await Refused(new() { Url = url, Store = { ["secret_acess_key"] = "hunter2\"\n" } }, "secret_acess_key");
        var late = await Throws<ArgumentOutOfRangeException>(
            () => SlateDb.OpenAsync(new SlateDbOptions { Url = url, Timeout = TimeSpan.Zero }));
        Equal(late.ParamName, "Timeout");
        await Throws<ArgumentException>(() => SlateDb.OpenAsync(new SlateDbOptions { Url = url, Store = { ["region"] = null! } }));

        await using var sharing = await SlateDb.OpenAsync(new SlateDbOptions { Url = url, SharedCache = "one", CacheBytes = 1 << 20 });
        await Refused(new() { Url = url + "-other", SharedCache = "one", CacheBytes = 2 << 20 }, "cache");

        static async Task Refused(SlateDbOptions options, string name)
        {
            var message = (await Throws<SlateDbInvalidException>(() => SlateDb.OpenAsync(options))).Message;
            That(message.Contains(name) && !message.Contains("hunter2"), message);
        }
    }

    public static async Task A_clone_has_the_checkpoint_and_goes_its_own_way(string url)
    {
        await using var db = await SlateDb.OpenAsync(url + "/source");
        await db.Put("k", "old");
        var checkpoint = await db.CreateCheckpointAsync();
        await db.Put("k", "new");
        var target = new SlateDbOptions { Url = url + "/clone" };
        await Throws<SlateDbNotFoundException>(() => db.CloneAsync(Guid.NewGuid(), target));
        await db.CloneAsync(checkpoint, target, TimeSpan.FromMinutes(2));
        await using var clone = await SlateDb.OpenAsync(target);
        await clone.Put("own", "v");
        Equal((await clone.Get("k"), await db.Get("k"), await db.Get("own")), ("old", "new", null));
    }

    public static async Task An_idle_writer_hears_of_its_fencing_and_so_does_a_late_handler(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        var heard = new ConcurrentQueue<string>();
        EventHandler removed = (_, _) => heard.Enqueue("removed");
        db.Fenced += removed;
        db.Fenced += (sender, _) => heard.Enqueue(sender == db ? "early" : "stranger");
        db.Fenced -= removed;
        await using var successor = await SlateDb.OpenAsync(url);
        successor.Fenced += (_, _) => heard.Enqueue("closed");
        await Eventually(() => !heard.IsEmpty, "the event is raised");
        await successor.CloseAsync();
        db.Fenced += (_, _) => heard.Enqueue("late");
        await Eventually(() => heard.Contains("late"), "the late handler is called");
        Same(heard, "early", "late");
    }

    public static async Task A_forgotten_database_is_finalized_despite_its_handler(string url)
    {
        await Forget(url);
        await Eventually(
            () =>
            {
                Collect();
                return NativeHandle.Live == 0;
            },
            "the database and its watch are released");

        static async Task Forget(string url)
        {
            var db = await SlateDb.OpenAsync(url);
            db.Fenced += (_, _) => db.Dispose();
        }
    }

    public static async Task The_meter_has_every_statistic_and_the_outcome_of_each_commit(string url)
    {
        var (observed, outcomes) = (new Dictionary<string, Statistic>(), new ConcurrentQueue<string>());
        // On .NET 8, a listener without this callback goes on listening after it is disposed of.
        using var listener = new MeterListener { MeasurementsCompleted = (_, _) => { } };
        listener.InstrumentPublished = (instrument, _) =>
        {
            if (instrument.Meter.Name == SlateDbMetrics.MeterName)
            {
                listener.EnableMeasurementEvents(instrument);
            }
        };
        listener.SetMeasurementEventCallback<long>((instrument, value, tags, _) =>
        {
            Equal(tags[0], new("slatebridge.url", url));
            var kind = instrument is ObservableGauge<long> ? StatisticKind.Gauge : StatisticKind.Counter;
            observed.Add(instrument.Name["slatebridge.".Length..], new(value, kind));
        });
        listener.SetMeasurementEventCallback<double>((_, _, tags, _) =>
        {
            outcomes.Enqueue($"{tags[^1].Value}");
            throw new FormatException("A listener's failure is not the commit's.");
        });
        listener.Start();

        await using var db = await SlateDb.OpenAsync(url);
        var runs = 0;
        await db.RunAsync((tx, token) =>
        {
            tx.Put("k"u8, []);
            return runs++ == 0 ? db.Put("k", "rival", token) : Task.CompletedTask;
        });
        // The marker's first value, the rival, and the two attempts.
        Same(outcomes, "ok", "ok", "conflict", "ok");
        That(observed.Remove("retries", out var retries) && retries.Value == 1);

        listener.RecordObservableInstruments();
        var ours = db.GetStatistics().Where(each => !each.Key.StartsWith("slatedb.", StringComparison.Ordinal));
        Same(observed.Select(Describe).Order(), [.. ours.Select(Describe).Order()]);
        Equal((observed["commits"].Value, observed["conflicts"].Value), (3, 1));

        observed.Clear();
        await db.CloseAsync();
        listener.RecordObservableInstruments();
        Equal(observed.Count, 0);

        static string Describe(KeyValuePair<string, Statistic> each) => $"{each.Key}:{each.Value.Kind}";
    }
}
