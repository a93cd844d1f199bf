"""The pipeline's guards, each shown refusing what it is there to refuse."""

import itertools
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PINS = tomllib.loads((ROOT / "container/pins.toml").read_text())


def run(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


class Scratch(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class Pins(Scratch):
    def test_a_changed_checksum_fails_and_names_the_pin(self):
        fetch = shutil.copy(ROOT / "container/fetch.py", self.folder)
        for group, pin in [("just", "rust-just"), ("lint", "shellcheck")]:
            with self.subTest(pin):
                changed = (ROOT / "container/pins.toml").read_text().replace(PINS["pins"][pin]["sha256"], "0" * 64)
                (self.folder / "pins.toml").write_text(changed)
                done = run(fetch, "install", group, self.folder / "tools")
                self.assertEqual(done.returncode, 1)
                self.assertIn(f"pin '{pin}'", done.stdout)
                self.assertIn(PINS["pins"][pin]["sha256"], done.stdout)
                self.assertFalse((self.folder / "tools").exists())

    def test_every_pin_belongs_to_a_group(self):
        self.assertEqual({pin for group in PINS["groups"].values() for pin in group["pins"]}, set(PINS["pins"]))

    def test_the_pinned_rust_is_the_one_that_rustup_would_choose(self):
        toolchain = tomllib.loads((ROOT / "rust-toolchain.toml").read_text())["toolchain"]
        self.assertEqual(PINS["pins"]["rust"]["version"], toolchain["channel"])

    def test_a_changed_digest_fails_and_names_the_pin(self):
        build = ROOT / "container/server-layout.sh"
        [(image, pinned)] = re.findall(r"image: (\S+)@(sha256:\w+)", (ROOT / "kube/pod.yaml").read_text())
        self.assertEqual(run(build, self.folder / "same", f"{image}@{pinned}").returncode, 0)
        done = run(build, self.folder / "changed", f"{image}@sha256:{'0' * 64}")
        self.assertEqual(done.returncode, 1)
        self.assertIn("pin 'minio image'", done.stdout)


class Portability(Scratch):
    def check(self, glibc, *flags):
        """Checks a library that needs one symbol of the given glibc version."""
        (self.folder / "versions").write_text(f"GLIBC_{glibc} {{ global: provided; }};")
        link = ["gcc", "-shared", "-fPIC", "-xc", "-", "-xnone", "-o"]
        options = {"cwd": self.folder, "check": True}
        run(*link, "libold.so", "-Wl,--version-script=versions", input="void provided(void) {}", **options)
        user = "void provided(void); void user(void) { provided(); }"
        run(*link, "libuser.so", "libold.so", *flags, input=user, **options)
        return run(ROOT / "container/check-portable.sh", self.folder / "libuser.so")

    def test_debian_12s_glibc_and_a_relative_rpath_pass(self):
        for glibc in ("2.4", "2.36"):
            self.assertEqual(self.check(glibc, "-Wl,-rpath,$ORIGIN").returncode, 0)

    def test_a_newer_glibc_is_refused(self):
        done = self.check("2.38")
        self.assertEqual(done.returncode, 1)
        self.assertIn("needs GLIBC_2.38, but Debian 12 has GLIBC_2.36", done.stdout)

    def test_an_absolute_rpath_is_refused(self):
        done = self.check("2.28", "-Wl,-rpath,$ORIGIN:/opt/gcc/lib")
        self.assertEqual(done.returncode, 1)
        self.assertIn("absolute path", done.stdout)


class SharedTargetFolder(Scratch):
    def test_a_checkout_never_runs_another_checkouts_code(self):
        # Both are written before either is built, so by mtime each looks already built.
        for name in ("one", "two"):
            crate = self.folder / name / "crates/probe"
            (crate / "src").mkdir(parents=True)
            (crate / "Cargo.toml").write_text('[package]\nname = "probe"\nedition = "2024"')
            (crate / "src/main.rs").write_text(f'fn main() {{ print!("{name}") }}')
            shutil.copytree(ROOT / "container", self.folder / name / "container")
        env = os.environ | {"CARGO_TARGET_DIR": str(self.folder / "target")}
        for profile, name in itertools.product(("dev", "release"), ("one", "two", "one")):
            command = ["../../container/with-cargo.sh", "cargo", "run", "--quiet", "--profile", profile]
            self.assertEqual(
                subprocess.check_output(command, cwd=self.folder / name / "crates/probe", env=env), name.encode()
            )
