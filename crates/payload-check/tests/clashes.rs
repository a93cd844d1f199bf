//! Runs the real program on small trees.
#![cfg(test)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

/// Makes `path/` as a directory, `path -> target` as a symlink and anything else as a file.
fn make(root: &Path, entry: &str) {
    let (name, target) = entry.split_once(" -> ").unwrap_or((entry, ""));
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    if name.ends_with('/') {
        fs::create_dir_all(path).unwrap();
    } else if target.is_empty() {
        fs::write(path, "same bytes").unwrap();
    } else {
        symlink(target, path).unwrap();
    }
}

fn run(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_payload-check"));
    let output = command.current_dir(folder).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

/// Checks payloads `one` and `two` on a base, and returns the clashes reported.
fn clashes(base: &[&str], one: &[&str], two: &[&str]) -> Vec<String> {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let unique = NEXT.fetch_add(1, Ordering::Relaxed);
    let folder =
        std::env::temp_dir().join(format!("payload-check-{}-{unique}", std::process::id()));
    for (name, entries) in [("base", base), ("one", one), ("two", two)] {
        fs::create_dir_all(folder.join(name)).unwrap();
        entries.iter().for_each(|entry| make(&folder.join(name), entry));
    }
    let (status, errors) = run(&folder, &["base", "one/", "two"]);
    fs::remove_dir_all(folder).unwrap();
    assert_eq!(status, i32::from(!errors.is_empty()), "{errors}");
    errors.lines().map(|line| line.replace("payload-check: clash: ", "")).collect()
}

#[test]
fn payloads_may_share_directories() {
    let found = clashes(
        &["usr/lib/libc.so", "lib -> usr/lib"],
        &["usr/lib/a.so", "usr/x/"],
        &["usr/lib/b.so", "usr/x/"],
    );
    assert_eq!(found, [""; 0]);
}

#[test]
fn the_same_file_clashes_even_with_equal_content() {
    assert_eq!(
        clashes(&[], &["usr/lib/a.so"], &["usr/lib/a.so"]),
        ["/usr/lib/a.so is a file in payload 'one' and a file in payload 'two'"]
    );
}

#[test]
fn dangling_symlinks_clash_with_symlinks_and_files() {
    assert_eq!(
        clashes(&[], &["a -> gone", "b -> gone"], &["a -> gone", "b"]),
        [
            "/a is a symlink in payload 'one' and a symlink in payload 'two'",
            "/b is a symlink in payload 'one' and a file in payload 'two'",
        ]
    );
}

#[test]
fn a_file_clashes_with_a_directory_in_either_order() {
    assert_eq!(
        clashes(&[], &["a", "b/inner"], &["a/", "b"]),
        [
            "/a is a file in payload 'one' and a directory in payload 'two'",
            "/b is a directory in payload 'one' and a file in payload 'two'",
        ]
    );
}

#[test]
fn nothing_of_the_base_image_may_be_overwritten() {
    assert_eq!(
        clashes(&["bin/sh", "etc/", "var"], &["bin/sh", "etc"], &["var/log"]),
        [
            "/bin/sh is a file in the base image and a file in payload 'one'",
            "/etc is a directory in the base image and a file in payload 'one'",
            "/var is a file in the base image and a directory in payload 'two'",
        ]
    );
}

#[test]
fn a_clash_cannot_hide_behind_a_symlinked_directory() {
    assert_eq!(
        clashes(&["usr/lib/", "lib -> usr/lib"], &["lib/a.so"], &["usr/lib/a.so"]),
        ["/lib is a symlink in the base image and a directory in payload 'one'"]
    );
}

#[test]
fn a_missing_payload_is_an_error_not_a_pass() {
    let (status, errors) = run(Path::new("/"), &["/", "/no-such-payload"]);
    assert_eq!(status, 2);
    assert!(errors.contains("/no-such-payload"), "{errors}");
    assert_eq!(run(Path::new("/"), &["/"]).0, 2);
}
