//! A transaction's own writes, as each of its open scans is entitled to see them.
//!
//! SlateDB can buffer writes too, but a scan that is reopened, to read further
//! ahead or after a cancellation, would then see writes made since it began.

use std::collections::{BTreeMap, BTreeSet};

use bytes::{Bytes, BytesMut};

use super::Entry;
use crate::Order;
use crate::range::Bounds;

/// A point in the transaction's life. A scan sees what was written before its own.
pub(crate) type Generation = u64;

/// Small keys and values share an allocation of up to this size, which any of them keeps alive.
const CHUNK_BYTES: usize = 4 << 10;

/// `None` stands for a write that was undone.
struct Versions {
    latest: (Generation, Option<Entry>),
    /// Overwritten values that an open scan may still reach, oldest first.
    earlier: Vec<(Generation, Option<Entry>)>,
}

#[derive(Default)]
pub(crate) struct WriteSet {
    keys: BTreeMap<Bytes, Versions>,
    now: Generation,
    scans: BTreeSet<Generation>,
    chunk: BytesMut,
    copied: usize,
}

impl WriteSet {
    /// A copy that SlateDB can keep. Chunks grow with the transaction, so little is left over.
    pub(super) fn copy(&mut self, bytes: &[u8]) -> Bytes {
        if bytes.len() > CHUNK_BYTES / 8 {
            return Bytes::copy_from_slice(bytes);
        }
        if self.chunk.capacity() < bytes.len() {
            let size = (self.copied / 4).min(CHUNK_BYTES).max(bytes.len());
            self.chunk = BytesMut::with_capacity(size);
        }
        self.copied += bytes.len();
        self.chunk.extend_from_slice(bytes);
        self.chunk.split().freeze()
    }

    /// Returns what it replaces.
    pub(super) fn set(&mut self, key: &[u8], entry: Option<Entry>) -> Option<Entry> {
        let found = if self.is_past_the_end(key) { None } else { self.keys.get_mut(key) };
        let Some(versions) = found else {
            let key = self.copy(key);
            self.keys.insert(key, Versions { latest: (self.now, entry), earlier: Vec::new() });
            return None;
        };
        let replaced = std::mem::replace(&mut versions.latest, (self.now, entry));
        let mut all =
            std::mem::take(&mut versions.earlier).into_iter().chain([replaced.clone()]).peekable();
        while let Some(version) = all.next() {
            let overwritten = all.peek().map_or(self.now, |next| next.0);
            if self.scans.range(version.0 + 1..).next().is_some_and(|&scan| scan <= overwritten) {
                versions.earlier.push(version);
            }
        }
        if versions.latest.1.is_none() && versions.earlier.is_empty() {
            self.keys.remove(key);
        }
        replaced.1
    }

    pub(crate) fn get(&self, key: &[u8]) -> Option<&Entry> {
        if self.is_past_the_end(key) { None } else { self.keys.get(key)?.latest.1.as_ref() }
    }

    /// Loads come in key order, for which a search compares every key on its way down.
    fn is_past_the_end(&self, key: &[u8]) -> bool {
        self.keys.last_key_value().is_none_or(|(last, _)| key > &last[..])
    }

    pub(crate) fn open_scan(&mut self) -> Generation {
        self.now += 1;
        self.scans.insert(self.now);
        self.now
    }

    pub(crate) fn close_scan(&mut self, scan: Generation) {
        self.scans.remove(&scan);
    }

    /// The first write in `range`, which must not be inverted, that `scan` sees.
    pub(crate) fn first(
        &self,
        range: Bounds,
        order: Order,
        scan: Generation,
    ) -> Option<(Bytes, Entry)> {
        let mut visible = self.keys.range(range).filter_map(|(key, versions)| {
            let mut newest_first =
                [&versions.latest].into_iter().chain(versions.earlier.iter().rev());
            let (_, entry) = newest_first.find(|(written, _)| *written < scan)?;
            Some((key.clone(), entry.clone()?))
        });
        match order {
            Order::Ascending => visible.next(),
            Order::Descending => visible.next_back(),
        }
    }

    pub(super) fn keys_in(&self, range: Bounds) -> Vec<Bytes> {
        self.keys.range(range).map(|(key, _)| key.clone()).collect()
    }

    pub(crate) fn latest(&self) -> impl Iterator<Item = (&Bytes, &Entry)> {
        self.keys.iter().filter_map(|(key, versions)| Some((key, versions.latest.1.as_ref()?)))
    }

    pub(crate) fn into_latest(self) -> impl Iterator<Item = (Bytes, Entry)> {
        self.keys.into_iter().filter_map(|(key, versions)| Some((key, versions.latest.1?)))
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Bound;

    use super::*;
    use crate::changes::Write;

    #[test]
    fn only_versions_that_a_scan_can_see_are_kept() {
        let entry = |n| Some(Entry { write: Write::Add(n), is_checked: true, savepoint: 0 });
        let mut writes = WriteSet::default();
        writes.set(b"key", entry(-1));
        let held = writes.open_scan();
        for round in 0..100 {
            let passing = writes.open_scan();
            writes.set(b"key", entry(round));
            writes.close_scan(passing);
        }
        assert_eq!(writes.keys[&b"key"[..]].earlier.len(), 2);
        let seen = writes.first((Bound::Unbounded, Bound::Unbounded), Order::Ascending, held);
        assert!(matches!(seen, Some((_, Entry { write: Write::Add(-1), .. }))));
    }
}
