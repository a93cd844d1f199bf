using System.Diagnostics;
using System.Diagnostics.Metrics;
using System.Runtime.CompilerServices;
using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>
/// The metrics of every database in the process. Each has the tags <c>slatebridge.url</c> and <c>slatebridge.read_only</c>.
/// </summary>
/// <example><code>
/// using var listener = new MeterListener();
/// listener.InstrumentPublished = (instrument, _) =>
/// {
///     if (instrument is { Meter.Name: SlateDbMetrics.MeterName, Name: "slatebridge.commits" })
///     {
///         listener.EnableMeasurementEvents(instrument);
///     }
/// };
/// listener.SetMeasurementEventCallback&lt;long&gt;((_, commits, _, _) => Console.WriteLine(commits)); // Prints: 0
/// listener.Start();
/// listener.RecordObservableInstruments();
/// </code></example>
public static class SlateDbMetrics
{
    /// <summary>The name of the <see cref="System.Diagnostics.Metrics.Meter"/>, for OpenTelemetry or <c>dotnet-counters</c>.</summary>
    public const string MeterName = "Slatebridge";

    private static readonly ConditionalWeakTable<DatabaseHandle, object?> Databases = [];
    private static readonly Meter Meter = NewMeter();

    private static readonly Histogram<double> CommitDuration =
        Meter.CreateHistogram<double>("slatebridge.commit.duration", "s", "The wait for a commit, by slatebridge.outcome.");

    private static readonly Counter<long> Retries =
        Meter.CreateCounter<long>("slatebridge.retries", description: "Transactions that RunAsync ran again.");

    internal static void Observe(DatabaseHandle database) => Databases.Add(database, null);

    internal static void Retried(DatabaseHandle database) => Retries.Add(1, Tags(database));

    internal static void CommitEnded(DatabaseHandle database, long started, Exception? failure)
    {
        if (!CommitDuration.Enabled)
        {
            return;
        }
        var outcome = failure switch
        {
            null => "ok",
            SlateDbConflictException => "conflict",
            SlateDbFencedException => "fenced",
            CommitOutcomeUnknownException => "unknown",
            OperationCanceledException => "cancelled",
            _ => "failed",
        };
        try
        {
            CommitDuration.Record(Stopwatch.GetElapsedTime(started).TotalSeconds, [.. Tags(database), new("slatebridge.outcome", outcome)]);
        }
        catch (Exception)
        {
            // A listener's exception would take the place of the commit's outcome.
        }
    }

    private static Meter NewMeter()
    {
        var meter = new Meter(MeterName);
        string[] counters =
        [
            "commits", "conflicts", "wal_bytes", "row_cache_hits", "row_cache_misses", "page_cache_hits", "page_cache_misses",
            "block_cache_hits", "block_cache_misses",
        ];
        string[] gauges =
        [
            "sequence", "durable_sequence", "commits_in_flight", "open_transactions", "conflict_history_bytes",
            "dropped_ranges", "sorted_bytes", "l0_files", "sorted_runs", "format", "cache_bytes",
        ];
        Array.ForEach(counters, name => meter.CreateObservableCounter($"slatebridge.{name}", () => Measure(name), Unit(name)));
        Array.ForEach(gauges, name => meter.CreateObservableGauge($"slatebridge.{name}", () => Measure(name), Unit(name)));
        return meter;

        static string? Unit(string name) => name.EndsWith("_bytes", StringComparison.Ordinal) ? "By" : null;
    }

    private static List<Measurement<long>> Measure(string name)
    {
        var measurements = new List<Measurement<long>>();
        foreach (var (database, _) in Databases.Where(each => !each.Key.IsClosed))
        {
            try
            {
                if (SlateDb.StatisticsOf(database).TryGetValue(name, out var statistic))
                {
                    measurements.Add(new(statistic.Value, Tags(database)));
                }
            }
            catch (Exception gone) when (gone is ObjectDisposedException or SlateDbException)
            {
                // It is closing or has stopped, which must not hide the others.
            }
        }
        return measurements;
    }

    private static KeyValuePair<string, object?>[] Tags(DatabaseHandle database) =>
        [new("slatebridge.url", database.Url), new("slatebridge.read_only", database.ReadOnly)];
}
