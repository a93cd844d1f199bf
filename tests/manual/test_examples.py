"""The examples of every page, against the checked build and MinIO."""

import os
from contextlib import closing
from pathlib import Path

import pytest
from command import COMMAND
from reader import BLOCK, RUN_ELSEWHERE, Reader
from shell import EXTENSION

ROOT = Path(__file__).parents[2]
# The examples of the API pages are run where they are written: as doctests, and by the .NET tests.
WRITTEN = [page for page in sorted(ROOT.glob("docs/*/*.md")) if page.parent.name != "api"]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "bindings/dotnet/src/README.md", *WRITTEN]
WITH_EXAMPLES = [page for page in PAGES if {kind for kind, _ in BLOCK.findall(page.read_text())} - RUN_ELSEWHERE]


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """The build under test, laid out as `just dist` does."""
    folder = tmp_path_factory.mktemp("dist")
    library = Path(os.environ["SLATEDB_LIBRARY"])
    for name, target in {
        "bin/slatebridge": Path(COMMAND),
        "dotnet": library.parents[1] / "dotnet",
        "duckdb": Path(EXTENSION).parent,
        "include": ROOT / "crates/slatedb-capi/include",
        "lib/libslatedb_capi.so": library,
        "lib/libslatedb_capi.so.1": library,
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).symlink_to(target)
    return folder


@pytest.fixture
def reader(tmp_path, dist, bucket):
    links = {"dist": dist, "examples": ROOT / "examples", "fixtures": ROOT / "fixtures"}
    with closing(Reader(tmp_path / "checkout", links, bucket)) as reader:
        yield reader


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_works_as_written(reader, page):
    reader.follow(page.read_text())


@pytest.mark.parametrize(
    ("language", "code", "complaint"),
    [
        ("console", "$ echo this\nthat", "lacks 'that'"),
        ("console", "$ false", "false gave 1"),
        ("console", "$ true\n$ echo $?\n0", "true gave 0"),
        ("sql", "SELECT 1;  -- Prints: 2", r"gave \['1'\]"),
        ("sql", "SELECT 1;  -- Fails: Error", "not an error"),
        ("sql", "ATTACH 'slatedb:unloaded';", "Extension .*slatedb.* not found"),
        ("sql", "CREATE SECRET (TYPE s3);", "another store"),
        ("toml", "misspelt = 1", "unknown setting"),
        ("c", "int x;", "nothing runs this c"),
        ("c", "/* unused.c */", "no command uses"),
    ],
)
def test_a_wrong_example_is_caught(reader, language, code, complaint):
    with pytest.raises(AssertionError, match=complaint):
        reader.follow(f"```{language}\n{code}\n```\n")
