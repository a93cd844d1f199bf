"""Comparisons, as a table, as JSON and as a chart."""

import json
from dataclasses import asdict, dataclass
from math import log2
from pathlib import Path
from statistics import median
from xml.sax.saxutils import escape

from worker import Side

SPEEDS = {"ms": "ms", "us": "µs", "rate": "/s", "ns": "ns a row", "cpu": "µs of CPU"}
UNITS = SPEEDS | {"MB": "MB", "MiB": "MiB", "trips": "round trips"}


@dataclass(frozen=True)
class Figure:
    name: str
    median: float
    p99: float | None
    samples: int
    requests: float | None
    peak_mib: int

    @classmethod
    def of(cls, side: Side, unit: str) -> "Figure":
        # Of a rate there are few samples, and the tail that matters is that of its operations.
        tail = sorted(side.samples["ms" if unit == "rate" else unit])
        p99 = tail[len(tail) * 99 // 100] if len(tail) >= 100 else None
        return cls(side.name, median(side.samples[unit]), p99, len(side.samples[unit]), side.requests, side.peak_mib)

    def cells(self, unit: str) -> str:
        text = f"{number(self.median)} {UNITS[unit]}"
        if self.p99:
            text += f" (p99 {number(self.p99)}{' ms' * (unit == 'rate')})"
        if self.requests is not None:
            text += f", {number(self.requests)} req"
        return text + (f", {self.peak_mib} MiB" if self.peak_mib else "")


@dataclass(frozen=True)
class Result:
    work: str
    store: str
    unit: str
    ours: Figure
    peer: Figure
    ratio: float
    # The least ratio of a rate, or the greatest of a time.
    target: float | None
    note: str
    # A target that holds whatever the peer does: the greatest figure of our own.
    limit: float | None = None

    @property
    def advantage(self) -> float:
        return self.ratio if self.unit == "rate" else 1 / self.ratio

    def row(self) -> str:
        verdict = ""
        if self.target:
            met = self.ratio >= self.target if self.unit == "rate" else self.ratio <= self.target
            verdict = f"{'≥' if self.unit == 'rate' else '≤'} {self.target:g}{'' if met else ', **missed**'}"
        elif self.limit:
            verdict = f"≤ {self.limit:g} {UNITS[self.unit]}{'' if self.ours.median <= self.limit else ', **missed**'}"
        cells = [self.work, self.store, self.ours.cells(self.unit), self.peer.name, self.peer.cells(self.unit)]
        return f"| {' | '.join([*cells, f'{self.ratio:.2f}', verdict, self.note])} |"


HEAD = "| Work | Store | Slatebridge | Beside | Its figure | Ratio | Target | Also |\n" + "|---" * 8 + "|"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def compare(
    work: str,
    store: str,
    unit: str,
    ours: Side,
    peer: Side,
    target: float | None = None,
    note: str = "",
    limit: float | None = None,
) -> Result:
    mine, theirs = Figure.of(ours, unit), Figure.of(peer, unit)
    return Result(work, store, unit, mine, theirs, mine.median / theirs.median, target, note, limit)


def chart(results: list[Result]) -> str:
    """A bar for each target of speed: our speed over the peer's, on a scale of powers of two."""
    rows = [each for each in results if each.target and each.unit in SPEEDS]
    axis, step, height = 590, 40, 62 + 22 * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 {height}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{axis}" y="22" text-anchor="middle" font-weight="bold">Slatebridge’s speed over its peer’s</text>',
    ]
    for line, result in enumerate(rows):
        y, width = 40 + 22 * line, step * log2(result.advantage)
        label = escape(f"{result.work}, {result.store}, beside {result.peer.name}")
        parts += [
            f'<text x="{axis - 70}" y="{y + 12}" text-anchor="end">{label}</text>',
            f'<rect x="{axis + min(width, 0):.0f}" y="{y}" width="{abs(width):.0f}" height="15" '
            f'fill="{"#2a7ab0" if width >= 0 else "#d08030"}"/>',
            f'<text x="{axis + max(width, 0) + 6:.0f}" y="{y + 12}">{result.advantage:.2f}×</text>',
        ]
    return "\n".join([*parts, f'<path d="M{axis} 32V{height - 16}" stroke="black"/>', "</svg>\n"])


def save(results: list[Result], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "bench.md").write_text("\n".join([HEAD, *(each.row() for each in results), ""]), encoding="utf-8")
    (folder / "bench.json").write_text(json.dumps([asdict(each) for each in results], indent=1))
    (folder / "bench.svg").write_text(chart(results), encoding="utf-8")
