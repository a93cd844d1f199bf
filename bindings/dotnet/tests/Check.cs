using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Text;

namespace Slatebridge.Tests;

internal static class Check
{
    /// <summary>Commits stay pending until a flush or a close.</summary>
    public const string HeldCommits = "flush_interval = '1h'\n[bridge]\nflush = 'timer'\ntimeout = '5m'";

    public const string NoCache = "[bridge]\ncache_bytes = 1";

    public static void That(bool holds, [CallerArgumentExpression(nameof(holds))] string what = "")
    {
        if (!holds)
        {
            throw new InvalidOperationException($"not so: {what}");
        }
    }

    public static void Equal<T>(T found, T wanted) => That(Equals(found, wanted), $"{found} is {wanted}");

    public static void Same(IEnumerable<string> found, params string[] wanted) =>
        Equal(string.Join(' ', found), string.Join(' ', wanted));

    public static async Task<T> Throws<T>(Func<Task> action)
        where T : Exception
    {
        try
        {
            await action();
        }
        catch (T wanted)
        {
            return wanted;
        }
        throw new InvalidOperationException($"no {typeof(T).Name} was thrown");
    }

    public static Task<T> Throws<T>(Action action)
        where T : Exception => Throws<T>(() =>
        {
            action();
            return Task.CompletedTask;
        });

    public static async Task Eventually(Func<bool> holds, string what)
    {
        for (var clock = Stopwatch.StartNew(); !holds(); await Task.Delay(10))
        {
            That(clock.Elapsed.TotalSeconds < 60, what);
        }
    }

    public static void Collect()
    {
        GC.Collect(GC.MaxGeneration, GCCollectionMode.Forced, blocking: true, compacting: true);
        GC.WaitForPendingFinalizers();
    }

    public static byte[] Bytes(string text) => Encoding.UTF8.GetBytes(text);

    public static string Text(ReadOnlyMemory<byte> bytes) => Encoding.UTF8.GetString(bytes.Span);

    public static async Task Put(this SlateDb db, string key, string value, CancellationToken cancellationToken = default)
    {
        using var tx = db.BeginTransaction();
        tx.Put(Bytes(key), Bytes(value));
        await tx.CommitAsync(cancellationToken);
    }

    public static async Task<string?> Get(this SlateDb db, string key)
    {
        using var tx = db.BeginTransaction();
        return await tx.GetAsync(Bytes(key)) is { } value ? Text(value) : null;
    }

    public static async Task<List<string>> Keys(this Transaction tx, KeyRange range = default, ScanOrder order = default)
    {
        var rows = new List<Row>();
        await foreach (var row in tx.ScanAsync(range, order))
        {
            rows.Add(row);
        }
        return rows.ConvertAll(row => Text(row.Key));
    }

    public static async Task<List<string>> Keys(this SlateDb db, KeyRange range = default)
    {
        using var tx = db.BeginTransaction();
        return await tx.Keys(range);
    }

    /// <summary>A database of keys 00000 and up, each its own value, most of them in files of the store.</summary>
    public static async Task<SlateDb> Filled(string url, int rows, string settings = "")
    {
        await using (var db = await SlateDb.OpenAsync(url, "l0_sst_size_bytes = 16384"))
        {
            foreach (var chunk in Enumerable.Range(0, rows).Chunk(200))
            {
                using var tx = db.BeginTransaction();
                Array.ForEach(chunk, n => tx.Put(Bytes($"{n:D5}"), Bytes($"{n:D5}")));
                await tx.CommitAsync();
            }
            await db.CreateCheckpointAsync();
        }
        return await SlateDb.OpenAsync(url, settings);
    }
}
