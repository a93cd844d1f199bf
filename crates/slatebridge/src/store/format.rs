//! The mark of key-value format 2, which `docs/internals/key-value-format.md` describes.
//!
//! A manifest starts with SlateDB's version of it, in two bytes, of which the first is zero.
//! Format 2 has its own number there, so that whatever does not know the format refuses the
//! database. SlateDB itself is shown the manifest without it.

use bytes::Bytes;
use slatedb::object_store::PutPayload;

use crate::{Error, Result};

const MARK: u8 = 2;

pub(crate) fn is_marked(manifest: &[u8]) -> bool {
    manifest.first() == Some(&MARK)
}

/// `manifest` with the mark, or without.
pub(crate) fn with_mark(manifest: impl Into<PutPayload>, marked: bool) -> Bytes {
    let mut bytes = manifest.into().as_ref().concat();
    if let Some(first) = bytes.first_mut().filter(|first| [0, MARK].contains(first)) {
        *first = if marked { MARK } else { 0 };
    }
    bytes.into()
}

/// Refuses a manifest, known to be intact, of a later format.
pub(crate) fn check_known(manifest: &[u8]) -> Result<()> {
    match manifest.first() {
        Some(&format) if format > MARK => Err(Error::invalid(format!(
            "the database has key-value format {format}; this release reads formats 1 and 2"
        ))),
        _ => Ok(()),
    }
}
