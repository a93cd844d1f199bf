//! The seal that ends each manifest and each state of the compaction jobs.
//!
//! SlateDB gives these no checksum, and ignores bytes after their flatbuffer.
//! `docs/reference/guarantees.md` has the layout.

use bytes::{Buf, BufMut, Bytes};
use slatedb::object_store::PutPayload;
use slatedb::object_store::path::Path;

use crate::{Error, Result};

const MAGIC: &[u8; 8] = b"SBSEAL01";
const FIELDS: usize = 24;

/// What was known of the WAL's end when a manifest was written. SlateDB cannot
/// tell a fence from a commit that was emptied, nor say which a missing object was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct WalEnd {
    /// This object holds commits, unless the manifest has no need of it.
    pub(crate) last_commit: u64,
    /// Those after it, up to this one, are fences.
    pub(crate) last: u64,
}

pub(super) fn is_sealed(payload: &PutPayload) -> bool {
    payload.as_ref().last().is_some_and(|bytes| bytes.ends_with(MAGIC))
}

/// `author` makes the object differ from a rival's that says the same.
pub(super) fn seal(payload: &PutPayload, author: u64, wal: WalEnd) -> Bytes {
    let mut bytes = payload.as_ref().concat();
    [author, wal.last_commit, wal.last].into_iter().for_each(|field| bytes.put_u64_le(field));
    bytes.put_u32_le(crc32fast::hash(&bytes));
    bytes.put_slice(MAGIC);
    bytes.into()
}

/// A manifest that is intact, with another seal. The same input gives the same bytes.
pub(crate) fn resealed(bytes: &Bytes, wal: WalEnd) -> Bytes {
    let sealed = bytes.strip_suffix(MAGIC).map(|sealed| sealed.len().saturating_sub(FIELDS + 4));
    seal(&bytes.slice(..sealed.unwrap_or(bytes.len())).into(), 0, wal)
}

/// What the seal says, if there is one.
pub(crate) fn check(path: &Path, bytes: &[u8]) -> Result<Option<WalEnd>> {
    let Some(sealed) = bytes.strip_suffix(MAGIC) else { return Ok(None) };
    let intact = sealed
        .split_last_chunk()
        .filter(|(body, sum)| crc32fast::hash(body).to_le_bytes() == **sum)
        .and_then(|(body, _)| body.last_chunk::<FIELDS>());
    let mut fields = &intact.ok_or_else(|| Error::damaged(path, "fails its checksum"))?[8..];
    Ok(Some(WalEnd { last_commit: fields.get_u64_le(), last: fields.get_u64_le() }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flipped_bit_is_caught_unless_it_only_hides_the_seal() {
        let (path, wal) = (Path::from("m"), WalEnd { last_commit: 7, last: 9 });
        let sealed = seal(&"flatbuffer".into(), 1, wal);
        assert_eq!(check(&path, &sealed).unwrap(), Some(wal));
        for bit in 0..sealed.len() * 8 {
            let mut flipped = sealed.to_vec();
            flipped[bit / 8] ^= 1 << (bit % 8);
            let in_magic = bit / 8 >= sealed.len() - MAGIC.len();
            assert_eq!(check(&path, &flipped).ok(), in_magic.then_some(None), "{bit}");
        }
        assert!(check(&path, MAGIC).is_err());
    }
}
