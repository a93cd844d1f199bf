"""Zuul's own scheduler, shown rejecting what our rules leave to it. One start serves every case."""

import subprocess

from layout import HERE


def test_the_scheduler_rejects_an_unknown_key_parent_nodeset_and_job(checkout):
    checkout.append(
        "zuul.d/jobs.yaml",
        "- job: {name: misspelt, abstract: true, timeuot: 1}\n"
        "- job: {name: orphan, abstract: true, parent: no-such-parent}\n"
        "- job: {name: homeless, abstract: true, nodeset: no-such-nodeset}\n",
    )
    checkout.edit("zuul.d/project.yaml", "- slatebridge-lint", "- slatebridge-lint\n        - no-such-job")
    done = subprocess.run([HERE / "check.py", checkout.root], capture_output=True, text=True)
    assert done.returncode == 1
    said = " ".join(done.stderr.split())
    for complaint in (
        "Zuul's scheduler rejects zuul.d",
        "extra keys not allowed @ data['timeuot']",
        "Job no-such-parent not defined",
        'The nodeset "no-such-nodeset" was not found',
        "Job no-such-job not defined",
    ):
        assert complaint in said
