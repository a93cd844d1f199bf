//! Counters: values of eight bytes, each a signed little-endian integer.

use bytes::Bytes;

use crate::{Error, Result};

pub(crate) const BYTES: usize = 8;

pub(crate) fn sum(a: i64, b: i64) -> Result<i64> {
    a.checked_add(b).ok_or_else(|| Error::invalid(format!("a counter overflows: {a} + {b}")))
}

/// `value`, which counts as 0 if it is absent, plus `delta`.
pub(crate) fn add(value: Option<&[u8]>, delta: i64) -> Result<Bytes> {
    let value = value.unwrap_or(&[0; BYTES]);
    let count = value.try_into().map(i64::from_le_bytes).map_err(|_| {
        let length = value.len();
        Error::invalid(format!("cannot add to a value of {length} bytes; a counter has {BYTES}"))
    })?;
    Ok(Bytes::copy_from_slice(&sum(count, delta)?.to_le_bytes()))
}
