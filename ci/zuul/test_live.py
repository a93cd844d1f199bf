"""The parts of a live run that need no cluster: its choice of jobs, its node and its verdict."""

import subprocess
import sys
from dataclasses import replace

import pytest
from layout import HERE, IMAGES_JOB
from live import choose
from node import FOLDER, SOCKET, serve_commands
from verdict import CONTROL, PIPELINE, PLANTED, Build, complaints


def test_a_job_keeps_its_settings_and_brings_only_the_images_that_it_needs():
    assert choose(["slatebridge-licenses"]) == {"slatebridge-licenses": {"voting": False}}
    jobs = choose(["slatebridge-damage", "slatebridge-stores"])
    assert jobs["slatebridge-damage"]["vars"] == {"slatebridge_rounds": 8}
    assert jobs[IMAGES_JOB]["vars"] == {"slatebridge_recipe_arguments": ["stores-tests"]}


def test_the_node_passes_on_streams_and_status_and_stops_what_outlasts_it(tmp_path):
    (tmp_path / FOLDER).mkdir()
    login = [sys.executable, HERE / "login.py", tmp_path / SOCKET]
    with serve_commands(tmp_path):
        done = subprocess.run([*login, "cat; pwd >&2; exit 7"], input="sent", capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == (7, "sent", f"{tmp_path / FOLDER}\n")
        long = subprocess.Popen([*login, "echo begun; sleep 600 | cat"], stdout=subprocess.PIPE)
        assert long.stdout.readline() == b"begun\n"
    long.communicate(timeout=30)
    assert long.returncode == 137


@pytest.fixture
def consoles(tmp_path):
    texts = {
        "loaded": "loaded localhost/slatebridge/engine-builder",
        "rebuilt": "loaded localhost/slatebridge/engine-builder\nimages are up to date",
        "rejected": "error[rejected]",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    return {name: {"console/run.txt": (tmp_path / name).as_uri()} for name in [*texts, "absent"]}


@pytest.mark.parametrize(
    ("index", "change", "complaint"),
    [
        (0, {"job": "other"}, "e2e in vouched did not run"),
        (0, {"result": "SKIPPED"}, "e2e in vouched ended in SKIPPED, not SUCCESS"),
        (0, {"artifacts": "absent"}, "e2e in vouched did not publish its artifacts"),
        (0, {"artifacts": "rejected"}, "e2e in vouched did not run on the images that it was handed"),
        (0, {"artifacts": "rebuilt"}, "e2e in vouched did not run on the images that it was handed"),
        (1, {"result": "SUCCESS"}, f"{PLANTED} in vouched ended in SUCCESS, not FAILURE"),
        (1, {"artifacts": "loaded"}, f"{PLANTED} in vouched failed, but not for the planted fault"),
        (1, {"report": "FAILURE"}, "vouched reported FAILURE on the change"),
        (2, {"report": "SUCCESS"}, "check reported SUCCESS on the change"),
    ],
)
def test_the_verdict_names_what_a_run_did_not_show(consoles, index, change, complaint):
    builds = [
        Build(PIPELINE, "SUCCESS", "e2e", False, "SUCCESS", 1, consoles["loaded"]),
        Build(PIPELINE, "SUCCESS", PLANTED, False, "FAILURE", 1, consoles["rejected"]),
        Build(CONTROL, "FAILURE", PLANTED, True, "FAILURE", 1, consoles["rejected"]),
    ]
    assert complaints(builds, ["e2e"], takers=["e2e"]) == []
    if "artifacts" in change:
        change = {"artifacts": consoles[change["artifacts"]]}
    builds[index] = replace(builds[index], **change)
    assert complaints(builds, ["e2e"], takers=["e2e"]) == [complaint]
