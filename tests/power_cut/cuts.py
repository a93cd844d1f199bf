"""The states that a power cut can leave, at each point of a record."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from random import Random

from disk import Disk, Doubt, File, Operation, Tree, fates_of, is_staged

#: A point with no more combinations of fates than this gives them all. Another gives the extremes, and this many.
FEW = 16


@dataclass
class Cut:
    tree: Tree
    #: How many commits of each writer were acknowledged, at the last point that can leave this tree.
    acknowledged: dict[str, int]
    story: str
    #: An extreme at an acknowledgement or at the end, where a sync that is missing shows.
    is_telling: bool


@dataclass
class Cuts:
    """Trees that differ only in staged files count as one, which has a random choice of those."""

    distinct: dict[int, Cut] = field(default_factory=dict)
    #: The points that had too many combinations to list.
    sampled_points: int = 0

    def choose(self, most: int, chance: Random) -> list[Cut]:
        """Every telling one, and up to `most` of the others, in the order of the record."""
        others = [key for key, cut in self.distinct.items() if not cut.is_telling]
        chosen = set(chance.sample(others, min(most, len(others))))
        return [cut for key, cut in self.distinct.items() if cut.is_telling or key in chosen]


def extremes(doubts: Sequence[Doubt]) -> list[tuple[str, ...]]:
    """All lost, all kept, the names without the data, and all but the oldest."""
    names_alone = tuple("lost" if isinstance(doubt, File) else "kept" for doubt in doubts)
    overtaken = tuple("kept" if age else "lost" for age in range(len(doubts)))
    return [("lost",) * len(doubts), ("kept",) * len(doubts), names_alone, overtaken]


def combinations(doubts: Sequence[Doubt]) -> int:
    return math.prod(len(fates_of(doubt)) for doubt in doubts)


def mixtures(doubts: Sequence[Doubt], chance: Random) -> Iterator[tuple[str, ...]]:
    if combinations(doubts) <= FEW:
        return product(*map(fates_of, doubts))
    return (tuple(chance.choice(fates_of(doubt)) for doubt in doubts) for _ in range(FEW))


def cuts_of(disk: Disk, operations: Sequence[Operation], chance: Random) -> Cuts:
    cuts = Cuts()
    acknowledged: dict[str, int] = {}
    shown: list[Doubt] | None = None
    for number, operation in enumerate(operations):
        if operation.kind == "acknowledge":
            acknowledged = acknowledged | {operation.path: operation.offset}
        else:
            disk.apply(operation)
        before, shown = shown, list(filter(disk.shows, disk.doubts))
        cuts.sampled_points += combinations(shown) > FEW
        is_promised = operation.kind == "acknowledge" or number == len(operations) - 1
        # Work on a staged file leaves the same trees as the point before.
        if shown == before and not is_promised and is_staged(operation.path):
            continue
        hidden = [doubt for doubt in disk.doubts if not disk.shows(doubt)]
        for choice in dict.fromkeys([*extremes(shown), *mixtures(shown, chance)]):
            fates = dict(zip(shown, choice, strict=True))
            harm = [f"{disk.doubts[doubt]}: {fate}" for doubt, fate in fates.items() if fate != "kept"]
            story = f"a cut after operation {number} ({operation}), with {'; '.join(harm) or 'nothing lost'}"
            tree = disk.tree(fates | {doubt: chance.choice(fates_of(doubt)) for doubt in hidden})
            key = hash(frozenset(entry for entry in tree.items() if not is_staged(entry[0])))
            earlier = cuts.distinct.get(key)
            is_telling = is_promised and choice in extremes(shown) or bool(earlier and earlier.is_telling)
            cuts.distinct[key] = Cut(tree, acknowledged, story, is_telling)
    return cuts
