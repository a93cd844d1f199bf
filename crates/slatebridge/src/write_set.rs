//! A transaction's own writes, as each of its open scans is entitled to see them.
//!
//! SlateDB can buffer writes too, but a scan that is reopened, to read further
//! ahead or after a cancellation, would then see writes made since it began.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use bytes::Bytes;

use crate::limits::{self, MAX_TRANSACTION_BYTES};
use crate::{Order, Result};

/// A point in the transaction's life. A scan sees what was written before its own.
pub(crate) type Generation = u64;

/// A new value, or `None` for a delete.
pub(crate) type Write = Option<Bytes>;

struct Versions {
    latest: (Generation, Write),
    /// Overwritten values that an open scan may still reach, oldest first.
    earlier: Vec<(Generation, Write)>,
}

#[derive(Default)]
pub(crate) struct WriteSet {
    keys: BTreeMap<Bytes, Versions>,
    bytes: usize,
    now: Generation,
    scans: BTreeSet<Generation>,
}

fn size(key: &[u8], value: Option<&[u8]>) -> usize {
    key.len() + value.map_or(0, <[u8]>::len)
}

impl WriteSet {
    /// Copies the write, unless it would take the transaction past its limit.
    pub(crate) fn write(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        let versions = self.keys.get_mut(key);
        let replaced =
            versions.as_ref().map_or(0, |versions| size(key, versions.latest.1.as_deref()));
        let bytes = self.bytes - replaced + size(key, value);
        limits::check_size("the transaction", bytes, MAX_TRANSACTION_BYTES)?;
        self.bytes = bytes;

        let latest = (self.now, value.map(Bytes::copy_from_slice));
        let Some(versions) = versions else {
            self.keys.insert(Bytes::copy_from_slice(key), Versions { latest, earlier: Vec::new() });
            return Ok(());
        };
        let mut all = std::mem::take(&mut versions.earlier)
            .into_iter()
            .chain([std::mem::replace(&mut versions.latest, latest)])
            .peekable();
        while let Some(version) = all.next() {
            let overwritten = all.peek().map_or(self.now, |next| next.0);
            if self.scans.range(version.0 + 1..).next().is_some_and(|&scan| scan <= overwritten) {
                versions.earlier.push(version);
            }
        }
        Ok(())
    }

    pub(crate) fn get(&self, key: &[u8]) -> Option<&Write> {
        self.keys.get(key).map(|versions| &versions.latest.1)
    }

    /// The size of the keys and their latest values.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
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
        range: (Bound<Bytes>, Bound<Bytes>),
        order: Order,
        scan: Generation,
    ) -> Option<(Bytes, Write)> {
        let mut visible = self.keys.range(range).filter_map(|(key, versions)| {
            let mut newest_first =
                [&versions.latest].into_iter().chain(versions.earlier.iter().rev());
            newest_first
                .find(|(written, _)| *written < scan)
                .map(|(_, write)| (key.clone(), write.clone()))
        });
        match order {
            Order::Ascending => visible.next(),
            Order::Descending => visible.next_back(),
        }
    }

    pub(crate) fn into_latest(self) -> impl Iterator<Item = (Bytes, Write)> {
        self.keys.into_iter().map(|(key, versions)| (key, versions.latest.1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_versions_that_a_scan_can_see_are_kept() {
        let mut writes = WriteSet::default();
        writes.write(b"key", Some(b"first")).unwrap();
        let held = writes.open_scan();
        for round in 0..100u8 {
            let passing = writes.open_scan();
            writes.write(b"key", Some(&[round])).unwrap();
            writes.close_scan(passing);
        }
        assert_eq!(writes.keys[&b"key"[..]].earlier.len(), 2);
        let seen = writes.first((Bound::Unbounded, Bound::Unbounded), Order::Ascending, held);
        assert_eq!(seen, Some(("key".into(), Some("first".into()))));
    }
}
