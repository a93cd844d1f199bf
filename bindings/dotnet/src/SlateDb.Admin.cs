using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>About how much a range holds.</summary>
/// <param name="Rows">Its rows.</param>
/// <param name="Bytes">Their keys and values, before compression.</param>
public readonly record struct RangeEstimate(long Rows, long Bytes);

/// <summary>How a statistic moves.</summary>
public enum StatisticKind
{
    /// <summary>It only grows, from 0 at the open.</summary>
    Counter = 0,

    /// <summary>It goes up and down.</summary>
    Gauge = 1,
}

/// <summary>One figure of an open database.</summary>
/// <param name="Value">The figure.</param>
/// <param name="Kind">How it moves.</param>
public readonly record struct Statistic(long Value, StatisticKind Kind);

public sealed partial class SlateDb
{
    /// <summary>Opens a feed of the commits after a sequence number; 0 is from the first.</summary>
    public ChangeFeed OpenFeed(ulong afterSequence) => new(handle, afterSequence);

    /// <summary>The statistics of this handle by name, without waiting. The header <c>slatedb_admin.h</c> lists them.</summary>
    /// <example><code>
    /// Console.WriteLine(db.GetStatistics()["conflicts"].Value); // Prints: 0
    /// </code></example>
    public IReadOnlyDictionary<string, Statistic> GetStatistics() => StatisticsOf(handle);

    /// <summary>
    /// Estimates the committed rows of a range without scanning it. Up to 64 rows it is exact. Beyond that, a read-only
    /// database may miss the latest commits.
    /// </summary>
    public async Task<RangeEstimate> EstimateAsync(KeyRange range, CancellationToken cancellationToken = default)
    {
        cancellationToken.ThrowIfCancellationRequested();
        var estimate = await Start().ConfigureAwait(false);
        return new(long.CreateSaturating(estimate.Rows), long.CreateSaturating(estimate.Bytes));

        unsafe ValueTask<NativeEstimate> Start()
        {
            using var db = handle.Borrow();
            Call<NativeEstimate> call = default;
            fixed (byte* start = range.Start, end = range.End)
            {
                call.Status = Native.slatedb_estimate_async(
                    db.Pointer, start, range.Start.Length, end, range.End.Length,
                    Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
            }
            return call.Outcome(default, cancellationToken);
        }
    }

    /// <summary>
    /// Merges all that is committed into one sorted run, without the rows that are deleted, dropped or expired. Commits go
    /// on meanwhile, and closing the database ends the wait.
    /// </summary>
    /// <param name="timeout">The longest wait, which should suit a rewrite of the whole database. Null is the database's timeout.</param>
    /// <param name="cancellationToken">Ends the wait. The work goes on in the background.</param>
    public async Task CompactAsync(TimeSpan? timeout = null, CancellationToken cancellationToken = default)
    {
        cancellationToken.ThrowIfCancellationRequested();
        await Start().ConfigureAwait(false);

        unsafe ValueTask<Nothing> Start()
        {
            using var db = handle.Borrow();
            Call<Nothing> call = default;
            call.Status = Native.slatedb_compact_async(db.Pointer, Milliseconds.Of(timeout), &call.Handle, &call.Error);
            return call.Outcome(default, cancellationToken);
        }
    }

    internal static unsafe Dictionary<string, Statistic> StatisticsOf(DatabaseHandle handle)
    {
        using var db = handle.Borrow();
        NativeStatistics statistics;
        nint error;
        var status = Native.slatedb_statistics(db.Pointer, &statistics, &error);
        Errors.Check(status, error);
        using (statistics)
        {
            return statistics.Span.ToArray().ToDictionary(each => each.Name.ToString(), each => new Statistic(each.Value, each.Kind));
        }
    }
}
