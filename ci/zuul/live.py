#!/usr/bin/env python3
"""live.py [JOB...] runs jobs under a real Zuul scheduler, launcher and executor, beside one with a planted fault."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import node
import yaml
from cluster import PATIENCE, Cluster, isolated, need
from layout import IMAGES_JOB, ROOT, Item, ZuulError, pipelines, resolve, runnable
from verdict import CONTROL, PIPELINE, PLANTED, Build, complaints

JOBS = ["slatebridge-e2e", "slatebridge-fencing"]
PLANTED_IN = "slatebridge-licenses"
DATABASE = "postgresql://zuul@127.0.0.1/postgres"
PUBLISHED = ROOT / "out/zuul-live"
FINISHED_BUILDS = """
SELECT json_build_object(
    'pipeline', pipeline, 'report', buildset.result, 'job', job_name, 'voting', voting, 'result', build.result,
    'seconds', extract(epoch FROM end_time - start_time)::int,
    'artifacts', (SELECT coalesce(jsonb_object_agg(name, url), '{}') FROM zuul_artifact WHERE build_id = build.id))
FROM zuul_build build JOIN zuul_buildset buildset ON buildset_id = buildset.id
WHERE build.result IS NOT NULL ORDER BY end_time
"""


def settings(name: str) -> Item:
    """What the project sets for a job on a change, or else in another pipeline."""
    listed = sorted(pipelines(ROOT), key=lambda pipeline: pipeline[0] != PIPELINE)
    return next((overrides for _, jobs in listed for job, overrides in jobs if job == name), {})


def takers(names: list[str]) -> list[str]:
    return [name for name in names if IMAGES_JOB in runnable(ROOT, name).dependencies]


def choose(names: list[str]) -> dict[str, Item]:
    """The named jobs with their settings, and the job that builds just the images that they need."""
    jobs = {name: settings(name) for name in names}
    if takers(names):
        further = [image for name in names if (image := resolve(ROOT, name).variables.get("slatebridge_image"))]
        jobs[IMAGES_JOB] = settings(IMAGES_JOB) | {"vars": {"slatebridge_recipe_arguments": further}}
    return jobs


def copy_checkout(cluster: Cluster, jobs: dict[str, Item]) -> None:
    """Copies the working tree, leaving only our jobs in the pipelines. The history holds the released commit."""
    project = cluster.project
    cluster.call("git", "init", "--initial-branch=master", project)
    cluster.call("git", "-C", project, "fetch", "--update-shallow", ROOT, "HEAD")
    cluster.call("git", "-C", project, "update-ref", "HEAD", "FETCH_HEAD")
    listing = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in map(os.fsdecode, listing.split(b"\0")):
        if (ROOT / name).is_file():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, project / name, follow_symlinks=False)
    listed = [{name: overrides} for name, overrides in (jobs | {PLANTED: settings(PLANTED_IN)}).items()]
    items = [
        {"job": {"name": PLANTED, "parent": PLANTED_IN, "pre-run": "ci/playbooks/plant.yaml"}},
        {"project": {PIPELINE: {"jobs": listed}, CONTROL: {"jobs": [PLANTED]}}},
    ]
    (project / "zuul.d/project.yaml").write_text(yaml.safe_dump(items))


def start_database(cluster: Cluster) -> None:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=Path("/usr/lib/postgresql/bin/initdb"))
    need(programs, "postgresql")
    cluster.call(programs, "--no-sync", "--auth=trust", "--username=zuul", "--locale=C", "--encoding=UTF8", "postgres")
    cluster.start("postgres", programs.with_name("postgres"), "-F", "-D", "postgres", "-h", "127.0.0.1", "-k", "")
    cluster.wait("PostgreSQL", lambda: "ready to accept connections" in cluster.log("postgres"))


def start_servers(cluster: Cluster) -> None:
    start_database(cluster)
    node.start_ssh(cluster)
    cluster.prepare(DATABASE)
    # The executor wants an installation for each Ansible that it supports. The jobs use 11.
    (cluster.home / "ansible").mkdir()
    for version in ("9", "11"):
        (cluster.home / "ansible" / version).symlink_to(sys.prefix)
    for component in ("scheduler", "executor", "launcher"):
        cluster.start_zuul(component)
    cluster.wait("the tenant to load", lambda: "Config priming complete" in cluster.log("scheduler"))


def follow(cluster: Cluster, patience: int) -> list[Build]:
    """Prints each build as it ends, until both pipelines have reported."""
    shown = set()

    def query(sql: str) -> list[str]:
        return cluster.call("psql", "--no-psqlrc", "--tuples-only", "--no-align", "-c", sql, DATABASE).splitlines()

    def finished() -> list[Build]:
        builds = [Build(**json.loads(row)) for row in query(FINISHED_BUILDS)]
        for build in builds:
            if (build.pipeline, build.job) not in shown:
                shown.add((build.pipeline, build.job))
                print(build, flush=True)
        return builds

    def have_reported() -> bool:
        finished()
        return len(query("SELECT DISTINCT pipeline FROM zuul_buildset WHERE result IS NOT NULL")) == 2

    cluster.wait("the commit to enter a pipeline", lambda: query("SELECT id FROM zuul_buildset"))
    cluster.wait("the pipelines' reports", have_reported, patience, pause=5)
    return finished()


@contextmanager
def outside(home: Path) -> Iterator[None]:
    """Is the node while the cluster runs, and keeps the logs however it ends."""
    shutil.rmtree(PUBLISHED, ignore_errors=True)
    (PUBLISHED / "servers").mkdir(parents=True)
    try:
        with node.serve_commands(home):
            yield
    finally:
        for log in home.glob("*.log"):
            shutil.copy(log, PUBLISHED / "servers")
        for pipeline in home.glob("published/*"):
            shutil.copytree(pipeline, PUBLISHED / pipeline.name, ignore=shutil.ignore_patterns("images.tar.gz"))
        node.remove_pods_and_tags(home)


def main(names: list[str]) -> None:
    jobs = choose(names)
    with isolated(outside) as cluster:
        copy_checkout(cluster, jobs)
        start_servers(cluster)
        print(f"the tenant is loaded; pushing a commit, for {', '.join([*jobs, PLANTED])}", flush=True)
        cluster.commit(cluster.project)
        # Zuul ends a job that overruns, and the one node runs them in turn.
        builds = follow(cluster, PATIENCE + sum(resolve(ROOT, name).timeout or 0 for name in jobs))
        if found := complaints(builds, list(jobs), takers(names)):
            raise ZuulError("\n".join([*found, f"the logs are in {PUBLISHED}"]))
        print(f"{PIPELINE} reported SUCCESS despite the planted failure; {CONTROL}, where it votes, reported FAILURE")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main(sys.argv[1:] or JOBS)
    except (ZuulError, OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"zuul-live: {failure}")
    except KeyboardInterrupt:
        sys.exit("zuul-live: interrupted")
