"""The mistakes that Zuul lets through, each shown being rejected."""

import subprocess

import pytest
from layout import HERE, ROOT, ZuulError, mistakes, pipelines, resolve, runnable

JOBS, PROJECT = "zuul.d/jobs.yaml", "zuul.d/project.yaml"


def test_our_jobs_have_no_mistakes():
    assert mistakes(ROOT) == []


def test_lint_votes_in_check_and_nothing_votes_in_vouched():
    listed = dict(pipelines(ROOT))
    assert listed["check"] == [("slatebridge-lint", {})]
    assert {settings["voting"] for _, settings in listed["vouched"]} == {False}


def test_a_job_in_rounds_is_short_for_a_change_and_whole_at_night():
    listed = {pipeline: dict(jobs) for pipeline, jobs in pipelines(ROOT)}
    for name in ("durability", "fencing", "faults", "damage", "drills"):
        job = f"slatebridge-{name}"
        assert resolve(ROOT, job, listed["vouched"][job]).variables["slatebridge_rounds"] == 8
        assert "slatebridge_rounds" not in resolve(ROOT, job, listed["periodic"][job]).variables


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        (PROJECT, "vouched:", "vouchd:", "pipeline 'vouchd' is not one that the tenant provides: check, vouched"),
        (JOBS, "pre.yaml", "prep.yaml", "playbook 'ci/playbooks/prep.yaml' does not exist"),
        (JOBS, "run.yaml", "run.yml", "playbook 'ci/playbooks/run.yml' does not exist"),
        (JOBS, "ci/playbooks/post.yaml", "[{name: gone.yaml}]", "playbook 'gone.yaml' does not exist"),
        (PROJECT, "voting: false", "post-run: gone.yaml", "playbook 'gone.yaml' does not exist"),
        (JOBS, "recipe: spike", "recipe: spoke", "job 'slatebridge-spike' calls recipe 'spoke', which the Justfile"),
        (PROJECT, "voting: false", "vars: {slatebridge_recipe: tset}", "job 'slatebridge-test' calls recipe 'tset'"),
        (JOBS, "slatebridge_recipe: asan", "recipe: asan", "job 'slatebridge-asan' sets no slatebridge_recipe"),
        (PROJECT, "slatebridge-lint", "noop", "job 'slatebridge-lint' is in no pipeline"),
        (PROJECT, "- slatebridge-images:", "- noop:", "pipeline 'vouched' lacks slatebridge-images"),
        (PROJECT, "[stores-tests]", "[engine-asan]", "job 'slatebridge-stores' needs image 'stores-tests', which"),
    ],
)
def test_a_mistake_is_rejected_by_name(checkout, file, old, new, complaint):
    checkout.edit(file, old, new)
    done = subprocess.run([HERE / "check.py", checkout.root], capture_output=True, text=True)
    assert done.returncode == 1
    [found] = done.stderr.splitlines()[1:]
    assert found.startswith(complaint)


def test_a_file_that_zuul_would_not_read_is_rejected(checkout):
    (checkout.root / "zuul.d/more.yml").write_text("[]")
    assert mistakes(checkout.root) == ["Zuul does not read more.yml: name it .yaml"]


@pytest.mark.parametrize("text", ["- job: [", "job: {}"])
def test_broken_yaml_names_its_file(checkout, text):
    (checkout.root / "zuul.d/more.yaml").write_text(text)
    with pytest.raises(ZuulError, match="more.yaml"):
        mistakes(checkout.root)


@pytest.mark.parametrize("settings", ["voting:false", "vars:"])
def test_settings_that_are_no_mapping_name_their_job(checkout, settings):
    checkout.edit(PROJECT, "voting: false", settings)
    with pytest.raises(ZuulError, match="job 'slatebridge-test'"):
        mistakes(checkout.root)


def test_a_childs_playbooks_nest_inside_its_parents(checkout):
    checkout.append(JOBS, "- job: {name: child, parent: slatebridge-lint, pre-run: a, run: b, post-run: [c, d]}")
    job = resolve(checkout.root, "child")
    assert job.playbooks == {
        "pre-run": ["ci/playbooks/pre.yaml", "a"],
        "run": ["b"],
        "post-run": ["c", "d", "ci/playbooks/post.yaml"],
    }
    assert job.variables == {"slatebridge_recipe": "lint", "slatebridge_pod": False}


@pytest.mark.parametrize(
    ("name", "complaint"), [("spike", "it has .*slatebridge-spike"), ("slatebridge-just", "abstract")]
)
def test_only_a_concrete_job_runs(name, complaint):
    with pytest.raises(ZuulError, match=complaint):
        runnable(ROOT, name)
