// The .NET side of the benchmarks. bench/worker.py describes what a worker takes and prints.
using System.Diagnostics;
using System.Text;
using System.Text.Json;
using Slatebridge;

const int Rows = 100_000;
var keys = Enumerable.Range(0, 10_000).Select(n => Encoding.UTF8.GetBytes($"key{n * 7919 % Rows:D8}")).ToArray();

await using var db = await SlateDb.OpenAsync(args[1]);
while (Console.ReadLine() is not null)
{
    Console.WriteLine(JsonSerializer.Serialize(await (args[0] switch
    {
        "get" => Gets(),
        "scan" => Scan(),
        "commits" => Commits(),
        _ => throw new ArgumentException($"unknown work {args[0]}"),
    })));
}

async Task<object> Gets()
{
    using var tx = db.BeginTransaction();
    var micros = new double[keys.Length / 100];
    var before = GC.GetTotalAllocatedBytes(precise: true);
    for (var hundred = 0; hundred < micros.Length; hundred++)
    {
        var start = Stopwatch.GetTimestamp();
        for (var n = hundred * 100; n < (hundred + 1) * 100; n++)
        {
            var (found, _) = await tx.ReadAsync(keys[n], 0, static (value, _) => value.Length);
            Trace.Assert(found);
        }
        micros[hundred] = Stopwatch.GetElapsedTime(start).TotalMicroseconds / 100;
    }
    var allocated = GC.GetTotalAllocatedBytes(precise: true) - before;
    return new { us = micros, allocated = new[] { allocated } };
}

async Task<object> Scan()
{
    var (start, bytes) = (Stopwatch.GetTimestamp(), 0);
    using var tx = db.BeginTransaction();
    await foreach (var row in tx.ScanAsync())
    {
        bytes += row.Value.Length;
    }
    Trace.Assert(bytes == Rows * 100);
    return new { rate = new[] { Rows / Stopwatch.GetElapsedTime(start).TotalSeconds } };
}

async Task<object> Commits()
{
    var start = Stopwatch.GetTimestamp();
    await Task.WhenAll(keys.Take(1000).Select(async key =>
    {
        using var tx = db.BeginTransaction();
        tx.Put(key, new byte[100]);
        await tx.CommitAsync();
    }));
    ThreadPool.GetMinThreads(out var least, out _);
    return new
    {
        rate = new[] { 1000 / Stopwatch.GetElapsedTime(start).TotalSeconds },
        threads = new[] { ThreadPool.ThreadCount },
        least = new[] { least },
    };
}
