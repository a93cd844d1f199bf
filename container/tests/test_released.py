"""released.sh, in a checkout that lacks the released commit and so can never start a build."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path


class Released(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(Path(__file__).resolve().parents[1], self.root / "container")
        subprocess.run(["git", "init", "--quiet", self.root], check=True)
        self.built = self.root / "cache/released/0615a26"

    def start(self):
        environment = os.environ | {"SLATEBRIDGE_CACHE": str(self.root / "cache")}
        script = self.root / "container/released.sh"
        return self.enterContext(subprocess.Popen(script, env=environment, stderr=subprocess.PIPE, text=True))

    def test_a_missing_commit_is_explained(self):
        script = self.start()
        self.assertIn("git fetch --unshallow", script.communicate()[1])
        self.assertEqual(script.returncode, 1)
        self.assertFalse(self.built.exists())

    def test_a_second_caller_waits_for_the_first_and_takes_its_build(self):
        self.built.parent.mkdir(parents=True)
        with open(f"{self.built}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            second = self.start()
            self.assertRaises(subprocess.TimeoutExpired, second.wait, 0.5)
            self.built.mkdir()
        self.assertEqual(second.wait(), 0)
