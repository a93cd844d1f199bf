"""The generated pages lack nothing that the baselines list, and each kind of mistake in a page is caught."""

import re

import pytest
from generate import ROOT, stale
from references import GENERATED, PACKAGED, Checkout

SOUND = """# Guide
## The `first` step
[Back](../README.md), [up](#the-first-step), `src/*.cpp`, and `just test up` or `just fuzz 60 tables`.
```cpp
if (ready) {
  go();
```
"""


def generated(name):
    return (ROOT / GENERATED / name).read_text()


def baseline(name):
    return (ROOT / name).read_text()


def problems(root, changed):
    files = {
        "README.md": "[Guide](docs/guide.md)",
        "docs/guide.md": SOUND,
        "src/main.cpp": "// See docs/guide.md.\n  if (ready) {\n    go();\n  }\n",
    } | changed
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return list(Checkout(root, files, {"test": False, "up": False, "fuzz": True}).problems())


def test_a_sound_manual_passes(tmp_path):
    assert problems(tmp_path, {}) == []


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("docs/guide.md", "[It](gone.md)", "there is no gone.md"),
        ("docs/guide.md", "[It](../README.md#gone)", "there is no heading ../README.md#gone"),
        ("docs/guide.md", "[It](#gone)\n```sh\n# gone\n```\n", "there is no heading #gone"),
        ("docs/guide.md", "`just test gone`", "there is no recipe gone"),
        ("docs/guide.md", "    ./justw gone   # a comment", "there is no recipe gone"),
        ("docs/guide.md", "`src/gone.cpp`", "there is no src/gone.cpp"),
        ("docs/guide.md", "```cpp\nstop();\n```\n", "no source file has the excerpt that starts 'stop();'"),
        ("docs/other.md", "", "README.md does not list it"),
        ("src/other.cpp", "// See docs/gone.md.", "there is no docs/gone.md"),
        (PACKAGED, "[It](../../../README.md)", "the link to ../../../README.md works only in the checkout"),
    ],
)
def test_a_mistake_is_named(tmp_path, name, text, problem):
    assert problems(tmp_path, {name: text}) == [f"{name}: {problem}"]


def test_a_page_that_differs_or_is_missing_is_stale(tmp_path):
    for name in "same.md", "old.md":
        (tmp_path / name).write_text("then")
    found = stale({tmp_path / "same.md": "then", tmp_path / "old.md": "now", tmp_path / "new.md": "now"})
    assert [each.split()[0] for each in found] == [f"{GENERATED}old.md", f"{GENERATED}new.md"]


def test_every_c_function_has_a_heading():
    functions = set(re.findall(r"(slatedb_\w+)\(", baseline("crates/slatedb-capi/tests/prototypes.txt")))
    assert "slatedb_open" in functions
    assert functions - set(re.findall(r"^### `(\w+)`", generated("c.md"), re.M)) == set()


def test_every_dotnet_member_stands_under_its_type():
    sections = dict(re.findall(r"^## `(\w+)`\n(.*?)(?=^## |\Z)", generated("dotnet.md"), re.M | re.S))
    pattern = r"^(\w+)\S*: (?:static )?(?:get_|set_|add_|remove_)?([A-Z]\w*)"
    members = set(re.findall(pattern, baseline("bindings/dotnet/public-api.txt"), re.M))
    by_the_compiler = {"BeginInvoke", "Deconstruct", "EndInvoke", "Equals", "GetHashCode", "Invoke", "ToString"}
    assert sections.keys() >= {owner for owner, _ in members} > {"SlateDb"}
    assert [each for each in members if f"`{each[1]}" not in sections[each[0]] and each[1] not in by_the_compiler] == []


def test_every_released_rust_function_stands_under_its_type():
    sections = dict(re.findall(r"^### `(\S+)`\n(.*?)(?=^##|\Z)", generated("rust.md"), re.M | re.S))
    methods = re.findall(
        r"^(slatebridge(?:_tables)?::[A-Z]\w*)::(\w+): (?:async )?fn", baseline("ci/api/released.txt"), re.M
    )
    assert ("slatebridge::Database", "open") in methods
    assert [(owner, name) for owner, name in methods if not re.search(rf"fn {name}\b", sections[owner])] == []
