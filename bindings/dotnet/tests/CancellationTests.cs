using System.Net;
using System.Net.Sockets;
using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

internal static class CancellationTests
{
    public static async Task A_commit_cancelled_before_it_starts_changes_nothing(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await Throws<OperationCanceledException>(() => db.Put("k", "v", new CancellationToken(canceled: true)));
        await db.FlushAsync();
        Equal(await db.Get("k"), null);
    }

    public static async Task A_commit_cancelled_on_its_way_is_unknown_until_a_flush(string url)
    {
        await using var db = await SlateDb.OpenAsync(url, HeldCommits);
        using var cancel = new CancellationTokenSource();
        var (cancelled, bystander) = (db.Put("k", "v", cancel.Token), db.Put("other", "v"));
        await cancel.CancelAsync();
        await Throws<CommitOutcomeUnknownException>(() => cancelled);
        await db.FlushAsync();
        await bystander;
        Same(await db.Keys(), "k", "other");
    }

    public static async Task A_commit_cancelled_after_its_result_keeps_it(string url)
    {
        await using var db = await SlateDb.OpenAsync(url, HeldCommits);
        using var cancel = new CancellationTokenSource();
        var commit = db.Put("k", "v", cancel.Token);
        await db.FlushAsync();
        await Eventually(() => Interop.Completions.Live == 0, "the result is there");
        await cancel.CancelAsync();
        await commit;
        Equal(await db.Get("k"), "v");
    }

    public static async Task A_stalled_open_is_cancelled_or_times_out()
    {
        using var silent = new TcpListener(IPAddress.Loopback, 0);
        silent.Start();
        var store = $"[store]\nendpoint = 'http://{silent.LocalEndpoint}'\nallow_http = true\n"
            + "access_key_id = 'test'\nsecret_access_key = 'test'\n";
        using var cancel = new CancellationTokenSource();
        var open = SlateDb.OpenAsync("s3://bucket/db", store, cancel.Token);
        await Eventually(() => silent.Pending() || open.IsCompleted, "the request is sent");
        await cancel.CancelAsync();
        Equal((await Throws<OperationCanceledException>(() => open)).CancellationToken, cancel.Token);
        That(open.IsCanceled);

        var late = await Throws<SlateDbIOException>(() => SlateDb.OpenAsync("s3://bucket/db", store + "[bridge]\ntimeout = '200ms'"));
        Equal(late.Kind, ErrorKind.TimedOut);
    }

    public static async Task A_token_ends_a_scan_and_a_read_and_the_transaction_goes_on(string url)
    {
        await using var db = await Filled(url, 1000);
        await using var tx = db.BeginTransaction();
        using var cancel = new CancellationTokenSource();
        var rows = 0;
        await Throws<OperationCanceledException>(async () =>
        {
            await foreach (var row in tx.ScanAsync().WithCancellation(cancel.Token))
            {
                rows++;
                await cancel.CancelAsync();
            }
        });
        await Throws<OperationCanceledException>(() => tx.GetAsync("00001"u8, cancel.Token).AsTask());
        Equal((rows, (await tx.Keys()).Count), (1, 1000));
    }
}
