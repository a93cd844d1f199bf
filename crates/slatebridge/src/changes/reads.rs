//! The reads that bear on a transaction's commit. No rollback undoes one: it has been seen.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;

use crate::KeyRange;

/// What a read of the latest state found.
#[derive(Clone, Copy)]
pub(crate) struct Observed {
    /// The last commit at that time.
    pub(crate) seq: u64,
    /// The commit that had written the row, if there was a row.
    pub(crate) written_by: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Reads {
    /// Otherwise `keys` and `ranges` stay empty.
    pub(crate) is_serializable: bool,
    pub(crate) keys: BTreeSet<Bytes>,
    pub(crate) ranges: Vec<KeyRange>,
    /// The keys whose conflicts count from a later point than the snapshot.
    pub(crate) observed: BTreeMap<Bytes, Observed>,
    /// The last commit that the transaction could read from, if later than its snapshot.
    pub(crate) newest: u64,
}

impl Reads {
    pub(crate) fn note_key(&mut self, key: &[u8]) {
        if self.is_serializable && !self.keys.contains(key) {
            self.keys.insert(Bytes::copy_from_slice(key));
        }
    }

    pub(crate) fn note_range(&mut self, range: &KeyRange) {
        if self.is_serializable && !self.ranges.last().is_some_and(|last| last.covers(range)) {
            self.ranges.push(range.clone());
        }
    }
}
