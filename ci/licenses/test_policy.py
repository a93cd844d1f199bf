"""The committed policy, shown refusing what it is there to refuse."""

import subprocess

import pytest
from expression import FITS_GPL2, FITS_GPL3, LicenseError, offers
from inventory import ROOT, Component
from report import check_agreement, check_fresh, check_policy, gpl_note, refreshed


def deny(folder, crate, name="engine", license="MIT", source='path = "../dependency"'):
    """Runs cargo-deny with our policy on a program that has one dependency."""
    crate(folder / "dependency", name, license)
    crate(folder / "program", "program", "MIT", f'[dependencies]\n{name} = {{ {source}, version = "1" }}')
    if source.startswith("git"):
        git = ["git", "-C", folder / "dependency", "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Start"]):
            subprocess.run(git + command, check=True)
    subprocess.run(["cargo", "fetch"], cwd=folder / "program", check=True)
    command = ["cargo-deny", "--offline", "check", "--config", ROOT / "deny.toml", "licenses", "bans", "sources"]
    return subprocess.run(command, cwd=folder / "program", capture_output=True, text=True)


@pytest.fixture(autouse=True)
def own_cargo_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))


@pytest.mark.parametrize("license", ["MIT", "GPL-3.0-only OR Apache-2.0"])
def test_a_permissive_choice_passes(tmp_path, crate, license):
    done = deny(tmp_path, crate, license=license)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("license", ["GPL-3.0-only", "AGPL-3.0-or-later", "MIT AND MPL-2.0"])
def test_a_forbidden_licence_is_refused(tmp_path, crate, license):
    done = deny(tmp_path, crate, license=license)
    assert done.returncode != 0
    assert "bans ok, licenses FAILED, sources ok" in done.stdout
    assert license in done.stderr


def test_a_banned_crate_is_refused(tmp_path, crate):
    done = deny(tmp_path, crate, name="openssl-sys")
    assert done.returncode != 0
    assert "bans FAILED, licenses ok, sources ok" in done.stdout


def test_a_git_source_is_refused(tmp_path, crate):
    done = deny(tmp_path, crate, source=f'git = "{(tmp_path / "dependency").as_uri()}"')
    assert done.returncode != 0
    assert "bans ok, licenses ok, sources FAILED" in done.stdout


def test_shipping_a_forbidden_component_that_is_no_crate_is_refused():
    with pytest.raises(LicenseError, match=r"MinIO 1 \(AGPL-3.0-or-later\)"):
        check_policy({"payload": [Component("MinIO", "1", "AGPL-3.0-or-later", "minio")]})


@pytest.mark.parametrize("listing", [[], [{"name": "a", "version": "1", "license": "ISC"}]])
def test_a_disagreement_with_cargo_license_is_refused(tmp_path, listing):
    with pytest.raises(LicenseError, match="a 1 under MIT, but cargo-license says"):
        check_agreement({"payload": [Component("a", "1", "MIT", "a", folder=tmp_path)]}, listing)


def test_a_stale_page_is_refused_until_it_is_refreshed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- generated: crates -->\n\n| a | 1 |\n\n<!-- end -->\nAfter\n")
    check_fresh(page, {"crates": "| a | 1 |"})
    with pytest.raises(LicenseError, match=r"(?s)stale; run `just licenses-update`.*\+\| a \| 2 \|"):
        check_fresh(page, {"crates": "| a | 2 |"})
    assert refreshed(page, {"crates": "new"}) == "Before\n<!-- generated: crates -->\n\nnew\n\n<!-- end -->\nAfter\n"


@pytest.mark.parametrize(
    ("license", "fits_gpl2", "fits_gpl3"),
    [
        ("Apache-2.0", False, True),
        ("Apache-2.0 / MIT", True, True),
        ("Apache-2.0 WITH LLVM-exception", True, True),
        ("MIT AND Apache-2.0", False, True),
        ("ISC AND (Apache-2.0 OR ISC)", True, True),
        ("MIT OR ISC AND Apache-2.0", True, True),
        ("(MIT OR ISC) AND Apache-2.0", False, True),
        ("GPL-2.0-only", True, False),
    ],
)
def test_gpl_compatibility_follows_the_expression(license, fits_gpl2, fits_gpl3):
    assert (offers(license, FITS_GPL2), offers(license, FITS_GPL3)) == (fits_gpl2, fits_gpl3)


@pytest.mark.parametrize("text", ["", "MIT OR", "(MIT", "MIT)", "MIT ISC", "AND MIT"])
def test_a_broken_expression_is_refused(text):
    with pytest.raises(LicenseError, match="not an SPDX"):
        offers(text, FITS_GPL2)


def test_the_gpl_note_does_not_guess_at_an_unknown_licence():
    with pytest.raises(LicenseError, match="does not classify MPL-2.0"):
        gpl_note({"payload": [Component("a", "1", "MPL-2.0", "a")]})
