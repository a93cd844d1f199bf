namespace Slatebridge.Interop;

/// <summary>The outputs of an <c>_async</c> function, on the stack.</summary>
internal struct Call<T>
    where T : unmanaged
{
    public Status Status;
    public T Result;
    public nint Handle;
    public nint Error;

    /// <summary>Whether "not found" gives <c>default(T)</c>, and no exception.</summary>
    public bool MayFindNothing;

    /// <summary>Whether the call may land although nobody hears of it.</summary>
    public bool Commits;

    /// <summary>
    /// The call's outcome. Only a call that is pending allocates, and it holds <paramref name="used"/> to its end. The
    /// caller must await the outcome and free it.
    /// </summary>
    public readonly ValueTask<T> Outcome(Lease used, CancellationToken cancellationToken)
    {
        if (Status == Status.Pending)
        {
            return new(new PendingCall<T>(this, used.Extend(), cancellationToken).Start());
        }
        return Failure(Error, cancellationToken) is { } failure ? ValueTask.FromException<T>(failure) : new(Result);
    }

    /// <summary>Consumes <paramref name="error"/>, which may be NULL.</summary>
    public readonly Exception? Failure(nint error, CancellationToken cancellationToken)
    {
        if (error == 0 || (MayFindNothing && Native.slatedb_error_code(error) == Status.NotFound))
        {
            Native.slatedb_error_free(error);
            return null;
        }
        return Errors.Consume(error, cancellationToken);
    }
}
