using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Slatebridge;

/// <summary>The direction of a scan.</summary>
public enum ScanOrder
{
    /// <summary>Smallest key first.</summary>
    Ascending,

    /// <summary>Largest key first.</summary>
    Descending,
}

/// <summary>The keys from a start up to, but not including, an end. An inverted range is empty.</summary>
public readonly struct KeyRange
{
    private KeyRange(byte[]? start, byte[]? end) => (Start, End) = (new(start), new(end));

    /// <summary>Every key. It is also the default.</summary>
    public static KeyRange All => default;

    internal Bound Start { get; }

    internal Bound End { get; }

    /// <summary>The keys from <paramref name="start"/> on, and before <paramref name="end"/>.</summary>
    public static KeyRange Between(ReadOnlySpan<byte> start, ReadOnlySpan<byte> end) => new(start.ToArray(), end.ToArray());

    /// <summary>The keys from <paramref name="start"/> on.</summary>
    public static KeyRange From(ReadOnlySpan<byte> start) => new(start.ToArray(), null);

    /// <summary>The keys before <paramref name="end"/>.</summary>
    public static KeyRange Before(ReadOnlySpan<byte> end) => new(null, end.ToArray());

    /// <summary>The keys that start with <paramref name="prefix"/>.</summary>
    public static KeyRange Prefix(ReadOnlySpan<byte> prefix)
    {
        var end = prefix.TrimEnd(byte.MaxValue).ToArray();
        if (end.Length == 0)
        {
            return From(prefix);
        }
        end[^1]++;
        return new(prefix.ToArray(), end);
    }
}

/// <summary>One end of a range. Pinned, it is NULL if it is open, and only then: an empty array would pin as NULL too.</summary>
internal readonly struct Bound(byte[]? key)
{
    public nuint Length => (nuint)(key?.Length ?? 0);

    public ref byte GetPinnableReference() =>
        ref key is null ? ref Unsafe.NullRef<byte>() : ref MemoryMarshal.GetArrayDataReference(key);
}
