#!/usr/bin/env python3
"""check.py [CHECKOUT] validates zuul.d/, first by our own rules and then with Zuul's scheduler."""

import shutil
import sys
from pathlib import Path

from cluster import Cluster, isolated
from layout import ROOT, ZuulError, mistakes


def validate(cluster: Cluster, root: Path) -> None:
    shutil.copytree(root / "zuul.d", cluster.project / "zuul.d")
    cluster.prepare(database="sqlite://")
    cluster.start_zuul("merger")
    cluster.start_zuul("scheduler", "--validate-tenants")
    scheduler = cluster.servers["scheduler"]
    cluster.wait("the scheduler's verdict", lambda: scheduler.poll() is not None)
    log = cluster.log("scheduler")
    if scheduler.returncode or "Config validation complete" not in log:
        raise ZuulError(f"Zuul's scheduler rejects zuul.d:\n{log.rpartition('Configuration errors: ')[2]}")
    print("Zuul's scheduler accepts zuul.d, and its pipelines, playbooks and recipes exist")


def main(root: Path) -> None:
    if found := mistakes(root):
        raise ZuulError("\n".join(["zuul.d has mistakes that Zuul would let through:", *found]))
    with isolated() as cluster:
        validate(cluster, root)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]) if sys.argv[1:] else ROOT)
    except (ZuulError, OSError) as failure:
        sys.exit(f"zuul-check: {failure}")
