using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[assembly: DisableRuntimeMarshalling]

namespace Slatebridge.Interop;

/// <summary>The C ABI. Its headers state the rules of each call.</summary>
internal static unsafe partial class Native
{
    public const uint Version = 1;

    /// <summary>As a call's timeout, this selects the database's.</summary>
    public const ulong DefaultTimeout = 0;

    private const string Library = "slatedb_capi";

    /// <summary>Comes before every other call: each way into the package starts with it.</summary>
    public static void Load()
    {
        var found = slatedb_capi_version();
        if (found != Version)
        {
            throw new NotSupportedException(
                $"libslatedb_capi.so has ABI version {found}, but this Slatebridge package needs version {Version}.");
        }
    }

    [LibraryImport(Library)]
    public static partial uint slatedb_capi_version();

    [LibraryImport(Library)]
    public static partial Status slatedb_error_code(nint err);

    [LibraryImport(Library)]
    public static partial ErrorKind slatedb_error_kind(nint err);

    [LibraryImport(Library)]
    public static partial Utf8 slatedb_error_message(nint err);

    [LibraryImport(Library)]
    public static partial void slatedb_error_free(nint err);

    [LibraryImport(Library)]
    public static partial void slatedb_value_free(NativeValue* value);

    [LibraryImport(Library)]
    public static partial void slatedb_rows_free(NativeRows* rows);

    [LibraryImport(Library)]
    public static partial void slatedb_checkpoints_free(NativeCheckpoints* checkpoints);

    [LibraryImport(Library)]
    public static partial Status slatedb_call_attach(nint call, Completion completion, nint* err);

    [LibraryImport(Library)]
    public static partial void slatedb_call_cancel(nint call);

    [LibraryImport(Library)]
    public static partial void slatedb_call_free(nint call);

    [LibraryImport(Library)]
    public static partial Status slatedb_open_async(
        Utf8 url, Utf8 path, Utf8 settings, ulong timeoutMs, nint* db, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_open_read_only_async(
        Utf8 url, Utf8 path, Utf8 settings, Utf8 checkpoint, ulong timeoutMs, nint* db, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_close_async(nint db, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial void slatedb_db_release(nint db);

    [LibraryImport(Library)]
    public static partial Status slatedb_flush_async(nint db, ulong timeoutMs, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_checkpoint_create_async(
        nint db, Utf8 name, ulong lifetimeMs, ulong timeoutMs, CheckpointId* id, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_checkpoint_list_async(
        nint db, ulong timeoutMs, NativeCheckpoints* checkpoints, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_checkpoint_delete_async(
        nint db, Utf8 id, ulong timeoutMs, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_begin(nint db, nint* txn, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_begin_serializable(nint db, nint* txn, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_put(
        nint txn, byte* key, nuint keyLen, byte* value, nuint valueLen, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_delete(nint txn, byte* key, nuint keyLen, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_get_async(
        nint txn, byte* key, nuint keyLen, ulong timeoutMs, NativeValue* value, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_commit_async(nint txn, ulong timeoutMs, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_rollback(nint txn, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_txn_scan(
        nint txn, byte* start, nuint startLen, byte* end, nuint endLen, int descending, nint* scan, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_scan_next_batch_async(
        nint scan, nuint maxRows, ulong timeoutMs, NativeRows* rows, nint* call, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_scan_seek(nint scan, byte* key, nuint keyLen, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_scan_close(nint scan, nint* err);

    [LibraryImport(Library)]
    public static partial Status slatedb_set_log_callback(
        SlateDbLogLevel maxLevel, delegate* unmanaged<nint, SlateDbLogLevel, Slice, Slice, void> callback, nint context, nint* err);
}
