using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>An open database. It is safe on many threads at once.</summary>
public sealed partial class SlateDb : IAsyncDisposable, IDisposable
{
    private readonly DatabaseHandle handle;
    private readonly Lazy<Task> closing;

    private SlateDb(DatabaseHandle handle)
    {
        this.handle = handle;
        closing = new Lazy<Task>(Close);
        SlateDbMetrics.Observe(handle);
    }

    /// <inheritdoc cref="OpenAsync(string, string?, CancellationToken)"/>
    public static Task<SlateDb> OpenAsync(string url, CancellationToken cancellationToken = default) =>
        OpenAsync(url, null, cancellationToken);

    /// <summary>Opens or creates a database, as its one writer. The writer before it, in any process, is fenced.</summary>
    /// <param name="url">A folder, or a <c>file://</c>, <c>s3://</c>, <c>gs://</c>, <c>az://</c> or <c>memory://</c> URL.</param>
    /// <param name="settings">TOML text, as the C library takes it.</param>
    /// <param name="cancellationToken">Ends the wait. The writer before may have been fenced all the same.</param>
    public static Task<SlateDb> OpenAsync(string url, string? settings, CancellationToken cancellationToken = default) =>
        Open(url, settings, readOnly: false, null, cancellationToken);

    /// <summary>Opens or creates a database, as its one writer. The writer before it, in any process, is fenced.</summary>
    public static Task<SlateDb> OpenAsync(SlateDbOptions options, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(options);
        return OpenAsync(options.Url, options.ToToml(), cancellationToken);
    }

    /// <summary>Opens a database without writing to it or fencing anyone: at a checkpoint, or following the writer.</summary>
    /// <exception cref="SlateDbNotFoundException">There is no such database or checkpoint.</exception>
    public static Task<SlateDb> OpenReadOnlyAsync(
        SlateDbOptions options, Guid? checkpoint = null, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(options);
        return OpenReadOnlyAsync(options.Url, checkpoint, options.ToToml(), cancellationToken);
    }

    /// <summary>Opens a database without writing to it or fencing anyone.</summary>
    /// <param name="url">As for <see cref="OpenAsync(string, string?, CancellationToken)"/>.</param>
    /// <param name="checkpoint">The state to read. Without one, reads follow the writer and are no snapshot.</param>
    /// <param name="settings">TOML text, as the C library takes it.</param>
    /// <param name="cancellationToken">Ends the wait.</param>
    /// <exception cref="SlateDbNotFoundException">There is no such database or checkpoint.</exception>
    public static Task<SlateDb> OpenReadOnlyAsync(
        string url, Guid? checkpoint = null, string? settings = null, CancellationToken cancellationToken = default) =>
        Open(url, settings, readOnly: true, checkpoint, cancellationToken);

    /// <summary>Begins a transaction, which reads one snapshot plus its own writes.</summary>
    public unsafe Transaction BeginTransaction(Isolation isolation = Isolation.Snapshot)
    {
        using var db = handle.Borrow();
        nint txn, error;
        var status = isolation switch
        {
            Isolation.Snapshot => Native.slatedb_txn_begin(db.Pointer, &txn, &error),
            Isolation.Serializable => Native.slatedb_txn_begin_serializable(db.Pointer, &txn, &error),
            _ => throw new ArgumentOutOfRangeException(nameof(isolation)),
        };
        Errors.Check(status, error);
        return new Transaction(new TransactionHandle(txn, handle));
    }

    /// <summary>Begins a transaction that reads one snapshot and refuses writes. However long it lasts, no commit pays for it.</summary>
    public unsafe Transaction BeginReadOnlyTransaction()
    {
        using var db = handle.Borrow();
        nint txn, error;
        var status = Native.slatedb_txn_begin_read_only(db.Pointer, &txn, &error);
        Errors.Check(status, error);
        return new Transaction(new TransactionHandle(txn, handle));
    }

    /// <summary>A barrier: afterwards every earlier commit has landed or never will, and a new transaction sees which.</summary>
    public async Task FlushAsync(CancellationToken cancellationToken = default)
    {
        cancellationToken.ThrowIfCancellationRequested();
        await Start().ConfigureAwait(false);

        unsafe ValueTask<Nothing> Start()
        {
            using var db = handle.Borrow();
            Call<Nothing> call = default;
            call.Status = Native.slatedb_flush_async(db.Pointer, Native.DefaultTimeout, &call.Handle, &call.Error);
            return call.Outcome(db, cancellationToken);
        }
    }

    /// <summary>
    /// Waits for the commits, flushes and checkpoint calls in flight, fails pending reads, and ends the database's
    /// threads. Unlike disposing it reports a failure, though no acknowledged commit depends on its success.
    /// </summary>
    public Task CloseAsync() => closing.Value;

    /// <summary>Closes the database, and throws nothing.</summary>
    public async ValueTask DisposeAsync() => await CloseAsync().ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);

    /// <summary>Closes the database, blocking until that is done, and throws nothing.</summary>
    public void Dispose() => CloseAsync().ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing).GetAwaiter().GetResult();

    private static async Task<SlateDb> Open(
        string url, string? settings, bool readOnly, Guid? checkpoint, CancellationToken cancellationToken)
    {
        ArgumentNullException.ThrowIfNull(url);
        cancellationToken.ThrowIfCancellationRequested();
        Native.Load();
        return new SlateDb(new DatabaseHandle(await Start().ConfigureAwait(false), url, readOnly));

        unsafe ValueTask<nint> Start()
        {
            Call<nint> call = default;
            fixed (byte* at = Utf8.Encode(url, nameof(url)), path = "\0"u8)
            fixed (byte* toml = Utf8.Encode(settings, nameof(settings)))
            fixed (byte* id = Utf8.Encode(checkpoint?.ToString(), nameof(checkpoint)))
            {
                call.Status = readOnly
                    ? Native.slatedb_open_read_only_async(
                        new(at), new(path), new(toml), new(id), Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error)
                    : Native.slatedb_open_async(
                        new(at), new(path), new(toml), Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
            }
            return call.Outcome(default, cancellationToken);
        }
    }

    private async Task Close()
    {
        if (handle.Take(CancellationToken.None) is { } taking)
        {
            await Start(await taking.ConfigureAwait(false)).ConfigureAwait(false);
        }

        static unsafe ValueTask<Nothing> Start(nint db)
        {
            Call<Nothing> call = default;
            call.Status = Native.slatedb_close_async(db, &call.Handle, &call.Error);
            return call.Outcome(default, CancellationToken.None);
        }
    }
}
