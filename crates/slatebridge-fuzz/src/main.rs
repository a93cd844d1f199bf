//! libFuzzer's entry. `SLATEBRIDGE_FUZZ` names the target, and a panic is a finding.

#![no_main]

// The extension is a static library, which Rust cannot link to.
#[path = "../../slatedb-duckdb/src/options.rs"]
mod options;
#[path = "../../slatedb-duckdb/src/secret/mod.rs"]
mod secret;
mod typed;

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("SLATEBRIDGE_FUZZ").unwrap_or_default().as_str() {
        "locations" => |input| typed::location(&String::from_utf8_lossy(input)),
        "log" => slatebridge_log::fuzzing::cell,
        "settings" => |input| typed::settings(&String::from_utf8_lossy(input)),
        "store" => slatebridge::fuzzing::store,
        "tables" => |input| slatebridge_tables::fuzzing::values(parts(input)),
        other => {
            eprintln!("there is no fuzz target `{other}`");
            std::process::exit(2)
        }
    });

/// An input holds several values, with a separator that mutations seldom make or need.
fn parts(mut input: &[u8]) -> impl Iterator<Item = &[u8]> {
    const SEPARATOR: &[u8] = b"\n--\n";
    std::iter::from_fn(move || {
        let end = input.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
        let part = &input[..end.unwrap_or(input.len())];
        let last = input.is_empty();
        input = end.map_or(&[], |end| &input[end + SEPARATOR.len()..]);
        (!last).then_some(part)
    })
}

/// # Safety
/// `data` points to `size` bytes.
#[unsafe(export_name = "LLVMFuzzerTestOneInput")]
unsafe extern "C" fn test_one_input(data: *const u8, size: usize) -> i32 {
    // SAFETY: libFuzzer's promise, which holds for an empty input too.
    let input = unsafe { std::slice::from_raw_parts(data, size) };
    if std::panic::catch_unwind(|| TARGET(input)).is_err() {
        std::process::abort();
    }
    0
}
