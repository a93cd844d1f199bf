using System.Diagnostics.CodeAnalysis;
using System.Reflection;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;
using static Slatebridge.Tests.Check;

namespace Slatebridge.Tests;

/// <summary>The SDK's own analyzer is a package from a server, so these look for the annotations that it warns of.</summary>
internal static class TrimmingTests
{
    private static readonly Type[] Warnings =
    [
        typeof(RequiresUnreferencedCodeAttribute), typeof(RequiresDynamicCodeAttribute),
        typeof(RequiresAssemblyFilesAttribute), typeof(DynamicallyAccessedMembersAttribute),
    ];

    public static void The_package_claims_to_be_trimmable_and_calls_nothing_that_is_not()
    {
        var package = typeof(SlateDb).Assembly;
        var claims = package.GetCustomAttributes<AssemblyMetadataAttribute>().Select(each => $"{each.Key}={each.Value}");
        Same(claims.Order(), "IsAotCompatible=True", "IsTrimmable=True");
        Same(Untrimmable(package));
    }

    public static void Control_the_reflection_of_these_tests_is_found()
    {
        var found = Untrimmable(typeof(Runner).Assembly);
        That(found.Contains("Assembly.GetTypes") && found.Contains("Type.GetMethods"), string.Join(' ', found));
    }

    private static List<string> Untrimmable(Assembly assembly)
    {
        using var file = new PEReader(File.OpenRead(assembly.Location));
        return [.. file.GetMetadataReader().MemberReferences
            .Select(handle => Resolve(assembly.ManifestModule, MetadataTokens.GetToken(handle)))
            .OfType<MethodBase>()
            .Where(method => Annotated(method).Any(each => Warnings.Any(warning => each.IsDefined(warning, inherit: false))))
            .Select(method => $"{method.DeclaringType!.Name}.{method.Name}")];
    }

    /// <summary>A member of a generic type needs some arguments that meet its constraints.</summary>
    private static MemberInfo? Resolve(Module module, int token)
    {
        Type[] values = [.. Enumerable.Repeat(typeof(DayOfWeek), 8)], references = [.. Enumerable.Repeat(typeof(Exception), 8)];
        try
        {
            return module.ResolveMember(token, values, values);
        }
        catch (Exception unfit) when (unfit is ArgumentException or TypeLoadException)
        {
            return module.ResolveMember(token, references, references);
        }
    }

    private static ICustomAttributeProvider[] Annotated(MethodBase method) =>
        [method, method.DeclaringType!, .. method.GetParameters(), .. method.IsGenericMethod ? method.GetGenericArguments() : []];
}
