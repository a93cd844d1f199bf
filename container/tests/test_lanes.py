"""The lanes of `just test`, each around a stand-in for its own `just`."""

import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]


def lanes(stand_in):
    command = ["container/fetch.py", "run", "just", "--", "just", "--set", "lane", stand_in, "lanes"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


class Lanes(unittest.TestCase):
    def test_each_lane_reaches_its_last_suite_and_marks_its_lines(self):
        done = lanes("just --dry-run")
        self.assertEqual(done.returncode, 0, done.stderr)
        for lane, suite in (("hosts", "tests/manual"), ("rust", "ci/licenses"), ("pipeline", "test-zuul.xml")):
            self.assertRegex(done.stdout, rf"(?m)^{lane}\| .*pytest .*{suite}")

    def test_a_failure_in_any_lane_fails_the_whole_and_names_the_lane(self):
        for lane in ("hosts", "rust", "pipeline"):
            done = lanes(f"test suites-{lane} !=")
            self.assertEqual(done.returncode, 1)
            self.assertIn(f"lane-{lane}", done.stderr.splitlines()[-1])
