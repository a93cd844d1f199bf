using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>A state of the database that garbage collection leaves alone.</summary>
/// <param name="Id">What <see cref="SlateDb.OpenReadOnlyAsync(string, Guid?, string?, CancellationToken)"/> takes.</param>
/// <param name="Name">Its label, or empty.</param>
/// <param name="Created">When it was made, to the second.</param>
/// <param name="Expires">When it ends, or null for never.</param>
public sealed record Checkpoint(Guid Id, string Name, DateTimeOffset Created, DateTimeOffset? Expires);

public sealed partial class SlateDb
{
    /// <summary>Makes a checkpoint of every commit acknowledged so far.</summary>
    /// <param name="name">A label of up to 255 bytes, which need not be unique.</param>
    /// <param name="lifetime">How long it lasts. Null means until it is deleted.</param>
    /// <param name="cancellationToken">Ends the wait. The checkpoint may have been made all the same.</param>
    public async Task<Guid> CreateCheckpointAsync(
        string? name = null, TimeSpan? lifetime = null, CancellationToken cancellationToken = default)
    {
        var lifetimeMs = Milliseconds.Of(lifetime);
        cancellationToken.ThrowIfCancellationRequested();
        return (await Start().ConfigureAwait(false)).ToGuid();

        unsafe ValueTask<CheckpointId> Start()
        {
            using var db = handle.Borrow();
            Call<CheckpointId> call = default;
            fixed (byte* label = Utf8.Encode(name, nameof(name)))
            {
                call.Status = Native.slatedb_checkpoint_create_async(
                    db.Pointer, new(label), lifetimeMs, Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
            }
            return call.Outcome(db, cancellationToken);
        }
    }

    /// <summary>Lists the checkpoints, oldest first.</summary>
    public async Task<IReadOnlyList<Checkpoint>> ListCheckpointsAsync(CancellationToken cancellationToken = default)
    {
        cancellationToken.ThrowIfCancellationRequested();
        using var list = await Start().ConfigureAwait(false);
        return Array.ConvertAll(list.Span.ToArray(), item => new Checkpoint(
            item.Id.ToGuid(), item.Name.ToString(), Milliseconds.ToTime(item.CreatedMs), Milliseconds.ToExpiry(item.ExpiresMs)));

        unsafe ValueTask<NativeCheckpoints> Start()
        {
            using var db = handle.Borrow();
            Call<NativeCheckpoints> call = default;
            call.Status = Native.slatedb_checkpoint_list_async(
                db.Pointer, Native.DefaultTimeout, &call.Result, &call.Handle, &call.Error);
            return call.Outcome(db, cancellationToken);
        }
    }

    /// <summary>Deletes a checkpoint.</summary>
    /// <exception cref="SlateDbNotFoundException">There is none with that id.</exception>
    public async Task DeleteCheckpointAsync(Guid id, CancellationToken cancellationToken = default)
    {
        cancellationToken.ThrowIfCancellationRequested();
        await Start().ConfigureAwait(false);

        unsafe ValueTask<Nothing> Start()
        {
            using var db = handle.Borrow();
            Call<Nothing> call = default;
            fixed (byte* text = Utf8.Encode(id.ToString(), nameof(id)))
            {
                call.Status = Native.slatedb_checkpoint_delete_async(
                    db.Pointer, new(text), Native.DefaultTimeout, &call.Handle, &call.Error);
            }
            return call.Outcome(db, cancellationToken);
        }
    }

    /// <summary>
    /// Copies a checkpoint to a new database that shares nothing with this one. A clone that was cut short does not open,
    /// and the same call finishes it.
    /// </summary>
    /// <param name="checkpoint">The state to copy.</param>
    /// <param name="target">The new database, whose place must be empty.</param>
    /// <param name="timeout">The longest wait. Null is this database's timeout.</param>
    /// <param name="cancellationToken">Ends the wait.</param>
    /// <example><code>
    /// var checkpoint = await db.CreateCheckpointAsync(lifetime: TimeSpan.FromHours(1));
    /// var target = new SlateDbOptions { Url = url + "-copy" };
    /// await db.CloneAsync(checkpoint, target, TimeSpan.FromMinutes(10));
    /// await using var copy = await SlateDb.OpenAsync(target);
    /// </code></example>
    public async Task CloneAsync(
        Guid checkpoint, SlateDbOptions target, TimeSpan? timeout = null, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(target);
        cancellationToken.ThrowIfCancellationRequested();
        await Start().ConfigureAwait(false);

        unsafe ValueTask<Nothing> Start()
        {
            using var db = handle.Borrow();
            Call<Nothing> call = default;
            fixed (byte* id = Utf8.Encode(checkpoint.ToString(), nameof(checkpoint)), path = "\0"u8)
            fixed (byte* url = Utf8.Encode(target.Url, nameof(target)), toml = Utf8.Encode(target.ToToml(), nameof(target)))
            {
                call.Status = Native.slatedb_clone_async(
                    db.Pointer, new(id), new(url), new(path), new(toml), Milliseconds.Of(timeout), &call.Handle, &call.Error);
            }
            return call.Outcome(db, cancellationToken);
        }
    }
}
