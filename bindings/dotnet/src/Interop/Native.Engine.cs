using System.Runtime.InteropServices;

namespace Slatebridge.Interop;

// The headers for storage engines: savepoints, conflicts, rows, the feed and administration.
internal static unsafe partial class Native
{
    [LibraryImport(Library)]
    public static partial Status slatedb_txn_savepoint(nint txn, ulong* savepoint, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_rollback_to(nint txn, ulong savepoint, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_release_savepoint(nint txn, ulong savepoint, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_begin_read_only(nint db, nint* txn, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_claim(nint txn, byte* key, nuint keyLen, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_put_unchecked(
        nint txn, byte* key, nuint keyLen, byte* value, nuint valueLen, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_delete_unchecked(nint txn, byte* key, nuint keyLen, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_get_latest_async(
        nint txn, byte* key, nuint keyLen, ulong timeoutMs, NativeValue* value, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_add(nint txn, byte* key, nuint keyLen, long delta, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_get_many_async(
        nint txn, Slice* keys, nuint count, ulong timeoutMs, NativeValues* values, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial void slatedb_values_free(NativeValues* values);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_put_ttl(
        nint txn, byte* key, nuint keyLen, byte* value, nuint valueLen, ulong ttlMs, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_drop_range(
        nint txn, byte* start, nuint startLen, byte* end, nuint endLen, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_estimate_async(
        nint db, byte* start, nuint startLen, byte* end, nuint endLen, ulong timeoutMs, NativeEstimate* estimate, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_sequence(nint txn, ulong* sequence, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_commit_sequence_async(
        nint txn, ulong timeoutMs, ulong* sequence, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_feed_open(nint db, ulong afterSequence, nint* feed, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_feed_next_async(
        nint feed, ulong timeoutMs, NativeChanges* changes, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_feed_close(nint feed, nint* err);

    [LibraryImport(Library)]
    public static partial void slatedb_changes_free(NativeChanges* changes);

    [LibraryImport(Library)]
    public static partial Status slatedb_compact_async(nint db, ulong timeoutMs, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_clone_async(
        nint db, Utf8 checkpoint, Utf8 url, Utf8 path, Utf8 settings, ulong timeoutMs, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_statistics(nint db, NativeStatistics* statistics, nint* err);

    [LibraryImport(Library)]
    public static partial void slatedb_statistics_free(NativeStatistics* statistics);

    [LibraryImport(Library)]
    public static partial Status slatedb_watch_async(nint db, nint* call, nint* err);
}
