"""SLATEBRIDGE_JOB_SEED picks the states that are sampled, and SLATEBRIDGE_JOB_ROUNDS sizes the work and the sample."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import count
from os.path import dirname

import command
import copies
import keys
import pytest
import tables
from cuts import cuts_of
from disk import write_tree
from record import Recording

ROUNDS = int(os.environ.get("SLATEBRIDGE_JOB_ROUNDS", "8"))
COMMITS = max(2, ROUNDS // 4)
SAMPLE = ROUNDS**2
# A state may hold the turn of a process that died with it, which takes seconds to lapse.
OPEN_AT_ONCE = 12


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


def back_up(recording, folder):
    """A first backup, and one over it after the source was folded."""
    source = str(recording.root.with_name("source"))
    tables.visit(source, COMMITS)
    recording.run(copies.copy, "backup", source, folder)
    tables.visit(source, COMMITS)
    command.run("compact", source)
    tables.visit(source, 1)
    recording.run(copies.copy, "backup", source, folder)
    must_have(recording, f"unlink db/{copies.MARKER}")
    return partial(copies.check, "backup", source)


def restore(recording, folder):
    source = str(recording.root.with_name("source"))
    tables.visit(source, COMMITS)
    recording.run(copies.copy, "restore", source, folder)
    recording.run(tables.visit, folder, 1)
    must_have(recording, f"unlink db/{copies.MARKER}")
    return partial(copies.check, "restore", source)


def kill_writers(recording, visit, folder):
    """Each gets one sync further than the last, and dies with names unsynced, which the next one sees."""
    survivor = next(n for n in count(1) if recording.run(visit, folder, 1, kill_at=n))
    assert survivor > 1, "no writer was killed"


def kill_writers_of_keys(recording, folder):
    """While they create the database, and then once it exists."""
    kill_writers(recording, keys.visit, folder)
    kill_writers(recording, keys.visit, folder)
    return keys.check


def kill_writers_of_tables(recording, folder):
    recording.run(tables.visit, folder, 1)
    kill_writers(recording, tables.visit, folder)
    return tables.check


def second_lap(recording, folder):
    tables.fill_the_ring(folder)
    recording.start_over()
    recording.run(tables.visit, folder, COMMITS)
    must_have(recording, r"rename db/log/\d+")
    return tables.check


WORKLOADS = [work_on_keys, collect_beside_flushes, kill_writers_of_keys]
WORKLOADS += [work_on_tables, kill_writers_of_tables, back_up, restore]
# Its 4,096 commits take too long for a short run, in which only a sweep replaces cells.
LONG_WORKLOADS = [second_lap] if ROUNDS >= 20 else []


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


def open_each(cuts, check, folder, at_once=OPEN_AT_ONCE):
    """Raises the failure of the earliest state that has one."""

    def open_one(number, cut):
        opened, left = folder / f"opened-{number}", folder / f"left-{number}"
        write_tree(cut.tree, opened)
        try:
            check(str(opened / "db"), cut.acknowledged)
        except Exception as error:
            write_tree(cut.tree, left)
            raise AssertionError(f"{error}\nThis was {cut.story}. {left} has that state.") from error
        shutil.rmtree(opened)

    with ThreadPoolExecutor(at_once) as threads:
        list(threads.map(open_one, count(), cuts))


@pytest.mark.parametrize("workload", WORKLOADS + LONG_WORKLOADS)
def test_a_power_cut_loses_no_acknowledged_commit(workload, recorded, chance, tmp_path, report):
    recording, check = recorded(workload)
    operations = recording.operations()
    cuts = cuts_of(recording.disk(), operations, chance)
    chosen = cuts.choose(SAMPLE, chance)
    assert any(cut.acknowledged for cut in chosen), "nothing was acknowledged"
    open_each(chosen, check, tmp_path)
    extremes = sum(cut.is_telling for cut in chosen)
    report(
        operations=len(operations),
        syncs=len(did(operations, "sync", ".*")),
        acknowledgements=len(did(operations, "acknowledge", ".*")),
        sampled_points=cuts.sampled_points,
        states=len(cuts.distinct),
        opened=len(chosen),
        chosen="all" if len(chosen) == len(cuts.distinct) else f"{extremes} extremes and a sample",
    )


def sync_of_the_file(operations, published):
    return max(n for n in did(operations, "sync", re.escape(operations[published].path)) if n < published)


def sync_of_its_folder(operations, published):
    return min(n for n in did(operations, "sync", dirname(operations[published].target)) if n > published)


def sync_of_the_parent(operations, published):
    folder = dirname(operations[published].target)
    (made,) = did(operations, "mkdir", folder)
    return min(n for n in did(operations, "sync", dirname(folder)) if n > made)


PLANTS = [(work_on_keys, "db/wal", sync_of_the_parent)] + [
    (workload, folder, planted)
    for workload, folder in [(work_on_keys, "db/wal"), *((w, "db/log") for w in [work_on_tables, *LONG_WORKLOADS])]
    for planted in (sync_of_the_file, sync_of_its_folder)
]


@pytest.mark.parametrize(("workload", "folder", "planted"), PLANTS, ids=lambda x: getattr(x, "__name__", "commit"))
def test_control_one_fsync_less_is_caught(workload, folder, planted, recorded, chance, tmp_path, report):
    """A program cannot tell what an fsync did, so its record without one is that of a program without it."""
    recording, check = recorded(workload)
    operations = recording.operations()
    second_commit = did(operations, "acknowledge", ".*")[1]
    published = max(n for n, op in enumerate(operations[:second_commit]) if dirname(op.target) == folder)
    removed = operations.pop(planted(operations, published))
    chosen = cuts_of(recording.disk(), operations, chance).choose(SAMPLE, chance)
    with pytest.raises(AssertionError, match="acknowledged commits are lost|is damaged") as caught:
        open_each([cut for cut in chosen if cut.acknowledged], check, tmp_path, at_once=1)
    assert folder in str(caught.value).partition(", with ")[2], "it failed for another reason"
    report(removed=f"'{removed}'")
