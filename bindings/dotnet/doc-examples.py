#!/usr/bin/env python3
"""doc-examples.py SOURCES FOLDER makes a program of the examples in the XML documentation.

Each example gets a `url` and a new `db` there. expected.txt gets what their `// Prints:` comments promise."""

import html
import re
import sys
from pathlib import Path

PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <Import Project="{settings}" />
  <PropertyGroup><OutputType>Exe</OutputType></PropertyGroup>
  <ItemGroup><PackageReference Include="Slatebridge" Version="*" /></ItemGroup>
</Project>
"""
NAMESPACES = ["System.Buffers.Binary", "System.Diagnostics.Metrics", "System.Text", "Slatebridge"]


def main(sources: Path, folder: Path) -> None:
    text = "".join(path.read_text() for path in sorted(sources.glob("*.cs")))
    examples = [html.unescape(code.replace("///", "")) for code in re.findall(r"<code>(.*?)</code>", text, re.DOTALL)]
    if not examples:
        sys.exit(f"there are no examples in {sources}")
    program = [f"using {name};" for name in NAMESPACES]
    for number, code in enumerate(examples):
        program += ["{", f'var url = args[0] + "/{number}";', "await using var db = await SlateDb.OpenAsync(url);"]
        program += [code, "}"]
    folder.mkdir(parents=True)
    (folder / "documented.csproj").write_text(
        PROJECT.format(settings=sources.resolve().parent / "Directory.Build.props")
    )
    (folder / "Program.cs").write_text("\n".join(program))
    (folder / "expected.txt").write_text("".join(re.findall(r"// Prints: (.*\n)", "".join(examples))))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
