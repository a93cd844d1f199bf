using System.Text;
using Slatebridge.Interop;
using static System.FormattableString;

namespace Slatebridge;

/// <summary>How stored files are compressed.</summary>
public enum SlateDbCompression
{
    /// <summary>Not at all.</summary>
    None,

    /// <summary>Zstandard, which is the smaller.</summary>
    Zstd,

    /// <summary>LZ4, which is the faster.</summary>
    Lz4,
}

/// <summary>Where a database is, and its settings. What is left null keeps its default; a bad value is refused by name.</summary>
/// <example><code>
/// await using var tuned = await SlateDb.OpenAsync(new SlateDbOptions
/// {
///     Url = url + "-tuned",
///     Timeout = TimeSpan.FromSeconds(20),
///     CacheBytes = 64 * 1024 * 1024,
///     Compression = SlateDbCompression.Zstd,
/// });
/// </code></example>
// Not a record, whose ToString would print what may be credentials.
public sealed class SlateDbOptions
{
    /// <summary>A folder, or a <c>file://</c>, <c>s3://</c>, <c>gs://</c>, <c>az://</c> or <c>memory://</c> URL.</summary>
    public required string Url { get; set; }

    /// <summary>The longest that any call waits. The default is 30 seconds.</summary>
    public TimeSpan? Timeout { get; set; }

    /// <summary>The database's threads, clamped to 2 to 8. The default is the core count.</summary>
    public int? WorkerThreads { get; set; }

    /// <summary>The most memory for the cache. The default is 512 MiB.</summary>
    public long? CacheBytes { get; set; }

    /// <summary>The databases of this process that give one name share one cache, and must give the same <see cref="CacheBytes"/>.</summary>
    public string? SharedCache { get; set; }

    /// <summary>The recent writes that are held in memory before they become a sorted file.</summary>
    public long? MemtableBytes { get; set; }

    /// <summary>Sends commits this often, which caps the requests. By default each is sent at once.</summary>
    public TimeSpan? FlushInterval { get; set; }

    /// <summary>Compresses what is written from now on, and so moves the database to key-value format 2.</summary>
    public SlateDbCompression Compression { get; set; }

    /// <summary>How long after its commit a key expires, unless it was given a TTL of its own. The default is never.</summary>
    public TimeSpan? DefaultTtl { get; set; }

    /// <summary>How far a <see cref="ChangeFeed"/> may lag. Every writer of the database must set it.</summary>
    public TimeSpan? FeedRetention { get; set; }

    /// <summary>The store's options, such as <c>region</c>, <c>endpoint</c> and credentials. They win over the environment.</summary>
    public IDictionary<string, string> Store { get; } = new Dictionary<string, string>();

    /// <summary>Any further settings, as lines of TOML with dotted keys: <c>compactor_options.poll_interval = "1s"</c>.</summary>
    public string? FurtherSettings { get; set; }

    internal string ToToml()
    {
        ArgumentNullException.ThrowIfNull(Url);
        (string Key, string? Value)[] settings =
        [
            ("bridge.timeout", Duration(Timeout, nameof(Timeout))),
            ("bridge.worker_threads", Number(WorkerThreads)),
            ("bridge.cache_bytes", Number(CacheBytes)),
            ("bridge.shared_cache", SharedCache is null ? null : Quoted(SharedCache)),
            ("bridge.flush", FlushInterval is null ? null : Quoted("timer")),
            ("flush_interval", Duration(FlushInterval, nameof(FlushInterval))),
            ("l0_sst_size_bytes", Number(MemtableBytes)),
            ("compression_codec", Compression == SlateDbCompression.None ? null : Quoted(Compression.ToString())),
            ("default_ttl_millis", DefaultTtl is null ? null : Number((long)Milliseconds.Of(DefaultTtl))),
            ("garbage_collector_options.wal_options.min_age", Duration(FeedRetention, nameof(FeedRetention))),
            .. Store.Select(option => (
                $"store.{Quoted(option.Key)}",
                Quoted(option.Value ?? throw new ArgumentException($"The store option {option.Key} is null.", nameof(Store))))),
        ];
        return string.Concat(settings.Where(each => each.Value is not null).Select(each => $"{each.Key} = {each.Value}\n")) + FurtherSettings;
    }

    private static string? Number(long? number) => number is null ? null : Invariant($"{number}");

    private static string? Duration(TimeSpan? span, string name) => span is null ? null : Invariant($"\"{Milliseconds.Of(span, name)}ms\"");

    private static string Quoted(string text)
    {
        var quoted = new StringBuilder("\"");
        foreach (var each in text)
        {
            quoted.Append(each is '"' or '\\' || char.IsControl(each) ? Invariant($"\\u{(int)each:X4}") : each);
        }
        return quoted.Append('"').ToString();
    }
}
