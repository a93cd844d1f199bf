"""The real playbooks under Ansible, around a `justw` that records its calls."""

import subprocess

import pytest
from layout import HERE, ZuulError
from run import build

JUSTW = """#!/bin/sh
echo "$*" >>calls
case $* in
  --dry-run*) ;;
  down) {down} ;;
  *) echo "recipe output"; mkdir -p out/reports; echo '<testsuite/>' >'out/reports/a b.xml'; {recipe} ;;
esac
"""
POD_CALLS = ["--dry-run images up spike", "images up spike", "down"]


def write_justw(checkout, recipe, down="true"):
    justw = checkout.root / "justw"
    justw.write_text(JUSTW.format(recipe=recipe, down=down))
    justw.chmod(0o755)


def run(checkout, job, recipe="true", down="true"):
    write_justw(checkout, recipe, down)
    (checkout.root / "out").mkdir()
    (checkout.root / "out/older.xml").touch()
    with_pid = ["sh", "-c", 'export RUNNER=$$; exec "$@"', "sh"]
    done = subprocess.run([*with_pid, HERE / "run.py", job, checkout.root], capture_output=True, text=True)

    published = checkout.root / "out/zuul" / job
    assert (published / "console/run.txt").read_text() == "recipe output\n", done.stdout + done.stderr
    assert (published / "reports/a b.xml").read_text() == "<testsuite/>\n"
    assert f"artifact: out/zuul/{job}/reports/a b.xml" in done.stdout
    assert not (published / "older.xml").exists()
    return done, (checkout.root / "calls").read_text().splitlines()


def test_a_job_without_the_pod_runs_only_its_recipe(checkout):
    done, calls = run(checkout, "slatebridge-lint")
    assert (done.returncode, calls) == (0, ["--dry-run lint", "lint"])


def test_a_failed_recipe_fails_the_job_which_still_takes_the_pod_down(checkout):
    done, calls = run(checkout, "slatebridge-spike", recipe="exit 3")
    assert (done.returncode, calls) == (1, POD_CALLS)
    assert done.stderr.endswith("slatebridge-spike: FAILURE\n")


def test_a_terminated_job_still_takes_the_pod_down(checkout):
    done, calls = run(checkout, "slatebridge-spike", recipe='kill "$RUNNER"; sleep 600')
    assert (done.returncode, calls) == (1, POD_CALLS)
    assert "run.yaml: interrupted" in done.stderr


def test_logs_are_published_when_the_pod_will_not_go_down(checkout):
    done, calls = run(checkout, "slatebridge-spike", down="exit 1")
    assert (done.returncode, calls) == (1, POD_CALLS)
    assert done.stderr.endswith("slatebridge-spike: POST_FAILURE\n")


def test_a_job_loads_the_images_that_it_is_handed_unless_they_have_changed(checkout):
    archive, calls = checkout.root / "out/.images.tar.gz", checkout.root / "calls"
    checkout.edit(
        "zuul.d/jobs.yaml", "recipe: images-save", "recipe: images-save\n      slatebridge_recipe_arguments: [more]"
    )
    write_justw(checkout, "echo layers >out/.images.tar.gz")
    artifacts = build("slatebridge-images", checkout.root, handed=[])
    assert calls.read_text().splitlines()[1] == "images up images-save more"

    archive.unlink()
    calls.unlink()
    checkout.edit("zuul.d/jobs.yaml", "recipe: damage", "recipe: damage\n      slatebridge_rounds: 3")
    write_justw(checkout, 'echo "$(cat out/.images.tar.gz) $SLATEBRIDGE_IMAGES_LOADED $SLATEBRIDGE_JOB_ROUNDS" >>calls')
    build("slatebridge-damage", checkout.root, artifacts)
    assert calls.read_text().splitlines()[1:] == ["images-load up damage", "layers 1 3", "down"]

    archive.unlink()
    calls.unlink()
    (checkout.root / "out/zuul/slatebridge-images/images.tar.gz").write_text("other layers")
    with pytest.raises(ZuulError, match="slatebridge-damage: FAILURE"):
        build("slatebridge-damage", checkout.root, artifacts)
    assert calls.read_text() == "down\n"
