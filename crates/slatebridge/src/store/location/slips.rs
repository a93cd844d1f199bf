//! URLs with a slip of the hand in them.
//!
//! Any text is a folder's name. Taking one of these for that would leave on a
//! local disk what its owner believes to be in a bucket.

use crate::Error;

const TO_A_FOLDER: &str = "If you do mean a local folder of this name, put ./ before it";

/// The refusal for `url`, which is not a well-formed URL, if it was meant as one.
pub(super) fn refusal(url: &str) -> Option<Error> {
    let (text, prefixed) = unwrapped(url);
    let after = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
    let name = text[..text.len() - after.len()].to_ascii_lowercase();
    let rest = after.trim_start_matches([':', ';', '/', '\\', ' ']);
    let gap = after[..after.len() - rest.len()].replace('\\', "/");
    let resembles = gap.contains(':') || gap.matches('/').count() > 1;

    let why = match name.as_str() {
        "file" if resembles => likely("file:///", rest),
        "gcs" if resembles => likely("gs://", rest),
        "s3n" if resembles => likely("s3://", rest),
        "memory" if resembles => likely("memory://", ""),
        _ if resembles && super::provider(&name).is_some() => likely(&format!("{name}://"), rest),
        "http" | "https" if resembles => unsupported(&name),
        _ if name.len() > 1 && gap.starts_with(":/") => unsupported(&name),
        _ if prefixed => "`slatedb:` and `ducklake:` belong only at the start of a path in \
                          DuckDB's ATTACH; give the folder or URL alone"
            .into(),
        _ if url.split_once("://").is_some_and(|(before, _)| !before.contains('/')) => {
            "a URL must start with its scheme, as in s3://bucket/prefix".into()
        }
        _ => return None,
    };
    Some(Error::invalid(format!("{why}. {TO_A_FOLDER}")))
}

pub(super) fn unsupported(scheme: &str) -> String {
    format!(
        "the URL scheme `{scheme}` is not supported; use file, s3, r2, gs, az or memory, and give a \
         server's address as the store option `endpoint`"
    )
}

/// Takes off what comes along with a pasted URL, and says whether DuckDB's prefixes did.
fn unwrapped(url: &str) -> (&str, bool) {
    let wraps = |c: char| c.is_whitespace() || "'\"`‘’“”<>\u{feff}\u{200b}".contains(c);
    let (mut text, mut prefixed) = (url.trim_matches(wraps), false);
    while let Some((prefix, rest)) = text.split_once(':')
        && ["slatedb", "ducklake"].iter().any(|known| prefix.eq_ignore_ascii_case(known))
    {
        (text, prefixed) = (rest.trim_matches(wraps), true);
    }
    (text, prefixed)
}

/// `rest` is quoted only if it is a plain path, which has no room for a credential.
fn likely(start: &str, rest: &str) -> String {
    let rest = rest.replace('\\', "/");
    let plain = rest.chars().all(|c| c.is_alphanumeric() || "/-._ ".contains(c));
    format!("this looks like a mistyped URL: write {start}{}", if plain { &rest } else { "…" })
}
