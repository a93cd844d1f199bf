// Native code fills these structs.
#pragma warning disable CS0649

namespace Slatebridge.Interop;

/// <summary><c>slatedb_values_t</c>.</summary>
internal unsafe struct NativeValues : IDisposable
{
    public readonly Slice* Items;
    public readonly nuint Len;
    public readonly nint Owner;

    public readonly ReadOnlySpan<Slice> Span => new(Items, (int)Len);

    public readonly void Dispose()
    {
        var owned = this;
        Native.slatedb_values_free(&owned);
    }
}

/// <summary><c>slatedb_estimate_t</c>.</summary>
internal readonly struct NativeEstimate
{
    public readonly ulong Rows;
    public readonly ulong Bytes;
}

/// <summary><c>slatedb_change_t</c>.</summary>
internal readonly struct NativeChange
{
    public readonly Slice Key;
    public readonly Slice Value;
    public readonly ulong Sequence;
    public readonly ulong ExpiresMs;
    public readonly ChangeKind Kind;
}

/// <summary><c>slatedb_changes_t</c>.</summary>
internal unsafe struct NativeChanges : IDisposable
{
    public readonly NativeChange* Items;
    public readonly nuint Len;
    public readonly nint Owner;

    public readonly ReadOnlySpan<NativeChange> Span => new(Items, (int)Len);

    public readonly void Dispose()
    {
        var owned = this;
        Native.slatedb_changes_free(&owned);
    }
}

/// <summary><c>slatedb_statistic_t</c>.</summary>
internal readonly struct NativeStatistic
{
    public readonly Slice Name;
    public readonly long Value;
    public readonly StatisticKind Kind;
}

/// <summary><c>slatedb_statistics_t</c>.</summary>
internal unsafe struct NativeStatistics : IDisposable
{
    public readonly NativeStatistic* Items;
    public readonly nuint Len;
    public readonly nint Owner;

    public readonly ReadOnlySpan<NativeStatistic> Span => new(Items, (int)Len);

    public readonly void Dispose()
    {
        var owned = this;
        Native.slatedb_statistics_free(&owned);
    }
}
