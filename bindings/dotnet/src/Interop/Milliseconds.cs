using System.Runtime.CompilerServices;

namespace Slatebridge.Interop;

/// <summary>Times as the C ABI has them, where 0 stands for none.</summary>
internal static class Milliseconds
{
    /// <summary>Rounds up, so that no short span becomes none.</summary>
    public static ulong Of(TimeSpan? span, [CallerArgumentExpression(nameof(span))] string name = "")
    {
        ArgumentOutOfRangeException.ThrowIfLessThanOrEqual(span?.Ticks ?? 1, 0, name);
        return (ulong)Math.Ceiling(span?.TotalMilliseconds ?? 0);
    }

    public static DateTimeOffset ToTime(ulong ms) =>
        DateTimeOffset.FromUnixTimeMilliseconds((long)Math.Min(ms, (ulong)DateTimeOffset.MaxValue.ToUnixTimeMilliseconds()));

    public static DateTimeOffset? ToExpiry(ulong ms) => ms == 0 ? null : ToTime(ms);
}
