//! The functions that the headers declare, the source defines and the library exports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use crate::{CRATE, headers, library, stdout};

/// By name: what each parameter is called, and the kind of register that it takes.
type Functions = BTreeMap<String, Vec<(String, &'static str)>>;

fn functions(
    source: &str,
    start: &str,
    parameter: fn(&str) -> (String, &'static str),
) -> Functions {
    let parse = |text: &str| {
        let (name, rest) = text.split_once('(')?;
        let name = name
            .split('<')
            .next()
            .filter(|name| name.chars().all(|c| c.is_ascii_lowercase() || c == '_'))?;
        // Rust's parameters have commas of their own, after a lifetime.
        let list = rest.split_once(')')?.0.replace("'_,", "").replace("'a,", "");
        let parameters =
            list.split(',').map(str::trim).filter(|text| !matches!(*text, "" | "void"));
        Some((format!("slatedb_{name}"), parameters.map(parameter).collect()))
    };
    source.match_indices(start).filter_map(|(at, _)| parse(&source[at + start.len()..])).collect()
}

fn declared() -> Functions {
    let preprocess = |header| stdout(Command::new("cc").args(["-E", "-P"]).arg(header));
    functions(&headers().into_iter().map(preprocess).collect::<String>(), "slatedb_", |text| {
        let (of_type, name) = text.rsplit_once([' ', '*']).unwrap();
        let kind = match of_type {
            "int" => "int",
            "size_t" => "size",
            "uint64_t" => "u64",
            "int64_t" => "i64",
            "slatedb_completion_t" => "completion",
            _ => "pointer",
        };
        (name.to_owned(), kind)
    })
}

fn defined() -> Functions {
    let files = std::fs::read_dir(Path::new(CRATE).join("src")).unwrap();
    let source: String =
        files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    functions(&source, "extern \"C\" fn slatedb_", |text| {
        let (name, of_type) = text.split_once(": ").unwrap();
        let kind = match of_type {
            "c_int" => "int",
            "usize" => "size",
            "u64" => "u64",
            "i64" => "i64",
            "Completion" => "completion",
            _ => "pointer",
        };
        (name.to_owned(), kind)
    })
}

#[test]
fn the_library_exports_what_the_headers_declare_and_nothing_else() {
    let symbols = stdout(
        Command::new("nm").args(["--dynamic", "--defined-only", "--just-symbols"]).arg(library()),
    );
    let exported: BTreeSet<_> = symbols.lines().map(str::to_owned).collect();
    assert!(exported.contains("slatedb_open"));
    assert_eq!(exported, declared().into_keys().collect());
}

#[test]
fn every_function_takes_the_parameters_that_its_header_declares() {
    assert_eq!(defined(), declared());
}

/// The compiler refuses a prototype that differs in any type from the header's.
#[test]
fn the_headers_keep_every_released_prototype() {
    let baseline = Path::new(CRATE).join("tests/prototypes.txt");
    let mut cc = Command::new("cc");
    cc.args(headers().iter().flat_map(|header| ["-include".as_ref(), header.as_os_str()]));
    stdout(cc.args(["-fsyntax-only", "-xc"]).arg(&baseline));

    let released = std::fs::read_to_string(baseline).unwrap();
    let released = functions(&released, "slatedb_", |_| Default::default());
    assert!(released.keys().eq(declared().keys()), "a function is gone, or is new to the baseline");
}
