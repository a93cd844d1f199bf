"""Follows a page of the manual as its reader would. CONTRIBUTING.md says what becomes of each kind of block."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from shell import STOCK_EXTENSIONS, Shell, SqlError, quoted, s3_secret, setup

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
FILE_NAME = re.compile(r"(?:--|//|/\*|#) ([\w/]+\.\w+)(?: \*/)?\n")
PROMISE = re.compile(r"-- (Prints|Fails): (.*)")
RUN_ELSEWHERE = {"cpp", "rust", "python", "sh", "text", "yaml", ""}
# The page must load ours itself, so the harness is given one of DuckDB's own in its place.
NOT_OURS = STOCK_EXTENSIONS / "httpfs.duckdb_extension"
# A DuckDB that has its own extensions installed, and tools that ask no server for anything.
PRELUDE = """
duckdb() { "$DUCKDB_CLI" -init /dev/null -cmd "$SETUP" "$@"; }
dotnet() { if [[ $1 == new ]]; then command dotnet "$@" --no-update-check; else command dotnet "$@"; fi; }
cc() { command cc -Wall -Wextra -Werror "$@"; }
export NuGetAudit=false UseSharedCompilation=false MSBUILDDISABLENODEREUSE=1
"""
NO_FEEDS = "<configuration><packageSources><clear /></packageSources></configuration>"
MARK = "\x1e"


def pattern(shown: str) -> str:
    """What varies between runs is left open: sizes, times, versions, counts, and whatever `…` stands for."""
    if shown.strip().isdigit():
        return shown.strip()
    pieces = re.split(r"…|[\d.]+ (?:KiB|MiB|B)\b|\d+(?:\.\d+)?|(?<=object)s", " ".join(shown.split()))
    return ".*".join(map(re.escape, pieces))


class Reader:
    """Has one shell and one DuckDB, in a new folder where `links` lead to the checkout's files."""

    def __init__(self, folder: Path, links: Mapping[str, Path], bucket: str) -> None:
        self.folder, self.bucket = folder, bucket
        store = {name: value for name, value in os.environ.items() if name.startswith("AWS_")}
        self.duckdb = Shell(folder, store, NOT_OURS)
        self.duckdb(s3_secret())
        for name, target in links.items():
            (folder / name).symlink_to(target)
        (folder / "nuget.config").write_text(NO_FEEDS)
        own = {"HOME": str(folder), "PATH": f"{folder}/dist/bin:{os.environ['PATH']}", "TZ": "UTC"}
        self.bash = subprocess.Popen(
            ["bash"],
            cwd=folder,
            env=os.environ | own | {"SETUP": setup(folder, NOT_OURS)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.type(PRELUDE + "true")

    def close(self) -> None:
        self.bash.communicate(timeout=60)
        self.duckdb.quit()

    def follow(self, page: str) -> None:
        unused = set()
        for language, code in BLOCK.findall(self.on_our_store(page)):
            if name := FILE_NAME.match(code):
                (self.folder / name[1]).write_text(code)
                unused.add(name[1].partition("/")[0])
            elif language == "console":
                self.session(code)
                unused -= set(code.split())
            elif language == "sql":
                self.sql(code)
            elif language == "toml":
                (self.folder / "settings.toml").write_text(code)
                self.session(f"$ slatebridge doctor --settings settings.toml {self.bucket}/settings\n")
            else:
                assert language in RUN_ELSEWHERE, f"nothing runs this {language}:\n{code}"
        assert not unused, f"no command uses {unused}"

    def on_our_store(self, page: str) -> str:
        endpoint = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
        key, secret = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
        region = f"REGION {quoted(os.environ['AWS_REGION'])}, ENDPOINT '{endpoint}', URL_STYLE 'path', USE_SSL false"
        for shown, ours in {
            "s3://bucket": self.bucket,
            "127.0.0.1:9000": endpoint,
            "REGION 'eu-west-1'": region,
            "KEY_ID '…', SECRET '…'": f"KEY_ID '{key}', SECRET '{secret}'",
            'access_key_id = "…"': f'access_key_id = "{key}"',
            'secret_access_key = "…"': f'secret_access_key = "{secret}"',
        }.items():
            page = page.replace(shown, ours)
        for statement in re.findall(r"CREATE SECRET \(.*", page):
            assert endpoint in statement, f"this would lead to another store: {statement}"
        return re.sub(r"INSTALL \w+;", "", page)

    def sql(self, code: str) -> None:
        for line in code.splitlines():
            statement = line.partition("--")[0]
            match PROMISE.findall(line):
                case [("Fails", message)]:
                    assert message in (error := self.duckdb.error(statement)), f"{line} gave {error}"
                case [("Prints", shown)]:
                    rows = [" ".join(map(as_sql, row)) for row in self.duckdb(statement)]
                    assert rows == [shown], f"{line} gave {rows}"
                case _:
                    try:
                        self.duckdb(statement)
                    except SqlError as printed:
                        # The harness takes any text for an error, also DuckDB's warning when logging is enabled.
                        assert "WARNING" in str(printed) and "Error" not in str(printed), f"{line} gave {printed}"

    def session(self, code: str) -> None:
        steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.M)
        assert steps, f"there is no command in:\n{code}"
        for (command, shown), then in zip(steps, [*steps[1:], ("", "")], strict=True):
            printed, status = self.type(command)
            assert (status != 0) == (then[0] == "echo $?"), f"{command} gave {status}:\n{printed}"
            lines = (" ".join(line.split()) for line in printed.splitlines())
            for wanted in shown.splitlines():
                assert any(re.fullmatch(pattern(wanted), line) for line in lines), (
                    f"{command} lacks {wanted!r}:\n{printed}"
                )

    def type(self, command: str) -> tuple[str, int]:
        """What a command printed, and its status, which is handed on for an `echo $?`."""
        assert self.bash.stdin and self.bash.stdout
        self.bash.stdin.write(f'{{ {command}\n}} </dev/null; status=$?; echo "{MARK}$status"; (exit $status)\n')
        self.bash.stdin.flush()
        printed = ""
        while MARK not in printed:
            assert (line := self.bash.stdout.readline()), f"{command} ended the shell:\n{printed}"
            printed += line
        printed, _, status = printed.partition(MARK)
        return printed, int(status)


def as_sql(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
