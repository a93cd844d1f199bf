//! The shared library, against its headers and from C.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod layout;
mod symbols;

use std::path::{Path, PathBuf};
use std::process::Command;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];

/// Cargo builds it beside the test.
fn library() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("libslatedb_capi.so")
}

fn headers() -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(CRATE).join("include")).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Builds a C99 program against the library, and runs it on an empty folder.
fn run_c(source: &Path) -> String {
    let scratch = tempfile::tempdir().unwrap();
    let program = scratch.path().join("program");
    let mut cc = Command::new("cc");
    cc.args(STRICT).args(["-std=c99", "-pthread", "-I"]).arg(Path::new(CRATE).join("include"));
    stdout(cc.arg(source).arg(library()).arg("-o").arg(&program));
    std::os::unix::fs::symlink(library(), scratch.path().join("libslatedb_capi.so.1")).unwrap();
    stdout(
        Command::new(program).arg(scratch.path().join("db")).env("LD_LIBRARY_PATH", scratch.path()),
    )
}

#[test]
fn each_header_stands_alone_in_c99_and_cxx() {
    for header in headers() {
        for (compiler, language, standard) in
            [("cc", "c", "-std=c99"), ("c++", "c++", "-std=c++11")]
        {
            stdout(
                Command::new(compiler)
                    .args(STRICT)
                    .args(["-fsyntax-only", standard, "-x", language])
                    .arg(&header),
            );
        }
    }
}

#[test]
fn a_c_program_finds_the_contract_kept() {
    assert!(run_c(&Path::new(CRATE).join("tests/abi/contract.c")).ends_with("all kept\n"));
}

#[test]
fn a_storage_engine_finds_its_calls_working() {
    assert!(run_c(&Path::new(CRATE).join("tests/abi/engine.c")).ends_with("all kept\n"));
}

#[test]
fn time_memory_and_stack_stay_within_bounds() {
    assert!(run_c(&Path::new(CRATE).join("tests/abi/bounds.c")).ends_with("all kept\n"));
}

#[test]
fn the_event_loop_example_runs() {
    let output = run_c(&Path::new(CRATE).join("examples/event_loop.c"));
    assert_eq!(output, "opened\ncommitted\napple = red\nbanana = yellow\nclosed\n");
}
