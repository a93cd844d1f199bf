//! The names of blobs.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use slatebridge::object_store::path::Path;

pub(crate) const BLOBS_FOLDER: &str = "blobs";
const KEY_PREFIX: u8 = b'b';
/// A bit of the nonce that format 1 never set.
const EXTERNAL: u64 = 1 << 62;

/// Names an immutable value. It is chosen before the commit is numbered, so a
/// commit that has to be sent again is not encoded again.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct BlobId {
    /// The newest version that its writer knew. Keeps keys roughly in time order.
    pub(crate) base: u64,
    nonce: u64,
    index: u32,
}

impl BlobId {
    /// The start of a series that no other writer has, given 62 random bits.
    pub(crate) fn first(base: u64, nonce: u64) -> Self {
        Self { base, nonce, index: 0 }
    }

    pub(crate) fn next(self) -> Self {
        Self { index: self.index + 1, ..self }
    }

    /// What the blobs of one record have in common.
    pub(crate) fn series(self) -> u64 {
        self.nonce & !EXTERNAL
    }

    /// The id that it has as an object of its own, outside the log and SlateDB.
    pub(crate) fn external(self) -> Self {
        Self { nonce: self.nonce | EXTERNAL, ..self }
    }

    pub(crate) fn is_external(self) -> bool {
        self.nonce & EXTERNAL != 0
    }

    pub(crate) fn key(self) -> Bytes {
        let (base, nonce) = (self.base.to_be_bytes(), self.nonce.to_be_bytes());
        let parts = [&[KEY_PREFIX][..], &base, &nonce, &self.index.to_be_bytes()];
        parts.concat().into()
    }

    pub(crate) fn from_key(key: &[u8]) -> Option<Self> {
        let (base, rest) = key.strip_prefix(&[KEY_PREFIX])?.split_first_chunk()?;
        let (nonce, index) = rest.split_first_chunk()?;
        Some(Self {
            base: u64::from_be_bytes(*base),
            nonce: u64::from_be_bytes(*nonce),
            index: u32::from_be_bytes(index.try_into().ok()?),
        })
    }

    /// The object of an external blob.
    pub(crate) fn path(self) -> Path {
        let Self { base, nonce, index } = self;
        format!("{BLOBS_FOLDER}/{base:020}-{nonce:016x}-{index}").into()
    }

    /// `None` for any object that [`BlobId::path`] does not name.
    pub(crate) fn from_path(path: &Path) -> Option<Self> {
        let mut parts = path.filename()?.split('-');
        let id = Self {
            base: parts.next()?.parse().ok()?,
            nonce: u64::from_str_radix(parts.next()?, 16).ok()?,
            index: parts.next()?.parse().ok()?,
        };
        (id.is_external() && id.path() == *path).then_some(id)
    }
}

impl std::fmt::Display for BlobId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.is_external() {
            true => self.path().fmt(f),
            false => self.key().escape_ascii().fmt(f),
        }
    }
}
