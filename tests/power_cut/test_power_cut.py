"""SLATEBRIDGE_JOB_SEED picks the states that are sampled, and SLATEBRIDGE_JOB_ROUNDS sizes the work and the sample."""

import os
import re
import shutil
from functools import cache, partial
from itertools import count
from os.path import dirname

import copies
import keys
import pytest
import tables
from cuts import cuts_of
from disk import write_tree
from record import Recording

ROUNDS = int(os.environ.get("SLATEBRIDGE_JOB_ROUNDS", "8"))
COMMITS = max(2, ROUNDS // 4)
SAMPLE = 3 * ROUNDS


def did(operations, kind, pattern):
    """The numbers of such operations, by the name that they leave or else act on."""
    return [n for n, op in enumerate(operations) if op.kind == kind and re.fullmatch(pattern, op.target or op.path)]


def must_have(recording, *steps):
    operations = recording.operations()
    for step in steps:
        assert did(operations, *step.split()), f"the work never came to {step}"


def work_on_keys(recording, folder):
    recording.run(keys.work, folder, COMMITS)
    must_have(recording, "link db/compactions/.*", "unlink db/wal/.*sst", "unlink db/compacted/.*sst")
    return keys.check


def collect_beside_flushes(recording, folder):
    recording.run(keys.race, folder, COMMITS, slow="db/manifest")
    must_have(recording, "unlink db/wal/.*sst")
    return keys.check


def work_on_tables(recording, folder):
    recording.run(tables.work, folder, COMMITS)
    must_have(recording, "rename db/snapshot", "link db/wal/.*", r"rename db/log/\d+")
    return tables.check


def load_tables(recording, folder):
    recording.run(tables.load, folder, 2 + ROUNDS // 40)
    must_have(recording, "unlink db/blobs/[^#]*")
    return tables.check


def back_up(recording, folder):
    source = str(recording.root.with_name("source"))
    recording.run(copies.back_up, source, folder, COMMITS)
    must_have(recording, f"unlink db/{copies.MARKER}")
    return partial(copies.check, "backup", source)


def restore(recording, folder):
    source = str(recording.root.with_name("source"))
    recording.run(copies.restore, source, folder, COMMITS)
    must_have(recording, f"unlink db/{copies.MARKER}")
    return partial(copies.check, "restore", source)


def kill_writers(kind, recording, folder):
    """Each gets one sync further than the last, and dies with names unsynced, which the next one sees."""
    for place in ("new", "existing"):
        survivor = next(n for n in count(1) if recording.run(kind.visit, folder, 1, kill_at=n))
        assert survivor > 1, f"no writer of the {place} database was killed"
    return kind.check


def kill_writers_of_keys(recording, folder):
    return kill_writers(keys, recording, folder)


def kill_writers_of_tables(recording, folder):
    return kill_writers(tables, recording, folder)


WORKLOADS = [
    work_on_keys,
    collect_beside_flushes,
    work_on_tables,
    load_tables,
    back_up,
    restore,
    kill_writers_of_keys,
    kill_writers_of_tables,
]


@pytest.fixture(scope="session")
def recorded(recorder, tmp_path_factory):
    """Runs a workload once, and gives its recording and the check for its states."""

    @cache
    def recorded(workload):
        root = tmp_path_factory.mktemp(workload.__name__).resolve() / "disk"
        root.mkdir()
        recording = Recording(recorder, root)
        return recording, workload(recording, str(root / "db"))

    return recorded


def open_each(cuts, check, folder):
    for cut in cuts:
        write_tree(cut.tree, folder / "opened")
        try:
            check(str(folder / "opened/db"), cut.acknowledged)
        except Exception as error:
            write_tree(cut.tree, folder / "left")
            raise AssertionError(f"{error}\nThis was {cut.story}. {folder / 'left'} has that state.") from error
        shutil.rmtree(folder / "opened")


@pytest.mark.parametrize("workload", WORKLOADS)
def test_a_power_cut_loses_no_acknowledged_commit(workload, recorded, chance, tmp_path, report):
    recording, check = recorded(workload)
    operations = recording.operations()
    cuts = cuts_of(recording.disk(), operations, chance)
    chosen = cuts.choose(SAMPLE, chance)
    assert chosen[-1].acknowledged, "nothing was acknowledged"
    open_each(chosen, check, tmp_path)
    is_all = len(chosen) == len(cuts.distinct) and not cuts.sampled_points
    report(
        operations=len(operations),
        syncs=len(did(operations, "sync", ".*")),
        acknowledgements=len(did(operations, "acknowledge", ".*")),
        found=len(cuts.distinct),
        opened=len(chosen),
        states="all" if is_all else f"{sum(cut.is_extreme for cut in chosen)} extremes and a sample",
    )


def sync_of_the_file(operations, published):
    return max(n for n in did(operations, "sync", re.escape(operations[published].path)) if n < published)


def sync_of_its_folder(operations, published):
    return min(n for n in did(operations, "sync", dirname(operations[published].target)) if n > published)


def sync_of_the_parent(operations, published):
    folder = dirname(operations[published].target)
    (made,) = did(operations, "mkdir", folder)
    return min(n for n in did(operations, "sync", dirname(folder)) if n > made)


@pytest.mark.parametrize(
    ("workload", "pattern", "planted"),
    [
        (work_on_keys, r"db/wal/\d+.sst", sync_of_the_file),
        (work_on_keys, r"db/wal/\d+.sst", sync_of_its_folder),
        (work_on_keys, r"db/wal/\d+.sst", sync_of_the_parent),
        (work_on_tables, r"db/log/\d+", sync_of_the_file),
        (work_on_tables, r"db/log/\d+", sync_of_its_folder),
    ],
    ids=lambda value: getattr(value, "__name__", "commit"),
)
def test_control_one_fsync_less_is_caught(workload, pattern, planted, recorded, chance, tmp_path, report):
    """A program cannot tell what an fsync did, so its record without one is that of a program without it."""
    recording, check = recorded(workload)
    operations = recording.operations()
    second_commit = did(operations, "acknowledge", ".*")[1]
    published = max(n for n in did(operations, "link", pattern) if n < second_commit)
    removed = operations.pop(planted(operations, published))
    chosen = cuts_of(recording.disk(), operations, chance).choose(SAMPLE, chance)
    with pytest.raises(AssertionError, match="acknowledged commits are lost|is damaged") as caught:
        open_each(chosen, check, tmp_path)
    assert dirname(pattern) in str(caught.value).partition(", with ")[2], "it failed for another reason"
    report(removed=f"'{removed}'")
