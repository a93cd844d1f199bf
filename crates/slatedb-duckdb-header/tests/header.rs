//! `slate.h` is what cbindgen makes of the extension's Rust half.

#![cfg(test)]

use std::path::{Path, PathBuf};
use std::{env, fs};

use quote::{format_ident, quote};
use syn::Item;

const REWRITE: &str = "SLATEBRIDGE_REWRITE_HEADER";

/// cbindgen knows types by their bare names, and others of `slatebridge-ffi` would shadow the
/// extension's own.
const BRIDGE_TYPES: [&str; 5] = ["Out", "Owned", "Probe", "Shared", "Slice"];

fn in_crates(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// The items of each source file under `path`, in the order of the files' names.
fn items(path: &Path) -> Vec<Item> {
    if path.is_dir() {
        let mut paths: Vec<_> = path.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
        paths.sort();
        paths.iter().flat_map(|path| items(path)).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let file = syn::parse_file(&fs::read_to_string(path).unwrap());
        file.unwrap_or_else(|error| panic!("{}: {error}", path.display())).items
    } else {
        Vec::new()
    }
}

/// Without their documentation, which is for callers in Rust.
fn bridge_types() -> impl Iterator<Item = Item> {
    items(&in_crates("slatebridge-ffi/src")).into_iter().filter_map(|item| match item {
        Item::Struct(mut item) if BRIDGE_TYPES.iter().any(|name| item.ident == name) => {
            item.attrs.retain(|attribute| !attribute.path().is_ident("doc"));
            Some(item.into())
        }
        _ => None,
    })
}

/// cbindgen can give variants a common prefix or change their case, but not both.
fn with_prefixed_variants(mut item: Item) -> Item {
    if let Item::Enum(item) = &mut item {
        for variant in &mut item.variants {
            variant.ident = format_ident!("Slate{}", variant.ident);
        }
    }
    item
}

/// The crate's own documentation, which holds the conventions of every call.
fn opening() -> String {
    let root = fs::read_to_string(in_crates("slatedb-duckdb/src/lib.rs")).unwrap();
    let lines = root.lines().filter_map(|line| line.strip_prefix("//!"));
    let conventions: String = lines.map(|line| format!("\n//{line}")).collect();
    format!(
        "// Generated from the Rust source by `just header`. Do not edit.\n\
         // clang-format off\n//{conventions}"
    )
}

fn generate() -> String {
    let own = items(&in_crates("slatedb-duckdb/src")).into_iter().map(with_prefixed_variants);
    let all = bridge_types().chain(own).filter(|item| !matches!(item, Item::Mod(_)));
    let source = tempfile::NamedTempFile::new().unwrap();
    fs::write(&source, quote!(#(#all)*).to_string()).unwrap();

    let config = cbindgen::Config::from_file(in_crates("slatedb-duckdb-header/cbindgen.toml"));
    let builder = cbindgen::Builder::new().with_config(config.unwrap()).with_header(opening());
    let mut header = Vec::new();
    builder.with_src(&source).generate().unwrap().write(&mut header);
    String::from_utf8(header).unwrap()
}

#[test]
fn the_header_is_current() {
    let (path, current) = (in_crates("slatedb-duckdb/cpp/slate.h"), generate());
    if env::var_os(REWRITE).is_some() {
        fs::write(&path, &current).unwrap();
    }
    let stored = fs::read_to_string(&path).unwrap();
    let same = stored.lines().zip(current.lines()).take_while(|(old, new)| old == new).count();
    assert!(
        stored == current,
        "slate.h is stale from line {}: run `just header`\n it has: {}\n wanted: {}",
        same + 1,
        stored.lines().nth(same).unwrap_or("its end"),
        current.lines().nth(same).unwrap_or("its end"),
    );
}
