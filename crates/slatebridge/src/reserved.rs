//! The keys that the core keeps for itself. `docs/internals/key-value-format.md` describes them.
//!
//! They sort after almost any other key, so that they seldom widen a sorted file's range,
//! and looking for them then costs no request.

macro_rules! reserved {
    ($name:literal) => {
        &const { join::<{ PREFIX.len() + $name.len() }>($name) }
    };
}

const PREFIX: &[u8] = b"\xff\xff\xff\xff\xff\xff\xff\xffslatebridge/6f1c9e4ab2d84730/";

/// Only ever deleted, when SlateDB needs some write.
pub(crate) const BLANK: &[u8] = reserved!(b"blank");
/// Starts the key of each record of a dropped range.
pub(crate) const DROP: &[u8] = reserved!(b"drop/");
/// Written along with any such record, so that one read tells whether there is news.
pub(crate) const DROPS_CHANGED: &[u8] = reserved!(b"drops");

const fn join<const LENGTH: usize>(name: &[u8]) -> [u8; LENGTH] {
    let mut key = [0; LENGTH];
    let (prefix, rest) = key.split_at_mut(PREFIX.len());
    prefix.copy_from_slice(PREFIX);
    rest.copy_from_slice(name);
    key
}

pub(crate) fn is_reserved(key: &[u8]) -> bool {
    key.starts_with(PREFIX)
}
