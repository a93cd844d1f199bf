"""Plants changes in a small crate."""

import subprocess
from pathlib import Path

import pytest
from surface import Surface

HANDLE = """
#[derive(Clone)] pub struct Handle { id: u8 }
impl Handle { pub async fn get(&self, key: &[u8]) -> Option<Self> { None } }
"""
REST = """
pub enum Code { Ok, Bad(u8) }
#[non_exhaustive] pub enum Kind { Other }
pub struct Options { pub size: usize }
#[non_exhaustive] pub struct Config { pub size: usize }
pub trait Layer { fn wrap(&self); }
pub const fn open<T: Send>(with: T, _: &Handle) -> T { with }
pub mod limits { pub const KEY: usize = 1; }
"""
RELEASED = f"mod private {{ {HANDLE} }} pub use private::Handle; {REST}"


def lines(folder, source, released=(), dependency=""):
    folder.mkdir()

    def run(program, name, text, *options):
        command = [program, "-", "--edition=2024", "--crate-type=lib", f"--crate-name={name}", "-Awarnings", *options]
        subprocess.run([*command, "--out-dir", folder], input=text, text=True, check=True)

    rustdoc = Path(__file__).with_name("rustdoc.sh")
    options = []
    if dependency:
        run("rustc", "lower", dependency, "--emit=metadata")
        run(rustdoc, "lower", dependency)
        options = [f"--extern=lower={folder}/liblower.rmeta"]
    run(rustdoc, "ours", source, *options)
    return Surface(folder, ["ours"], released).lines()


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return lines(tmp_path_factory.mktemp("api") / "released", RELEASED)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("pub const KEY", "const KEY", "ours::limits::KEY"),
        ("KEY: usize", "KEY: u64", "ours::limits::KEY"),
        ("pub async fn get", "async fn get", "ours::Handle::get"),
        ("pub async fn get", "pub fn get", "ours::Handle::get"),
        ("key: &[u8]", "key: &str", "ours::Handle::get"),
        ("(&self, key", "(&mut self, key", "ours::Handle::get"),
        ("Option<Self>", "Option<crate::Code>", "ours::Handle::get"),
        ("<T: Send>", "<T: Send + Sync>", "ours::open"),
        ("pub const fn", "pub fn", "ours::open"),
        ("#[derive(Clone)]", "", "Clone for ours::Handle"),
        ("id: u8", "id: std::rc::Rc<u8>", "Send for ours::Handle"),
        ("id: u8", "id: std::cell::Cell<u8>", "Sync for ours::Handle"),
        ("Bad(u8)", "Bad(u8), Worse", "ours::Code"),
        ("Bad(u8)", "Bad(u8, u8)", "ours::Code::Bad"),
        ("pub enum Code", "#[non_exhaustive] pub enum Code", "ours::Code"),
        ("{ Other }", "{ Another }", "ours::Kind::Other"),
        ("Options {", "Options { pub more: u8,", "ours::Options"),
        ("Options {", "Options { hidden: u8,", "ours::Options"),
        ("Options {", "Options { #[doc(hidden)] pub hidden: u8,", "ours::Options"),
        ("Config { pub size: usize", "Config { pub size: u8", "ours::Config::size"),
        ("fn wrap(&self);", "fn wrap(&self); fn more(&self);", "ours::Layer"),
    ],
)
def test_a_break_is_named(tmp_path, released, old, new, named):
    source = RELEASED.replace(old, new)
    assert any(named in line for line in released - lines(tmp_path / "today", source, released))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("private", "elsewhere"),
        ("pub use private::Handle;", "pub use private::*;"),
        ("pub use private::Handle;", "pub use private::{Handle, Handle as H};"),
        ("key: &[u8]) -> Option<Self>", "renamed: &[u8]) -> Option<Handle>"),
        ("<T: Send>(with: T, _: &Handle) -> T", "<T>(with: T, _: &Handle) -> T where T: Send"),
        ("id: u8", "id: u8, more: String"),
        ("{ Other }", "{ Other, Another }"),
        ("Config {", "Config { pub more: u8,"),
        ("fn wrap(&self);", "fn wrap(&self); fn more(&self) {}"),
    ],
)
def test_a_compatible_change_passes(tmp_path, released, old, new):
    assert old in RELEASED
    assert released <= lines(tmp_path / "today", RELEASED.replace(old, new), released)


@pytest.mark.parametrize("derive", ["#[derive(Clone)]", ""])
def test_an_item_is_followed_into_another_crate(tmp_path, released, derive):
    lower = f"mod inner {{ {HANDLE.replace('#[derive(Clone)]', derive)} }} pub use inner::Handle;"
    lost = released - lines(tmp_path / "today", f"pub use lower::Handle; {REST}", released, lower)
    assert lost == (set() if derive else {"impl core::Clone for ours::Handle"})
