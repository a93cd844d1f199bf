"""The lanes of `just test`, around a `just` that only prints its recipes."""

import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]


def lanes(failing):
    stand_in = f"""sh -c 'for recipe; do echo $recipe; [ $recipe != {failing} ] || exit; done' just"""
    command = ["container/fetch.py", "run", "just", "--", "just", "--set", "lane", stand_in, "lanes"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


class Lanes(unittest.TestCase):
    def test_each_recipe_runs_once_and_is_marked(self):
        done = lanes("none")
        self.assertEqual(done.returncode, 0, done.stderr)
        recipes = [line.split("| ")[1] for line in done.stdout.splitlines()]
        self.assertCountEqual(recipes, set(recipes))
        self.assertIn("rust| test-rust", done.stdout.splitlines())

    def test_a_failure_in_any_lane_fails_the_whole_and_names_the_lane(self):
        for lane, recipe in (("hosts", "test-dotnet"), ("rust", "test-rust"), ("pipeline", "test-zuul")):
            done = lanes(recipe)
            self.assertEqual(done.returncode, 1)
            self.assertIn(f"lane-{lane}", done.stderr.splitlines()[-1])
