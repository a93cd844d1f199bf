"""The model and the recorder themselves, on work whose states can be listed by hand."""

import os
from random import Random

import pytest
from cuts import cuts_of
from disk import Disk, Operation
from record import Recording


def trees_at_the_end(*operations, start=None):
    disk = Disk(start or {}, {"": 1})
    cuts = cuts_of(disk, [*operations, Operation("acknowledge", "end", offset=1)], Random(1))
    return {frozenset(cut.tree.items()) for cut in cuts.distinct.values() if cut.acknowledged}


def trees(*listed):
    return {frozenset(tree.items()) for tree in listed}


CREATE = [Operation("create", "f", inode=2), Operation("write", "f", inode=2, data=b"abcd")]
SYNC_FILE, SYNC_ROOT = Operation("sync", "f", inode=2), Operation("sync", "", inode=1)


def test_a_name_and_its_data_each_need_their_own_sync():
    harmed = [{"f": content} for content in (b"", b"ab", bytes(4), b"abcd")]
    assert trees_at_the_end(*CREATE) == trees({}, *harmed)
    assert trees_at_the_end(*CREATE, SYNC_ROOT) == trees(*harmed)
    assert trees_at_the_end(*CREATE, SYNC_FILE) == trees({}, {"f": b"abcd"})
    assert trees_at_the_end(*CREATE, SYNC_FILE, SYNC_ROOT) == trees({"f": b"abcd"})


def test_a_synced_folder_is_lost_with_its_name():
    made = [Operation("mkdir", "d", inode=2), Operation("create", "d/f", inode=3), Operation("sync", "d", inode=2)]
    assert trees_at_the_end(*made) == trees({}, {"d": None, "d/f": b""})


def test_a_rename_is_whole_and_changes_land_in_any_order():
    start = {"a": b"new", "b": b"old", "c": b""}
    found = trees_at_the_end(Operation("rename", "a", "b"), Operation("unlink", "c"), start=start)
    assert found == trees(start, {"a": b"new", "b": b"old"}, {"b": b"new", "c": b""}, {"b": b"new"})


def write_unseen(path):
    file = os.open(path, os.O_CREAT | os.O_WRONLY)
    os.write(file, b"seen")
    os.writev(file, [b"unseen"])


def test_a_write_that_the_recorder_misses_fails_the_job(recorder, tmp_path):
    (root := tmp_path.resolve() / "disk").mkdir()
    recording = Recording(recorder, root)
    recording.run(write_unseen, str(root / "f"))
    with pytest.raises(AssertionError, match=r"misses what happened to \['f'\]"):
        recording.operations()
