"""The C library and the .NET package, beside raw PUTs and beside SlateDB in Rust."""

from collections.abc import Iterator
from statistics import median

from results import Result, compare
from worker import Side, Store, Stores, Worker, race

DEFAULT, NATIVE = "SlateDB's default", "SlateDB in Rust"


def filled(store: Store) -> str:
    """100,000 rows, in one file."""
    worker = Worker("c", "fill", store)
    worker.round()
    worker.finish()
    return worker.place


def commit(on: Stores) -> Iterator[Result]:
    for store, rounds, target in (on.files, 200, None), (on.minio, 200, 1.3), (on.distant, 20, 1.1):
        sides = race(rounds, {"C": Worker("c", "commit", store), "a raw PUT": Worker("c", "put", store)})
        yield compare("Commit, 1 writer", store.name, "ms", sides["C"], sides["a raw PUT"], target)


def writers(on: Stores) -> Iterator[Result]:
    peers = {DEFAULT: ("writers", 30), "a flush per commit": ("writers-flushing", 15)}
    for store in on.files, on.minio, on.distant:
        workers = {name: Worker("rust", work, store) for name, (work, _) in peers.items()}
        sides = race(5 if store is on.minio else 2, {"C": Worker("c", "writers", store)} | workers)
        for name, (_, target) in peers.items():
            wanted = target if store is on.minio else None
            yield compare("Commits, 32 writers", store.name, "rate", sides["C"], sides[name], wanted)


def cached(on: Stores) -> Iterator[Result]:
    languages = {"C": "c", ".NET": "dotnet", NATIVE: "rust"}
    for work, title, unit, targets in (
        ("get", "Cached get", "us", (1.1, 1.5)),
        ("scan", "Warm scan", "rate", (0.9, 0.7)),
    ):
        workers = {name: Worker(language, work, on.files, filled(on.files)) for name, language in languages.items()}
        sides = race(30, workers, warm_up=10)
        for name, target in zip(("C", ".NET"), targets, strict=True):
            allocated = sides[name].samples["allocated"]
            note = f"{median(allocated):.0f} managed bytes in 10,000 gets" if allocated else ""
            yield compare(f"{title} from {name}", "files", unit, sides[name], sides[NATIVE], target, note)


def cold_scan(on: Stores) -> Iterator[Result]:
    contenders = {"C": ("c", "scan"), DEFAULT: ("rust", "cold-scan")}
    for store, counted, target in (on.files, None, None), (on.minio, on.counted, 15):
        place, sides = filled(store), {name: Side(name) for name in contenders}
        for _ in range(5):
            for name, (language, work) in contenders.items():
                worker = Worker(language, work, store, place)
                sides[name].add(worker.round())
                worker.finish(sides[name])
        for name, (language, work) in contenders.items() if counted else ():
            before = len(on.counted.methods(place))
            race(1, {name: Worker(language, work, on.counted, place)}, warm_up=0)
            sides[name].requests = len(on.counted.methods(place)) - before
        yield compare("Cold scan", store.name, "rate", sides["C"], sides[DEFAULT], target)


def thread_pool(on: Stores) -> Iterator[Result]:
    sides = race(
        2, {".NET": Worker("dotnet", "commits", on.distant), "32 C threads": Worker("c", "writers", on.distant)}
    )
    seen = sides[".NET"].samples
    note = f"{max(seen['threads'])} pool threads; its minimum is {max(seen['least'])}"
    yield compare("1,000 commits at once from .NET", "20 ms", "rate", sides[".NET"], sides["32 C threads"], note=note)
