using System.Diagnostics;
using System.Reflection;
using System.Xml.Linq;
using Slatebridge.Interop;

namespace Slatebridge.Tests;

/// <summary>Runs each public method of each class named *Tests, giving it a URL of its own.</summary>
internal static class Runner
{
    private static async Task<int> Main(string[] arguments)
    {
        switch (arguments)
        {
            case ["--write-until-killed", var url]:
                await SpikeTests.WriteUntilKilled(url);
                return 1;
            case ["--take-over", var url]:
                await SpikeTests.TakeOver(url);
                return 0;
            case [var url, var report]:
                return await RunAll(url, report);
            default:
                Console.Error.WriteLine("usage: Slatebridge.Tests URL JUNIT-FILE");
                return 2;
        }
    }

    private static async Task<int> RunAll(string url, string report)
    {
        var only = Environment.GetEnvironmentVariable("SLATEBRIDGE_JOB_ONLY") ?? "";
        var tests = typeof(Runner).Assembly.GetTypes()
            .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
            .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
            .Where(test => test.Name.Contains(only, StringComparison.Ordinal));
        var cases = new List<XElement>();
        foreach (var test in tests)
        {
            var clock = Stopwatch.StartNew();
            var failure = await Run(test, $"{url}/{cases.Count}");
            Console.WriteLine($"{(failure is null ? "ok" : "FAILED")}: {test.Name} ({clock.Elapsed.TotalSeconds:F1} s) {failure}");
            cases.Add(new XElement(
                "testcase",
                new XAttribute("classname", test.DeclaringType!.Name),
                new XAttribute("name", test.Name),
                new XAttribute("time", clock.Elapsed.TotalSeconds),
                failure is null ? null : new XElement("failure", failure.ToString())));
        }
        var failures = cases.Count(each => each.HasElements);
        new XElement("testsuite", new XAttribute("name", "dotnet"), new XAttribute("tests", cases.Count), new XAttribute("failures", failures), cases)
            .Save(report);
        Console.WriteLine($"{cases.Count - failures} passed, {failures} failed");
        return failures == 0 && cases.Count > 0 ? 0 : 1;
    }

    private static async Task<Exception?> Run(MethodInfo test, string url)
    {
        try
        {
            object[] given = test.GetParameters().Length == 0 ? [] : [url];
            await Task.Run(() => test.Invoke(null, given) as Task ?? Task.CompletedTask).WaitAsync(TimeSpan.FromMinutes(5));
            // Without a collection: every test ends what it began.
            await Check.Eventually(() => NativeHandle.Live == 0 && Completions.Live == 0, "no handle is left");
            return null;
        }
        catch (Exception failure)
        {
            Check.Collect();
            return failure;
        }
    }
}
