import shutil

import pytest
from layout import ROOT, items


class Checkout:
    """Our real jobs and playbooks, in a folder where a test may break them."""

    def __init__(self, root):
        self.root = root
        for folder in ("zuul.d", "ci/playbooks"):
            shutil.copytree(ROOT / folder, root / folder)
        recipes = {job.get("vars", {}).get("slatebridge_recipe") for job in items(ROOT, "job")} - {None}
        (root / "Justfile").write_text("".join(f"{recipe}:\n" for recipe in recipes))

    def edit(self, file, old, new):
        text = (self.root / file).read_text()
        assert old in text
        (self.root / file).write_text(text.replace(old, new, 1))

    def append(self, file, text):
        with (self.root / file).open("a") as stream:
            stream.write(text)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "a checkout")
