#!/usr/bin/env python3
"""run.py JOB [CHECKOUT] runs a job's playbooks on this machine, in the order that Zuul would."""

import importlib.resources
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from layout import ROOT, Item, Job, ZuulError, runnable


def node_environment() -> dict[str, str]:
    """A node has no Ansible, so the recipes do not get this Python for theirs."""
    path = [entry for entry in os.environ["PATH"].split(":") if entry != f"{sys.prefix}/bin"]
    return os.environ | {"PATH": ":".join(path)}


def prepare(name: str, job: Job, root: Path, folder: Path, handed: list[Item]) -> dict[str, str]:
    """Lays out a build's folder as the executor does, and returns Ansible's environment."""
    work = folder / "work"
    (work / "logs").mkdir(parents=True)
    (work / "results.json").touch()
    zuul = {
        "job": name,
        "artifacts": handed,
        "project": {"src_dir": str(root)},
        "executor": {"work_root": str(work), "log_root": str(work / "logs")},
    }
    hosts = {"node": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}}
    (folder / "inventory.json").write_text(
        json.dumps({"all": {"hosts": hosts, "vars": job.variables | {"zuul": zuul}}})
    )

    # Zuul's own zuul_return, without the plugins beside it, which need an executor.
    (folder / "actions").mkdir()
    plugin = importlib.resources.files("zuul") / "ansible/base/action/zuul_return.py"
    (folder / "actions/zuul_return.py").write_bytes(plugin.read_bytes())
    (folder / "ansible.cfg").write_text(
        "[defaults]\ninventory = inventory.json\naction_plugins = actions\ncallback_result_format = yaml\n"
        f"home = {folder}\nremote_tmp = {folder}/tmp\n"
    )
    own = {"ZUUL_JOBDIR": str(folder), "ANSIBLE_CONFIG": str(folder / "ansible.cfg"), "LC_ALL": "C.UTF-8"}
    return node_environment() | own


def play(playbook: Path, env: dict[str, str], timeout: int | None) -> bool:
    """Runs one playbook. A timeout or an interrupt ends all that it started, and counts as a failure."""
    command = [f"{sys.prefix}/bin/ansible-playbook", str(playbook)]
    # Ansible refuses a non-blocking terminal or pipe, which a CI runner may hand us.
    for stream in (sys.stdout, sys.stderr):
        os.set_blocking(stream.fileno(), True)
    ansible = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        return ansible.wait(timeout) == 0
    except (subprocess.TimeoutExpired, KeyboardInterrupt) as reason:
        print(f"zuul-run: {playbook.name}: {'timed out' if reason.args else 'interrupted'}", file=sys.stderr)
        os.killpg(ansible.pid, signal.SIGKILL)
        ansible.wait()
        return False


def build(name: str, root: Path, handed: list[Item]) -> list[Item]:
    """Runs a job that is handed these artifacts, and returns its own as Zuul would hand them on."""
    job = runnable(root, name)
    published = root / "out/zuul" / name
    with tempfile.TemporaryDirectory(prefix="zuul-run-") as scratch:
        folder = Path(scratch)
        env = prepare(name, job, root, folder, handed)
        ran = all(play(root / path, env, job.timeout) for path in job.playbooks["pre-run"] + job.playbooks["run"])
        cleaned = all([play(root / path, env, job.timeout) for path in job.playbooks["post-run"]])
        shutil.rmtree(published, ignore_errors=True)
        shutil.copytree(folder / "work/logs", published)
        returned = json.loads((folder / "work/results.json").read_text() or "{}")

    # Ansible has shown a failed recipe's output, but keeps a successful one's to itself.
    if ran and (console := published / "console/run.txt").exists():
        print(console.read_text(errors="replace"))
    artifacts = returned.get("data", {}).get("zuul", {}).get("artifacts", [])
    for artifact in artifacts:
        print(f"artifact: {published.relative_to(root) / artifact['name']}")
    if not (ran and cleaned):
        raise ZuulError(f"{name}: {'POST_FAILURE' if ran else 'FAILURE'}")
    print(f"{name}: SUCCESS")
    return [artifact | {"url": f"{published.as_uri()}/{artifact['url']}"} for artifact in artifacts]


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        build(sys.argv[1], Path(sys.argv[2]).resolve() if sys.argv[2:] else ROOT, handed=[])
    except (ZuulError, OSError) as failure:
        sys.exit(f"zuul-run: {failure}")
