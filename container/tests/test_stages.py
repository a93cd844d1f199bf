"""The stages of the Containerfile, as images.sh builds them."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]


class Stages(unittest.TestCase):
    def test_no_payload_needs_the_network_when_no_layer_is_cached(self):
        text = re.sub(r"(?m)^#.*", "", (ROOT / "Containerfile").read_text())
        stages = {
            name: (parent, steps)
            for parent, name, steps in re.findall(r"(?ms)^FROM (\S+) AS (\S+)$(.*?)(?=^FROM |\Z)", text)
        }
        built_online = " ".join(re.findall(r"downloads\+?=\((.*?)\)", (ROOT / "container/images.sh").read_text()))

        def downloading(name):
            if name in built_online.split() or name not in stages:
                return set()
            parent, steps = stages[name]
            own = {name} if re.search(r"(apt-install|online)\.sh ", steps) and "RUN" in steps else set()
            return own.union(*map(downloading, [parent, *re.findall(r"--from=(\S+)", steps)]))

        payloads = [name for name, (parent, _) in stages.items() if parent == "scratch"]
        self.assertIn("slatedb-duckdb-static", payloads)
        for payload in payloads:
            with self.subTest(payload):
                self.assertEqual(downloading(payload), set())
