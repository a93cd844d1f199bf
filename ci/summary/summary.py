#!/usr/bin/env python3
"""summary.py FOLDER SECONDS prints the table that ends a run of .ci/run, and fails if one of its jobs did."""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

# The last lines of cargo test, pytest and our own test programs.
TOTALS = re.compile(r"^(?:test result: \w+\. |=* ?|[\w.-]+: )(\d+ (?:passed|failed|skipped|errors?)\b.*)", re.MULTILINE)
UNITTEST = re.compile(r"^Ran (\d+) tests? in .*\n\n(?:OK|FAILED)(.*)", re.MULTILINE)
# The mark that just/lanes.just puts before a line.
LANE = re.compile(r"(?:(\w+)\| )?(.*)")
COLUMNS = {
    "passed": "passed",
    "failed": "failed",
    "failures": "failed",
    "error": "failed",
    "errors": "failed",
    "ignored": "skipped",
    "skipped": "skipped",
}


def lane_by_lane(log: str) -> str:
    lanes: defaultdict[str | None, list[str]] = defaultdict(list)
    for line in filter(None, map(LANE.match, log.splitlines())):
        lanes[line[1]].append(line[2])
    return "\n".join(line for lines in lanes.values() for line in lines)


def counts(log: str) -> Counter[str]:
    found: Counter[str] = Counter()
    for totals in TOTALS.findall(log):
        for number, word in re.findall(r"(\d+) (\w+)", totals):
            if word in COLUMNS:
                found[COLUMNS[word]] += int(number)
    for ran, others in UNITTEST.findall(log):
        found["passed"] += int(ran)
        for word, number in re.findall(r"(failures|errors|skipped)=(\d+)", others):
            found[COLUMNS[word]] += int(number)
            found["passed"] -= int(number)
    return found


def clock(seconds: str) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def main(folder: Path, seconds: str) -> int:
    lines = (line.split("\t") for line in (folder / "jobs.tsv").read_text().splitlines())
    jobs = {job: (result, took) for job, result, took in lines}
    rows = [["Job", "Time", "Passed", "Failed", "Skipped", "Result"]]
    for job, (result, took) in jobs.items():
        log = folder / f"{job.split()[0]}.log"
        found = counts(lane_by_lane(log.read_text(errors="replace")) if log.exists() else "")
        figures = [str(found[column]) if found else "" for column in ("passed", "failed", "skipped")]
        rows.append([job, clock(took), *figures, result])
    failed = [job for job, (result, _) in jobs.items() if result.startswith("FAILED")]
    rows.append(["The whole run", clock(seconds), "", "", "", f"FAILED: {', '.join(failed)}" if failed else "passed"])
    width = max(len(row[0]) for row in rows)
    for job, *figures, result in rows:
        print(job.ljust(width), *(figure.rjust(8) for figure in figures), "", result)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
