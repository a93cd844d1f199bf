//! The place that the path of an `ATTACH` names.

use std::path::Path;

use slatebridge::Store;

use crate::call::{Failure, FailureOut, Result, Status, Text, Visitor, guard, text};

/// `expanded` is DuckDB's own reading of `typed`. It takes the scheme off a file URL, but leaves
/// the percent-escapes in, and release 0.1.0 stored databases there.
fn locate(typed: &str, expanded: &str) -> Result<String> {
    if typed == expanded || !typed.starts_with("file:") {
        return Ok(Store::locate(expanded)?);
    }
    let decoded = Store::locate(&format!("file://{expanded}"))?;
    let manifests = |folder: &str| Path::new(folder).join("manifest").canonicalize().ok();
    let holds_objects = |folder: &str| {
        let mut parts = ["manifest", "wal", "compacted"].into_iter();
        parts.any(|part| Path::new(folder).join(part).exists())
    };
    match (holds_objects(expanded), holds_objects(&decoded)) {
        (false, _) => Ok(decoded),
        (true, false) => Ok(expanded.to_owned()),
        (true, true) if manifests(expanded) == manifests(&decoded) => Ok(decoded),
        (true, true) => Err(Failure::invalid(format!(
            "This file URL names {decoded}, but an earlier release read it as {expanded}, and \
             each holds a database. Attach the one that you mean by its path, without file://"
        ))),
    }
}

/// Visits the folder or URL that a path names. `expanded` is DuckDB's reading of `typed`.
#[unsafe(no_mangle)]
extern "C" fn slate_locate(
    typed: Text,
    expanded: Text,
    out: Visitor<Text>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        out.visit(&text(&locate(typed.text("path")?, expanded.text("path")?)?));
        Ok(())
    })
}
