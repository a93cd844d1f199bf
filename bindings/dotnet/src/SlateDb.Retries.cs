namespace Slatebridge;

/// <summary>How <see cref="SlateDb.RunAsync{TResult}"/> runs a transaction.</summary>
public sealed record RunOptions
{
    /// <summary>What each commit is checked for.</summary>
    public Isolation Isolation { get; init; }

    /// <summary>The most times that the work is run. The pauses between are random, and grow from 2 to 256 ms at most.</summary>
    public int MaxAttempts { get; init; } = 50;

    /// <summary>How long to keep trying to learn an unknown outcome.</summary>
    public TimeSpan SettleTimeout { get; init; } = TimeSpan.FromMinutes(2);
}

public sealed partial class SlateDb
{
    private readonly CommitMarker.Pool markers = new();

    /// <summary>The keys that <see cref="RunAsync{TResult}"/> keeps for itself start with this. Scans show them like any others.</summary>
    public static ReadOnlySpan<byte> MarkerPrefix => CommitMarker.Prefix;

    /// <summary>
    /// Runs <paramref name="work"/> in a transaction and commits it, at most once. After a conflict it runs the work again.
    /// After an unknown outcome it finds out whether the commit landed, and runs the work again only if it did not.
    /// </summary>
    /// <remarks>
    /// To find that out, each commit with writes also sets a key under <see cref="MarkerPrefix"/>. The keys are used again,
    /// so there are only as many as calls have ever run at once.
    /// </remarks>
    /// <param name="work">It must not end the transaction, and may run several times. What it throws rolls back, and is rethrown.</param>
    /// <param name="options">Null for the defaults.</param>
    /// <param name="cancellationToken">Ends the wait, also that for an unknown outcome.</param>
    /// <returns>What the work gave in the attempt that landed.</returns>
    /// <exception cref="SlateDbConflictException">The last attempt conflicted too.</exception>
    /// <exception cref="CommitOutcomeUnknownException">
    /// The outcome could not be learnt: the token or the settle timeout came first, the database was fenced or closed, or
    /// the marker was deleted.
    /// </exception>
    /// <example><code>
    /// var ticket = await db.RunAsync(async (tx, token) =>
    /// {
    ///     var next = await tx.GetAsync("ticket"u8, token) is { } last ? BitConverter.ToInt64(last) + 1 : 1;
    ///     tx.Put("ticket"u8, BitConverter.GetBytes(next));
    ///     return next;
    /// });
    /// Console.WriteLine(ticket); // Prints: 1
    /// </code></example>
    public async Task<TResult> RunAsync<TResult>(
        Func<Transaction, CancellationToken, Task<TResult>> work, RunOptions? options = null, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(work);
        options ??= new();
        ArgumentOutOfRangeException.ThrowIfNegativeOrZero(options.MaxAttempts);
        ArgumentOutOfRangeException.ThrowIfLessThanOrEqual(options.SettleTimeout, TimeSpan.Zero);
        ArgumentOutOfRangeException.ThrowIfGreaterThan(options.SettleTimeout, TimeSpan.FromMilliseconds(int.MaxValue));
        using var marker = markers.Rent();
        for (var attempt = 1; ; attempt++)
        {
            cancellationToken.ThrowIfCancellationRequested();
            await marker.Prepare(this, options.SettleTimeout, cancellationToken).ConfigureAwait(false);
            using (var tx = BeginTransaction(options.Isolation))
            {
                var result = await work(tx, cancellationToken).ConfigureAwait(false);
                if (await marker.Commit(this, tx, options.SettleTimeout, cancellationToken).ConfigureAwait(false) is not { } failure)
                {
                    return result;
                }
                if (attempt == options.MaxAttempts)
                {
                    throw failure;
                }
            }
            SlateDbMetrics.Retried(handle);
            await Task.Delay(Random.Shared.Next(1 << Math.Min(attempt, 8)) + 1, cancellationToken).ConfigureAwait(false);
        }
    }

    /// <inheritdoc cref="RunAsync{TResult}"/>
    public Task RunAsync(
        Func<Transaction, CancellationToken, Task> work, RunOptions? options = null, CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(work);
        return RunAsync(Work, options, cancellationToken);

        async Task<bool> Work(Transaction tx, CancellationToken token)
        {
            await work(tx, token).ConfigureAwait(false);
            return true;
        }
    }
}
