using System.Runtime.InteropServices;
using Slatebridge.Interop;

namespace Slatebridge;

/// <summary>How grave a log record is.</summary>
public enum SlateDbLogLevel
{
    /// <summary>No records.</summary>
    Off = 0,

    /// <summary>A failure.</summary>
    Error = 1,

    /// <summary>Trouble that may pass.</summary>
    Warn = 2,

    /// <summary>Opening, flushing, compaction.</summary>
    Info = 3,

    /// <summary>Detail.</summary>
    Debug = 4,

    /// <summary>Everything.</summary>
    Trace = 5,
}

/// <summary>The log of every database in the process. It starts turned off.</summary>
public static class SlateDbLog
{
    private static readonly object Changing = new();
    private static Action<SlateDbLogLevel, string, string>? current;

    /// <summary>Sends each record's level, module and message to <paramref name="handler"/>, or with null to nobody.</summary>
    /// <remarks>
    /// The handler runs on the databases' own threads, on several at once. It should be quick, and must not use this
    /// package. What it throws is dropped.
    /// </remarks>
    public static unsafe void SetHandler(SlateDbLogLevel maxLevel, Action<SlateDbLogLevel, string, string>? handler)
    {
        Native.Load();
        lock (Changing)
        {
            nint error;
            var status = Native.slatedb_set_log_callback(maxLevel, handler is null ? null : &Log, 0, &error);
            Errors.Check(status, error);
            Volatile.Write(ref current, handler);
        }
    }

    [UnmanagedCallersOnly]
    private static void Log(nint context, SlateDbLogLevel level, Slice module, Slice message)
    {
        try
        {
            Volatile.Read(ref current)?.Invoke(level, module.ToString(), message.ToString());
        }
        catch (Exception)
        {
            // Nothing may unwind into Rust, and a log has nowhere to report its own failure.
        }
    }
}
