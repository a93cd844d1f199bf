""".ci/run, around a justw that only prints what test runners print."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
JUSTW = """#!/bin/sh
case $1 in
  test) printf 'test result: ok. 7 passed; 0 failed; 1 ignored; 0 measured; 9 filtered out; finished in 2s\\n'
        printf 'one| Ran 5 tests in 1.0s\\ntwo| 20 passed, 3 skipped, 4 deselected in 9s\\n'
        printf 'one| \\none| OK (skipped=2)\\n' ;;
  e2e) printf 'spike: 8 passed, 0 failed\\nok 3: 99 passed through\\n=== 2 failed, 1 passed, 1 error in 3s ===\\n' ;;
esac
[ "$1" != "$FAILING" ]
"""


class Run(unittest.TestCase):
    def table(self, failing=""):
        with tempfile.TemporaryDirectory() as folder:
            checkout = Path(folder) / "checkout"
            for part in (".ci", "ci/summary"):
                shutil.copytree(ROOT / part, checkout / part)
            (checkout / "justw").write_text(JUSTW)
            (checkout / "justw").chmod(0o755)
            env = os.environ | {"FAILING": failing, "DUCKLAKE_SUITE": ""}
            done = subprocess.run([checkout / ".ci/run"], env=env, stdout=subprocess.PIPE, text=True)
        lines = done.stdout[done.stdout.index("Job ") :].splitlines()
        return done.returncode, {line.split()[0]: " ".join(line.split()[2:]) for line in lines}

    def test_counts_are_summed_and_a_job_that_did_not_run_is_shown(self):
        status, table = self.table()
        self.assertEqual((status, table["test"], table["e2e"]), (0, "30 0 6 passed", "9 3 0 passed"))
        self.assertIn("NOT RUN", table["test-ducklake"])
        self.assertIn("NOT RUN", table["drills"])

    def test_a_failure_in_any_lane_fails_the_run_and_stops_no_other_job(self):
        for job in ("test", "e2e", "faults", "release-shared"):
            status, table = self.table(job)
            self.assertEqual(status, 1)
            self.assertEqual([name for name, row in table.items() if "FAILED" in row], [job, "The"])

    def test_jobs_that_needed_the_images_fail_with_them(self):
        status, table = self.table("images")
        self.assertEqual((status, table["faults"]), (1, "FAILED: never ended"))
