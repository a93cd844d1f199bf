using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

internal static class ConflictTests
{
    public static async Task A_rollback_to_a_savepoint_undoes_writes_and_their_conflicts(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await using var tx = db.BeginTransaction();
        tx.Put("kept"u8, []);
        var outer = tx.CreateSavepoint();
        tx.Put("contested"u8, "mine"u8);
        var inner = tx.CreateSavepoint();
        outer.Rollback();
        await Throws<SlateDbInvalidException>(inner.Rollback);
        tx.Put("released"u8, []);
        outer.Release();
        await Throws<SlateDbInvalidException>(outer.Rollback);
        await db.Put("contested", "theirs");
        await tx.CommitAsync();
        await Throws<ObjectDisposedException>(outer.Release);
        Same(await db.Keys(), "contested", "kept", "released");
        Equal(await db.Get("contested"), "theirs");
    }

    public static async Task Two_children_claim_one_parent_and_its_delete_conflicts(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await db.Put("parent", "v");
        await using Transaction first = db.BeginTransaction(), second = db.BeginTransaction(), deleting = db.BeginTransaction();
        foreach (var (tx, child) in new[] { (first, "a"), (second, "b") })
        {
            tx.Claim("parent"u8);
            tx.Put(Bytes(child), []);
            await tx.CommitAsync();
        }
        deleting.Delete("parent"u8);
        await Throws<SlateDbConflictException>(() => deleting.CommitAsync());
        Same(await db.Keys(), "a", "b", "parent");
    }

    public static async Task Unchecked_writes_and_writes_after_a_latest_read_commit(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await using var tx = db.BeginTransaction();
        await Task.WhenAll(db.Put("put", "theirs"), db.Put("deleted", "theirs"), db.Put("locked", "theirs"));
        tx.PutUnchecked("put"u8, Bytes("mine"));
        tx.DeleteUnchecked("deleted"u8);
        Equal((await tx.GetAsync("locked"u8), await tx.GetLatestAsync("absent"u8)), (null, null));
        var latest = Text(await tx.GetLatestAsync("locked"u8));
        tx.Put("locked"u8, Bytes($"{latest} and mine"));
        await tx.CommitAsync();
        Equal((await db.Get("put"), await db.Get("deleted"), await db.Get("locked")), ("mine", null, "theirs and mine"));
    }

    public static async Task Adds_to_one_counter_all_commit(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        var adding = Enumerable.Range(-3, 20).Select(delta =>
        {
            var tx = db.BeginTransaction();
            tx.Add("sum"u8, delta * (1L << 33));
            return tx;
        }).ToList();
        await Task.WhenAll(adding.Select(tx => tx.CommitAsync()));
        await using var reading = db.BeginTransaction();
        Equal(BitConverter.ToInt64(await reading.GetAsync("sum"u8)), 130L << 33);
    }

    public static async Task A_read_only_transaction_keeps_its_snapshot_and_refuses_writes(string url)
    {
        await using var db = await SlateDb.OpenAsync(url);
        await db.Put("k", "old");
        await using var tx = db.BeginReadOnlyTransaction();
        await db.Put("k", "new");
        await Throws<SlateDbInvalidException>(() => tx.Put("k"u8, []));
        Equal(Text(await tx.GetAsync("k"u8)), "old");
        await tx.CommitAsync();
    }
}
