//! Keys, and the envelope around every value. `docs/format.md` is the reference.
//!
//! Values are postcard, which knows no field names: reordering the fields or
//! variants of any stored type changes the format.

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::token::nonce;
use crate::{Error, Result};

const FORMAT: u8 = 1;
const MARKER_PREFIX: &str = "slatebridge-tables ";

pub(crate) const MARKER_KEY: &[u8] = b"format";
pub(crate) const CHECKPOINT_KEY: &[u8] = b"checkpoint";
const BLOB_PREFIX: u8 = b'b';
/// The log sorts last, so asking for records that do not exist yet reads no SST.
const LOG_PREFIX: u8 = b'l';

pub(crate) fn marker() -> Bytes {
    format!("{MARKER_PREFIX}{FORMAT}").into()
}

pub(crate) fn foreign() -> Error {
    Error::Format("this is a SlateDB database, but not a Slatebridge table store".into())
}

fn newer(format: impl std::fmt::Display) -> Error {
    Error::Format(format!(
        "this table store has format {format}, and this release of Slatebridge reads \
         format {FORMAT}: upgrade Slatebridge"
    ))
}

pub(crate) fn check_marker(value: &[u8]) -> Result<()> {
    let text = String::from_utf8_lossy(value);
    match text.strip_prefix(MARKER_PREFIX).map(str::parse::<u64>) {
        Some(Ok(format)) if format == u64::from(FORMAT) => Ok(()),
        Some(Ok(format)) => Err(newer(format)),
        _ => Err(foreign()),
    }
}

pub(crate) fn log_key(version: u64) -> Bytes {
    [&[LOG_PREFIX][..], &version.to_be_bytes()].concat().into()
}

pub(crate) fn log_version(key: &[u8]) -> Option<u64> {
    let version = key.strip_prefix(&[LOG_PREFIX])?.try_into().ok()?;
    Some(u64::from_be_bytes(version))
}

/// Names an immutable value. It is chosen before the commit is numbered, so a
/// commit that has to be sent again is not encoded again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BlobId {
    /// The version that its writer had read. Keeps keys roughly in time order.
    base: u64,
    nonce: u64,
    index: u32,
}

impl BlobId {
    /// The start of a series that no other writer has.
    pub(crate) fn first(base: u64) -> Self {
        Self { base, nonce: nonce(), index: 0 }
    }

    pub(crate) fn next(self) -> Self {
        Self { index: self.index + 1, ..self }
    }

    pub(crate) fn key(self) -> Bytes {
        let (base, nonce) = (self.base.to_be_bytes(), self.nonce.to_be_bytes());
        let parts = [&[BLOB_PREFIX][..], &base, &nonce, &self.index.to_be_bytes()];
        parts.concat().into()
    }

    pub(crate) fn from_key(key: &[u8]) -> Option<Self> {
        let (base, rest) = key.strip_prefix(&[BLOB_PREFIX])?.split_first_chunk()?;
        let (nonce, index) = rest.split_first_chunk()?;
        Some(Self {
            base: u64::from_be_bytes(*base),
            nonce: u64::from_be_bytes(*nonce),
            index: u32::from_be_bytes(index.try_into().ok()?),
        })
    }
}

/// A type that is stored as a value of its own.
pub(crate) trait Stored: Serialize + DeserializeOwned {
    /// What messages call it.
    const NAME: &str;

    /// Checks what decoding alone does not, so that no later use can panic.
    fn validate(&mut self) -> Result<()>;
}

/// The checksum covers the key too, so a value in the wrong place is caught.
fn checksum(key: &[u8], body: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(body);
    hasher.finalize().to_le_bytes()
}

pub(crate) fn encode<T: Stored>(key: &[u8], value: &T) -> Result<Bytes> {
    let mut bytes = postcard::to_extend(value, vec![FORMAT])
        .map_err(|error| Error::invalid(format!("cannot encode a {}: {error}", T::NAME)))?;
    bytes.extend(checksum(key, &bytes));
    bytes.shrink_to_fit();
    Ok(bytes.into())
}

pub(crate) fn decode<T: Stored>(key: &[u8], bytes: &[u8]) -> Result<T> {
    let damaged = |why: &dyn std::fmt::Display| {
        Error::damaged(format!("{} {}: {why}", T::NAME, key.escape_ascii()))
    };
    let body = match bytes.split_last_chunk() {
        Some((body, sum)) if *sum == checksum(key, body) => body,
        _ => return Err(damaged(&"wrong checksum")),
    };
    let mut value: T = match body {
        [FORMAT, payload @ ..] => match postcard::take_from_bytes(payload) {
            Ok((value, [])) => value,
            Ok(_) => return Err(damaged(&"bytes after its end")),
            Err(error) => return Err(damaged(&error)),
        },
        [format, ..] if *format > FORMAT => return Err(newer(format)),
        _ => return Err(damaged(&"no format number")),
    };
    value.validate().map_err(|error| damaged(&error))?;
    Ok(value)
}

#[cfg(test)]
mod tests;
