//! The sizes that a transaction accepts.

use crate::{Error, Result};

/// The longest key. The shortest has one byte.
pub const MAX_KEY_BYTES: usize = 1 << 20;
/// The longest value.
pub const MAX_VALUE_BYTES: usize = 256 << 20;
/// The most that one transaction's keys and values may add up to.
pub const MAX_TRANSACTION_BYTES: usize = 1 << 30;
/// The most keys that one call reads.
pub const MAX_KEYS_AT_ONCE: usize = 1 << 16;
/// The most that the dropped ranges which await compaction may take: their bounds, and 64 bytes each.
pub const MAX_DROPPED_BYTES: usize = 1 << 20;

/// Refuses `bytes` past `limit`, naming `what` they belong to.
pub fn check_size(what: &str, bytes: usize, limit: usize) -> Result<()> {
    if bytes > limit {
        let mib = limit >> 20;
        return Err(Error::invalid(format!("{what} has {bytes} bytes; the limit is {mib} MiB")));
    }
    Ok(())
}

/// Refuses a key that is empty or too long.
pub fn check_key(key: &[u8]) -> Result<()> {
    if key.is_empty() {
        return Err(Error::invalid("the key is empty; a key has at least one byte"));
    }
    check_size("the key", key.len(), MAX_KEY_BYTES)
}

/// Refuses too many keys for one call.
pub fn check_count(keys: usize) -> Result<()> {
    if keys > MAX_KEYS_AT_ONCE {
        return Err(Error::invalid(format!(
            "{keys} keys at once; the limit is {MAX_KEYS_AT_ONCE}"
        )));
    }
    Ok(())
}
