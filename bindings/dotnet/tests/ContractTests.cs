using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;
using Slatebridge.Interop;
using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

internal static class ContractTests
{
    public static void Structs_and_constants_have_the_published_layout()
    {
        var ours = new List<string> { $"SLATEDB_CAPI_VERSION {Native.Version}" };
        Constants<Status>("SLATEDB");
        Constants<ErrorKind>("SLATEDB_KIND");
        Constants<ChangeKind>("SLATEDB_CHANGE");
        Constants<StatisticKind>("SLATEDB_STATISTIC");
        Add<Bool8>("slatedb_bool_t", fields: false);
        Add<Slice>("slatedb_slice_t");
        Add<NativeValue>("slatedb_value_t");
        Add<NativeRow>("slatedb_row_t");
        Add<NativeRows>("slatedb_rows_t");
        Add<CheckpointId>("slatedb_checkpoint_id_t");
        Add<NativeCheckpoint>("slatedb_checkpoint_t");
        Add<NativeCheckpoints>("slatedb_checkpoints_t");
        Add<Completion>("slatedb_completion_t");
        Add<NativeValues>("slatedb_values_t");
        Add<NativeEstimate>("slatedb_estimate_t");
        Add<NativeChange>("slatedb_change_t");
        Add<NativeChanges>("slatedb_changes_t");
        Add<NativeStatistic>("slatedb_statistic_t");
        Add<NativeStatistics>("slatedb_statistics_t");
        // Only blocking calls take a slatedb_wait_t.
        var published = Lines("layout.txt").Where(line => !line.StartsWith("slatedb_wait_t", StringComparison.Ordinal));
        Same(ours.Order(), [.. published.Order()]);
        Equal(Unsafe.SizeOf<Utf8>(), nint.Size);

        void Constants<T>(string prefix)
            where T : struct, Enum =>
            ours.AddRange(Enum.GetValues<T>().Select(each => $"{prefix}_{Snake($"{each}").ToUpperInvariant()} {each:D}"));

        void Add<T>(string name, bool fields = true)
            where T : unmanaged
        {
            ours.Add($"{name} {Unsafe.SizeOf<T>()}");
            ours.AddRange(typeof(T).GetFields().Where(_ => fields)
                .Select(field => $"{name}.{Snake(field.Name)} {Marshal.OffsetOf<T>(field.Name)}"));
        }
    }

    public static void The_library_has_every_function_that_is_imported()
    {
        var library = NativeLibrary.Load("slatedb_capi", typeof(SlateDb).Assembly, null);
        var imported = typeof(Native).GetMethods().Where(method => method.IsDefined(typeof(LibraryImportAttribute))).ToList();
        That(imported.Count > 0);
        Same(imported.Select(method => method.Name).Where(name => !NativeLibrary.TryGetExport(library, name, out _)));
    }

    public static void The_public_api_is_its_baseline()
    {
        var api = typeof(SlateDb).Assembly.GetExportedTypes().SelectMany(Describe).Order(StringComparer.Ordinal).ToList();
        var (broken, added) = (Lines("public-api.txt").Except(api).ToList(), api.Except(Lines("public-api.txt")).ToList());
        That(broken.Count == 0, $"released members are kept:\n{string.Join('\n', broken)}\n");
        That(added.Count == 0, $"public-api.txt lists the new members:\n{string.Join('\n', added)}\n");
    }

    private static IEnumerable<string> Describe(Type type)
    {
        var bases = type.GetInterfaces().Where(_ => !type.IsEnum && type.BaseType!.GetInterfaces().Length == 0).Prepend(type.BaseType!);
        var members = type.GetMembers(BindingFlags.Public | BindingFlags.Instance | BindingFlags.Static | BindingFlags.DeclaredOnly)
            .Where(member => type.BaseType != typeof(MulticastDelegate) || member.Name == "Invoke")
            .Select(member => member switch
            {
                FieldInfo { IsLiteral: true } field => $"{field.Name} = {field.GetRawConstantValue()}",
                MethodBase method => $"{(method.IsStatic ? "static " : "")}{method.Name}("
                    + string.Join(", ", method.GetParameters().Select(each => $"{each.ParameterType} {each.Name}{(each.IsOptional ? "?" : "")}"))
                    + $") {(method as MethodInfo)?.ReturnType}",
                _ => null,
            });
        return bases.Select(each => $"is {each}").Concat(members.OfType<string>())
            .Select(line => Regex.Replace($"{type}: {line}", @"(\w+\.)+(?=\w)|`\d", "").TrimEnd());
    }

    private static string Snake(string name) => Regex.Replace(name, "(?<=.)[A-Z]", "_$0").ToLowerInvariant();

    private static string[] Lines(string resource) =>
        new StreamReader(typeof(Runner).Assembly.GetManifestResourceStream(resource)!).ReadToEnd()
            .Split('\n', StringSplitOptions.RemoveEmptyEntries);
}
