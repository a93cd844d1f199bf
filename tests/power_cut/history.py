"""What a writer's rows are after each of its commits, so that the rows alone tell whether a state is whole."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache

Rows = dict[str, str]

#: Each commit of this writer adds too many rows for a small cache, or for an entry of the log.
BULK = "bulk"
BULK_ROWS = 1000


def noise(*words: object) -> str:
    return hashlib.sha512(repr(words).encode()).hexdigest()


@lru_cache(maxsize=64)
def rows_after(writer: str, commits: int) -> Rows:
    """Each commit adds a row and rewrites two, and every third deletes one that is older."""
    if not commits:
        return {}
    rows = {f"row {n}": noise(writer, n) for n in range(1, commits + 1) if n % 3 != 1 or n + 2 > commits}
    if writer == BULK:
        rows |= {f"load {n}": "".join(noise(n, part) for part in range(12)) for n in range(commits * BULK_ROWS)}
    return rows | {"commits": str(commits), "total": noise(writer, "total", commits)}


def changes(writer: str, commit: int) -> tuple[Rows, list[str]]:
    """The rows that it writes, and the keys that it deletes."""
    old, new = rows_after(writer, commit - 1), rows_after(writer, commit)
    return {key: value for key, value in new.items() if old.get(key) != value}, sorted(old.keys() - new.keys())


def commits_in(found: Mapping[str, Rows]) -> dict[str, int]:
    """How many commits of each writer made these rows."""
    commits = {writer: int(rows.get("commits", 0)) for writer, rows in found.items()}
    for writer, rows in found.items():
        if wrong := rows.items() ^ rows_after(writer, commits[writer]).items():
            raise AssertionError(f"a commit of {writer} is torn, at the key {min(wrong)[0]!r}")
    return commits


def require(acknowledged: Mapping[str, int], found: Mapping[str, int]) -> None:
    for writer, commits in acknowledged.items():
        if found.get(writer, 0) < commits:
            raise AssertionError(f"acknowledged commits are lost: {writer} has {found.get(writer, 0)} of {commits}")
