"""A disk that keeps no more than POSIX promises.

A file's data is safe once that file is synced, and a name once its folder is. Until then a power cut may keep or lose
each change of a name, whatever it does to the others. A rename within one folder is a single change.
"""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

#: The content of each file by its path, and `None` for each folder.
Tree = dict[str, bytes | None]

#: What a cut can do to a doubt. The first fate loses it, and the last keeps it.
NAME_FATES = ("lost", "kept")
DATA_FATES = ("lost", "cut short", "zeroed", "kept")


class Operation(NamedTuple):
    """An entry of a record. That of the kind `acknowledge` has a writer as `path`, and its commits as `offset`."""

    kind: str
    path: str
    target: str = ""
    inode: int = 0
    offset: int = 0
    data: bytes = b""

    def __str__(self) -> str:
        return f"{self.kind} {self.path or '.'} {self.offset if self.kind == 'acknowledge' else self.target}".strip()


@dataclass(eq=False)
class File:
    """It is only ever appended to."""

    content: bytes = b""
    synced: int = 0

    def after(self, fate: str) -> bytes:
        if fate == "kept":
            return self.content
        unsynced = self.content[self.synced :]
        left = {"lost": b"", "cut short": unsynced[: len(unsynced) // 2], "zeroed": bytes(len(unsynced))}
        return self.content[: self.synced] + left[fate]


@dataclass(eq=False)
class Change:
    """What some names of one folder lead to from now on."""

    names: dict[str, "File | Folder | None"]


@dataclass(eq=False)
class Folder:
    synced: dict[str, "File | Folder | None"] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)

    def entries(self, fates: Mapping["Doubt", str]) -> dict[str, "File | Folder"]:
        names = dict(self.synced)
        for change in self.changes:
            if fates.get(change, "kept") == "kept":
                names |= change.names
        return {name: node for name, node in names.items() if node}


Doubt = File | Change


def fates_of(doubt: Doubt) -> Sequence[str]:
    return DATA_FATES if isinstance(doubt, File) else NAME_FATES


def is_staged(name: str) -> bool:
    """Whether it is the name that a file has while it is being written, which no listing shows."""
    return "#" in name and re.search(r"#\d+$", name) is not None


class Disk:
    """It starts with the tree `start`, all of which is safe."""

    def __init__(self, start: Tree, inodes: Mapping[str, int]) -> None:
        self.root = Folder()
        self.by_path: dict[str, File | Folder] = {"": self.root}
        for path, content in sorted(start.items()):
            node = self.by_path[path] = Folder() if content is None else File(content, len(content))
            self.parent(path).synced[os.path.basename(path)] = node
        self.by_inode = {inode: self.by_path[path] for path, inode in inodes.items()}
        #: All that is not synced, with a description of each.
        self.doubts: dict[Doubt, str] = {}
        #: The files that have had a name other than a staged one.
        self.published = {node for path, node in self.by_path.items() if not is_staged(path)}

    def parent(self, path: str) -> Folder:
        folder = self.by_path[os.path.dirname(path)]
        assert isinstance(folder, Folder)
        return folder

    def apply(self, operation: Operation) -> None:
        kind, path, target, inode, offset, data = operation
        if kind in ("create", "mkdir"):
            self.by_inode[inode] = File() if kind == "create" else Folder()
            self.name(operation, {path: self.by_inode[inode]})
        elif kind == "link":
            self.name(operation, {target: self.by_path[path]})
        elif kind == "rename":
            assert isinstance(self.by_path[path], File), f"the model moves no folder: {operation}"
            self.name(operation, {path: None, target: self.by_path[path]})
        elif kind == "unlink":
            self.name(operation, {path: None})
        elif kind == "write":
            file = self.by_inode[inode]
            assert isinstance(file, File) and offset == len(file.content), f"the model only appends: {operation}"
            file.content += data
            self.doubts[file] = f"the data of {path}"
        elif kind == "sync":
            self.sync(self.by_inode[inode])
        else:
            raise AssertionError(f"the model has no {operation}")

    def name(self, cause: Operation, paths: Mapping[str, File | Folder | None]) -> None:
        changes: dict[Folder, Change] = {}
        for path, node in paths.items():
            changes.setdefault(self.parent(path), Change({})).names[os.path.basename(path)] = node
            if node is None:
                del self.by_path[path]
                continue
            self.by_path[path] = node
            if not is_staged(path):
                self.published.add(node)
        for folder, change in changes.items():
            folder.changes.append(change)
            self.doubts[change] = str(cause)

    def sync(self, node: File | Folder) -> None:
        if isinstance(node, File):
            node.synced = len(node.content)
            self.doubts.pop(node, None)
            return
        for change in node.changes:
            node.synced |= change.names
            del self.doubts[change]
        node.changes.clear()

    def shows(self, doubt: Doubt) -> bool:
        """Whether its fate bears on more than staged files."""
        return doubt in self.published if isinstance(doubt, File) else not all(map(is_staged, doubt.names))

    def tree(self, fates: Mapping[Doubt, str]) -> Tree:
        """What a cut leaves. A doubt that has no fate is kept."""

        def walk(folder: Folder, prefix: str) -> Iterator[tuple[str, bytes | None]]:
            for name, node in folder.entries(fates).items():
                if isinstance(node, File):
                    yield prefix + name, node.after(fates.get(node, "kept"))
                else:
                    yield prefix + name, None
                    yield from walk(node, f"{prefix}{name}/")

        return dict(walk(self.root, ""))


def read_tree(root: Path) -> Tree:
    return {str(path.relative_to(root)): None if path.is_dir() else path.read_bytes() for path in root.rglob("*")}


def write_tree(tree: Tree, root: Path) -> None:
    """Its files are dated a minute ago, as after a restart."""
    root.mkdir()
    then = time.time() - 60
    for path, content in sorted(tree.items()):
        if content is None:
            os.mkdir(f"{root}/{path}")
        else:
            with open(f"{root}/{path}", "wb", buffering=0) as file:
                file.write(content)
                os.utime(file.fileno(), (then, then))
