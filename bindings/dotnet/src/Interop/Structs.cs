using System.Text;

// Native code fills these structs.
#pragma warning disable CS0649

namespace Slatebridge.Interop;

internal enum Status
{
    Pending = -1,
    Ok = 0,
    NotFound = 1,
    Conflict = 2,
    Fenced = 3,
    Invalid = 4,
    Io = 5,
    Interrupted = 6,
    CommitOutcomeUnknown = 7,
}

/// <summary><c>slatedb_bool_t</c>. A C# <c>bool</c> is not blittable.</summary>
internal readonly struct Bool8
{
    public readonly byte Byte;

    public bool IsSet => Byte != 0;
}

/// <summary>A borrowed <c>const char *</c>.</summary>
internal readonly unsafe struct Utf8(byte* text)
{
    private static readonly UTF8Encoding Strict = new(encoderShouldEmitUTF8Identifier: false, throwOnInvalidBytes: true);

    public readonly byte* Text = text;

    /// <summary>The bytes to pin for one. C would cut the text short at a NUL, and so open the wrong path.</summary>
    public static byte[]? Encode(string? text, string name) => text switch
    {
        null => null,
        _ when text.Contains('\0') => throw new ArgumentException("The text holds a NUL character.", name),
        _ => Strict.GetBytes(text + '\0'),
    };

    public override string ToString() => System.Runtime.InteropServices.Marshal.PtrToStringUTF8((nint)Text) ?? "";
}

/// <summary><c>slatedb_slice_t</c>.</summary>
internal readonly unsafe struct Slice(byte* data, int length)
{
    public readonly byte* Data = data;
    public readonly nuint Len = (nuint)length;

    public ReadOnlySpan<byte> Span => new(Data, (int)Len);

    public override string ToString() => Encoding.UTF8.GetString(Span);
}

/// <summary><c>slatedb_value_t</c>. Without an owner, there is no value.</summary>
internal unsafe struct NativeValue : IDisposable
{
    public readonly byte* Data;
    public readonly nuint Len;
    public readonly nint Owner;

    public readonly ReadOnlySpan<byte> Span => new(Data, (int)Len);

    public readonly void Dispose()
    {
        var owned = this;
        Native.slatedb_value_free(&owned);
    }
}

/// <summary><c>slatedb_row_t</c>.</summary>
internal readonly struct NativeRow
{
    public readonly Slice Key;
    public readonly Slice Value;
}

/// <summary><c>slatedb_rows_t</c>.</summary>
internal unsafe struct NativeRows : IDisposable
{
    public readonly NativeRow* Items;
    public readonly nuint Len;
    public readonly nint Owner;
    public readonly Bool8 Last;

    public readonly ReadOnlySpan<NativeRow> Span => new(Items, (int)Len);

    public readonly bool EndsScan => Last.IsSet || Len == 0;

    public readonly void Dispose()
    {
        var owned = this;
        Native.slatedb_rows_free(&owned);
    }
}

/// <summary><c>slatedb_checkpoint_id_t</c>.</summary>
internal unsafe struct CheckpointId
{
    public fixed byte Text[37];

    public readonly Guid ToGuid()
    {
        var pinned = this;
        return Guid.Parse(new Utf8(pinned.Text).ToString());
    }
}

/// <summary><c>slatedb_checkpoint_t</c>.</summary>
internal readonly struct NativeCheckpoint
{
    public readonly Slice Name;
    public readonly ulong CreatedMs;
    public readonly ulong ExpiresMs;
    public readonly CheckpointId Id;
}

/// <summary><c>slatedb_checkpoints_t</c>.</summary>
internal unsafe struct NativeCheckpoints : IDisposable
{
    public readonly NativeCheckpoint* Items;
    public readonly nuint Len;
    public readonly nint Owner;

    public readonly ReadOnlySpan<NativeCheckpoint> Span => new(Items, (int)Len);

    public readonly void Dispose()
    {
        var owned = this;
        Native.slatedb_checkpoints_free(&owned);
    }
}

/// <summary><c>slatedb_completion_t</c>.</summary>
internal unsafe struct Completion
{
    public nint Context;
    public delegate* unmanaged<nint, void*, void> Succeeded;
    public delegate* unmanaged<nint, nint, void> Failed;
    public delegate* unmanaged<nint, void> Release;
}

/// <summary>The result of a call that has none.</summary>
internal readonly struct Nothing;
