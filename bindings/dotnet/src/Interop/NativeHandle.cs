using System.Runtime.InteropServices;

namespace Slatebridge.Interop;

/// <summary>Owns one native object. No release waits for the store, so each is safe in a finalizer.</summary>
internal abstract class NativeHandle : SafeHandle
{
    private static readonly TaskCompletionSource<nint> Nobody = new();
    private static int live;

    private readonly Type owner;

    /// <summary>Null while the handle is in use; then who gets the pointer once the last call has let go.</summary>
    private TaskCompletionSource<nint>? heir;

    protected NativeHandle(nint pointer, Type owner)
        : base(0, ownsHandle: true)
    {
        this.owner = owner;
        SetHandle(pointer);
        Interlocked.Increment(ref live);
    }

    /// <summary>How many handles are unreleased, for the tests.</summary>
    public static int Live => Volatile.Read(ref live);

    public override bool IsInvalid => handle == 0;

    /// <summary>Keeps the pointer valid until the lease is disposed.</summary>
    public Lease Borrow()
    {
        // A disposed SafeHandle admits new calls for as long as an old one lasts.
        ObjectDisposedException.ThrowIf(Volatile.Read(ref heir) is not null, owner);
        return new Lease(this);
    }

    /// <summary>
    /// Ends the handle for a call that consumes it. The task gives the pointer when no other call holds it, as a rule
    /// at once. Cancelling frees the object instead. Null means that the handle had ended already.
    /// </summary>
    public Task<nint>? Take(CancellationToken cancellationToken)
    {
        var taker = new TaskCompletionSource<nint>(TaskCreationOptions.RunContinuationsAsynchronously);
        if (Interlocked.CompareExchange(ref heir, taker, null) is not null)
        {
            return null;
        }
        return Await();

        async Task<nint> Await()
        {
            using var cancelling = cancellationToken.Register(() => taker.TrySetCanceled(cancellationToken));
            Dispose();
            return await taker.Task.ConfigureAwait(false);
        }
    }

    protected abstract void Free(nint pointer);

    protected override void Dispose(bool disposing)
    {
        // Only the first to end the handle decides what becomes of the pointer.
        Interlocked.CompareExchange(ref heir, Nobody, null);
        base.Dispose(disposing);
    }

    protected sealed override bool ReleaseHandle()
    {
        Interlocked.Decrement(ref live);
        if (heir is not { } taker || taker == Nobody || !taker.TrySetResult(handle))
        {
            Free(handle);
        }
        return true;
    }
}

/// <summary>One count on a handle.</summary>
internal readonly struct Lease : IDisposable
{
    private readonly NativeHandle? handle;

    public Lease(NativeHandle handle)
    {
        var added = false;
        handle.DangerousAddRef(ref added);
        this.handle = handle;
        Pointer = handle.DangerousGetHandle();
    }

    public nint Pointer { get; }

    /// <summary>A further count, for a call that outlasts this lease.</summary>
    public Lease Extend() => handle is null ? default : new Lease(handle);

    public void Dispose() => handle?.DangerousRelease();
}

internal sealed class DatabaseHandle(nint pointer, string url, bool readOnly) : NativeHandle(pointer, typeof(SlateDb))
{
    public string Url => url;

    public bool ReadOnly => readOnly;

    protected override void Free(nint pointer) => Native.slatedb_db_release(pointer);
}

/// <summary>Refers to its database, which would otherwise be finalized, and so closed, under it.</summary>
internal sealed class TransactionHandle(nint pointer, DatabaseHandle database)
    : NativeHandle(pointer, typeof(Transaction))
{
    public DatabaseHandle Database => database;

    protected override unsafe void Free(nint pointer) => Native.slatedb_txn_rollback(pointer, null);
}

/// <summary>Refers to its transaction, for the same reason.</summary>
internal sealed class ScanHandle(nint pointer, TransactionHandle transaction) : NativeHandle(pointer, typeof(Cursor))
{
    public TransactionHandle Transaction => transaction;

    protected override unsafe void Free(nint pointer) => Native.slatedb_scan_close(pointer, null);
}

/// <summary>Refers to its database, for the same reason.</summary>
internal sealed class FeedHandle(nint pointer, DatabaseHandle database) : NativeHandle(pointer, typeof(ChangeFeed))
{
    public DatabaseHandle Database => database;

    protected override unsafe void Free(nint pointer) => Native.slatedb_feed_close(pointer, null);
}

internal sealed class CallHandle(nint pointer) : NativeHandle(pointer, typeof(CallHandle))
{
    protected override void Free(nint pointer) => Native.slatedb_call_free(pointer);
}
