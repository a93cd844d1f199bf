#!/usr/bin/env python3
"""Runs the job slatebridge-licenses under a real Zuul scheduler, launcher and executor.

The node is this machine, reached over SSH on the cluster's loopback. It has no network, so it
works from the caches that `just licenses` has filled.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import yaml
from cluster import Cluster, isolated, need
from layout import ROOT, ZuulError, pipelines

JOB, PIPELINE = "slatebridge-licenses", "vouched"
DATABASE = "postgresql://zuul@127.0.0.1/postgres"
PUBLISHED = ROOT / "out/zuul-live"


def copy_checkout(project: Path) -> None:
    """Copies the working tree, leaving only our job in its pipeline."""
    listing = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in map(os.fsdecode, listing.split(b"\0")):
        if (ROOT / name).is_file():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, project / name, follow_symlinks=False)
    jobs = [{JOB: dict(dict(pipelines(ROOT))[PIPELINE])[JOB]}]
    (project / "zuul.d/project.yaml").write_text(yaml.safe_dump([{"project": {PIPELINE: {"jobs": jobs}}}]))


def start_database(cluster: Cluster) -> None:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=Path("/usr/lib/postgresql/bin/initdb"))
    need(programs, "postgresql")
    cluster.call(programs, "--no-sync", "--auth=trust", "--username=zuul", "--locale=C", "--encoding=UTF8", "postgres")
    cluster.start("postgres", programs.with_name("postgres"), "-F", "-D", "postgres", "-h", "127.0.0.1", "-k", "")
    cluster.wait("PostgreSQL", lambda: "ready to accept connections" in cluster.log("postgres"))


def start_node(cluster: Cluster) -> None:
    need("/usr/sbin/dropbear", "dropbear-bin")
    need("/usr/lib/sftp-server", "openssh-sftp-server")
    need("ssh-agent", "openssh-client")
    node = cluster.home / "node"
    (node / ".ssh").mkdir(mode=0o700)
    cluster.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "ssh-key")
    (node / ".ssh/authorized_keys").write_text((cluster.home / "ssh-key.pub").read_text())
    (node / ".ssh/authorized_keys").chmod(0o600)

    # bash reads .bashrc when an SSH server starts it. This one leads to the user's warm caches.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slatebridge"
    variables = {
        "SLATEBRIDGE_CACHE": os.environ.get("SLATEBRIDGE_CACHE") or str(cache),
        "CARGO_HOME": os.environ.get("CARGO_HOME") or str(Path.home() / ".cargo"),
        "CARGO_NET_OFFLINE": "true",
        "PATH": f"{sys.base_prefix}/bin:/usr/local/bin:/usr/bin:/bin",
    }
    (node / ".bashrc").write_text("".join(f"export {name}={shlex.quote(text)}\n" for name, text in variables.items()))
    cluster.call("dropbearkey", "-t", "ed25519", "-f", "host-key")
    cluster.start("node", *"/usr/sbin/dropbear -F -E -s -r host-key -P dropbear.pid -p 127.0.0.1:2222".split())
    cluster.wait_for_port("the node", 2222)


def run_job(cluster: Cluster) -> None:
    def query(sql: str) -> list[str]:
        return cluster.call("psql", "--no-psqlrc", "--tuples-only", "--no-align", "-c", sql, DATABASE).splitlines()

    copy_checkout(cluster.project)
    start_database(cluster)
    start_node(cluster)
    cluster.prepare(DATABASE)
    # The executor wants an installation for each Ansible that it supports. The job uses 11.
    (cluster.home / "ansible").mkdir()
    for version in ("9", "11"):
        (cluster.home / "ansible" / version).symlink_to(sys.prefix)
    for component in ("scheduler", "executor", "launcher"):
        cluster.start_zuul(component)
    cluster.wait("the tenant to load", lambda: "Config priming complete" in cluster.log("scheduler"))

    print(f"the tenant is loaded; pushing a commit into {PIPELINE}", flush=True)
    cluster.commit(cluster.project)
    cluster.wait("the build", lambda: query("SELECT result FROM zuul_buildset WHERE result IS NOT NULL"))
    builds = query("SELECT job_name || ': ' || result FROM zuul_build")
    artifacts = query("SELECT name FROM zuul_artifact ORDER BY name")
    print(*(f"artifact: {name}" for name in artifacts), *builds, sep="\n")
    if builds != [f"{JOB}: SUCCESS"]:
        raise ZuulError(f"the job did not succeed; the logs are in {PUBLISHED}")
    if not artifacts or not all((cluster.home / "published" / name).is_file() for name in artifacts):
        raise ZuulError("the job did not publish the artifacts that it should")


def main() -> None:
    with isolated() as cluster:
        shutil.rmtree(PUBLISHED, ignore_errors=True)
        (PUBLISHED / "servers").mkdir(parents=True)
        try:
            run_job(cluster)
        finally:
            for log in cluster.home.glob("*.log"):
                shutil.copy(log, PUBLISHED / "servers")
            if (cluster.home / "published").exists():
                shutil.copytree(cluster.home / "published", PUBLISHED / "build")


if __name__ == "__main__":
    try:
        main()
    except (ZuulError, OSError) as failure:
        sys.exit(f"zuul-live: {failure}")
