//! Keys, object names, and the envelope around every value. `docs/internals/format.md` is the reference.
//!
//! Values are postcard, which knows no field names: reordering the fields or
//! variants of any stored type changes the format.

mod blob_id;
mod blocks;
pub(crate) mod chunk;
mod decimals;
pub(crate) mod v1;
pub(crate) mod v2;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};
pub(crate) use blob_id::{BLOBS_FOLDER, BlobId};
pub(crate) use blocks::Packer;

pub(crate) const FORMAT: u8 = 2;
const MARKER_PREFIX: &str = "slatebridge-tables ";

pub(crate) const MARKER_KEY: &[u8] = b"format";
pub(crate) const CHECKPOINT_KEY: &[u8] = b"checkpoint";
/// Records sort last, so asking for those that do not exist yet reads no SST.
const RECORD_PREFIX: u8 = b'l';
const BASE_PREFIX: u8 = b'c';

/// The formats that this release reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    One,
    Two,
}

pub(crate) fn marker() -> Bytes {
    format!("{MARKER_PREFIX}{FORMAT}").into()
}

pub(crate) fn foreign() -> Error {
    Error::Format("this is a SlateDB database, but not a Slatebridge table store".into())
}

fn newer(format: impl std::fmt::Display) -> Error {
    Error::Format(format!(
        "this table store has format {format}, and this release of Slatebridge reads \
         formats up to {FORMAT}: upgrade Slatebridge"
    ))
}

pub(crate) fn is_marker(value: &[u8]) -> bool {
    value.starts_with(MARKER_PREFIX.as_bytes())
}

pub(crate) fn read_marker(value: &[u8]) -> Result<Format> {
    let text = String::from_utf8_lossy(value);
    match text.strip_prefix(MARKER_PREFIX).map(str::parse::<u64>) {
        Some(Ok(1)) => Ok(Format::One),
        Some(Ok(2)) => Ok(Format::Two),
        Some(Ok(format @ 3..)) => Err(newer(format)),
        _ => Err(foreign()),
    }
}

pub(crate) fn record_key(version: u64) -> Bytes {
    [&[RECORD_PREFIX][..], &version.to_be_bytes()].concat().into()
}

pub(crate) fn base_key(version: u64) -> Bytes {
    [&[BASE_PREFIX][..], &version.to_be_bytes()].concat().into()
}

pub(crate) fn record_version(key: &[u8]) -> Option<u64> {
    let version = key.strip_prefix(&[RECORD_PREFIX])?.try_into().ok()?;
    Some(u64::from_be_bytes(version))
}

/// A type that is stored as a value of its own.
pub(crate) trait Stored: Serialize + DeserializeOwned {
    /// What messages call it.
    const NAME: &str;

    /// Checks what decoding alone does not, so that no later use can panic.
    fn validate(&mut self) -> Result<()>;

    /// Reads a payload of format 1, where that differs.
    fn from_format_1(payload: &[u8]) -> Result<Self> {
        parse(payload)
    }
}

/// The checksum covers the key too, so a value in the wrong place is caught.
fn checksum(key: &[u8], body: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(key);
    hasher.update(body);
    hasher.finalize().to_le_bytes()
}

pub(crate) fn encode<T: Stored>(key: &[u8], value: &T) -> Result<Bytes> {
    body(value).map(|body| seal(key, body))
}

/// An envelope without its checksum, which does not depend on where it will be stored.
pub(crate) fn body<T: Stored>(value: &T) -> Result<Vec<u8>> {
    postcard::to_extend(value, vec![FORMAT])
        .map_err(|error| Error::invalid(format!("cannot encode a {}: {error}", T::NAME)))
}

pub(crate) fn seal(key: &[u8], mut body: Vec<u8>) -> Bytes {
    body.reserve_exact(4);
    body.extend(checksum(key, &body));
    body.shrink_to_fit();
    body.into()
}

/// What an envelope holds before its checksum, if that is right for `key`.
pub(crate) fn unseal<'a>(key: &[u8], bytes: &'a [u8]) -> Option<&'a [u8]> {
    let (body, sum) = bytes.split_last_chunk()?;
    (*sum == checksum(key, body)).then_some(body)
}

pub(crate) fn parse<T: DeserializeOwned>(payload: &[u8]) -> Result<T> {
    match postcard::take_from_bytes(payload) {
        Ok((value, [])) => Ok(value),
        Ok(_) => Err(Error::invalid("bytes after its end")),
        Err(error) => Err(Error::invalid(error.to_string())),
    }
}

pub(crate) fn decode<T: Stored>(key: &[u8], bytes: &[u8]) -> Result<T> {
    decode_at(&key.escape_ascii(), key, bytes)
}

/// `place` is where a message says that the value is.
pub(crate) fn decode_at<T: Stored>(
    place: &dyn std::fmt::Display,
    key: &[u8],
    bytes: &[u8],
) -> Result<T> {
    let damaged =
        |why: &dyn std::fmt::Display| Error::damaged(format!("{} {place}: {why}", T::NAME));
    let value = match unseal(key, bytes).ok_or_else(|| damaged(&"wrong checksum"))? {
        [FORMAT, payload @ ..] => parse(payload),
        [1, payload @ ..] => T::from_format_1(payload),
        [format, ..] if *format > FORMAT => return Err(newer(format)),
        _ => return Err(damaged(&"no format number")),
    };
    value.and_then(|mut value| value.validate().map(|()| value)).map_err(|error| damaged(&error))
}

#[cfg(test)]
mod chunk_tests;
#[cfg(test)]
mod tests;
