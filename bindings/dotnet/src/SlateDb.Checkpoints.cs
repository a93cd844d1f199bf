using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>A state of the database that garbage collection leaves alone.</summary>
/// <param name="Id">What <see cref="SlateDb.OpenReadOnlyAsync"/> takes.</param>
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
        ArgumentOutOfRangeException.ThrowIfLessThanOrEqual(lifetime?.Ticks ?? 1, 0, nameof(lifetime));
        cancellationToken.ThrowIfCancellationRequested();
        return (await Start().ConfigureAwait(false)).ToGuid();

        unsafe ValueTask<CheckpointId> Start()
        {
            using var db = handle.Borrow();
            var lifetimeMs = (ulong)Math.Ceiling(lifetime?.TotalMilliseconds ?? 0);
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
            item.Id.ToGuid(), item.Name.ToString(), Time(item.CreatedMs), item.ExpiresMs == 0 ? null : Time(item.ExpiresMs)));

        static DateTimeOffset Time(ulong ms) =>
            DateTimeOffset.FromUnixTimeMilliseconds(Math.Min((long)ms, DateTimeOffset.MaxValue.ToUnixTimeMilliseconds()));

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
}
