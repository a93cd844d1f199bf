using System.Runtime.InteropServices;

namespace Slatebridge.Interop;

/// <summary>What a control block points to. Rust disposes of it.</summary>
internal unsafe interface IPendingCall : IDisposable
{
    void Succeeded(void* result);

    void Failed(nint error);
}

/// <summary>A task that native code completes. A GCHandle keeps it alive until Rust drops its control block.</summary>
internal sealed unsafe class PendingCall<T>(Call<T> call, Lease used, CancellationToken cancellationToken)
    // A continuation that ran on a worker could block the very database that it waits for.
    : TaskCompletionSource<T>(TaskCreationOptions.RunContinuationsAsynchronously), IPendingCall
    where T : unmanaged
{
    private readonly CallHandle handle = new(call.Handle);
    private CancellationTokenRegistration cancelling;
    private bool answered;
    private T result;
    private nint error;

    public Task<T> Start()
    {
        // The outcome, and with it Dispose, may come before the attach has returned.
        using var attaching = handle.Borrow();
        cancelling = cancellationToken.UnsafeRegister(
            static pointer => Native.slatedb_call_cancel((nint)pointer!), attaching.Pointer);
        Native.slatedb_call_attach(attaching.Pointer, Completions.For(this), null);
        return Task;
    }

    public void Succeeded(void* result) => (answered, this.result) = (true, typeof(T) == typeof(Nothing) ? default : *(T*)result);

    public void Failed(nint error) => (answered, this.error) = (true, error);

    /// <summary>Completes the task last, so that its continuations find every handle free.</summary>
    public void Dispose()
    {
        try
        {
            // This waits for a cancellation in progress, which uses the pointer.
            cancelling.Dispose();
            handle.Dispose();
            used.Dispose();
            if ((answered ? call.Failure(error, cancellationToken) : Lost()) is { } failure)
            {
                SetException(failure);
            }
            else
            {
                SetResult(result);
            }
        }
        catch (Exception)
        {
            // Out of memory, say. The outcome is lost, and nothing may unwind into Rust.
            TrySetException(Lost());
        }
    }

    private SlateDbException Lost()
    {
        const string Message = "internal error: the outcome of the call could not be delivered";
        return call.Commits
            ? new CommitOutcomeUnknownException(Message, ErrorKind.Internal)
            : new SlateDbIOException(Message, ErrorKind.Internal);
    }
}

/// <summary>The functions that Rust calls. They cannot be in a generic type.</summary>
internal static unsafe class Completions
{
    private static int live;

    /// <summary>How many GCHandles Rust holds, for the tests.</summary>
    public static int Live => Volatile.Read(ref live);

    public static Completion For(IPendingCall call)
    {
        Interlocked.Increment(ref live);
        var context = GCHandle.ToIntPtr(GCHandle.Alloc(call));
        return new Completion { Context = context, Succeeded = &Succeeded, Failed = &Failed, Release = &Release };
    }

    private static IPendingCall Target(nint context) => (IPendingCall)GCHandle.FromIntPtr(context).Target!;

    // These two only store their argument, and so cannot throw.
    [UnmanagedCallersOnly]
    private static void Succeeded(nint context, void* result) => Target(context).Succeeded(result);

    [UnmanagedCallersOnly]
    private static void Failed(nint context, nint error) => Target(context).Failed(error);

    [UnmanagedCallersOnly]
    private static void Release(nint context)
    {
        var call = Target(context);
        GCHandle.FromIntPtr(context).Free();
        Interlocked.Decrement(ref live);
        try
        {
            call.Dispose();
        }
        catch (OutOfMemoryException)
        {
            // Not even the report of a lost outcome could be made.
        }
    }
}
