"""Backups and restores of tables through the command: work to record, and the check of what a cut left."""

from pathlib import Path

import command
import tables
from record import acknowledge

#: While it is there, the copy is unfinished and refuses every open.
MARKER = "manifest/18446744073709551615.manifest"


def copy(verb: str, source: str, folder: str) -> None:
    with tables.attached(source, "READ_ONLY") as db:
        held = tables.read(db)
    command.run(verb, source, folder)
    for writer, commits in held.items():
        acknowledge(writer, commits)


def check(verb: str, source: str, folder: str, acknowledged: dict[str, int]) -> None:
    """What was acknowledged must be there without the source. Before that, the command must work when repeated."""
    if not acknowledged:
        done = command.run(verb, source, folder, status=None)
        assert not done.returncode or verb == "restore" and "--replace" in done.stderr, done.stderr
        with tables.attached(source, "READ_ONLY") as original:
            acknowledged = tables.read(original)
    elif Path(folder, MARKER).exists():
        command.run("repair", "--apply", folder)
    tables.check(folder, acknowledged)
