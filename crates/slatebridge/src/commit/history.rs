//! What recent commits did, for as long as a transaction that began before them is open.
//!
//! SlateDB can check conflicts too, but it walks every commit since the oldest open
//! transaction, and keeps them all.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use bytes::Bytes;

use crate::KeyRange;

/// The most that is kept of writes, and again of claims.
const MAX_BYTES: usize = 8 << 20;
/// What a key takes beside its bytes.
const KEY_BYTES: usize = 128;

/// The last commit that touched each key.
#[derive(Default)]
pub(super) struct Touches {
    keys: BTreeMap<Bytes, u64>,
    /// The same keys, by that commit.
    by_age: BTreeSet<(u64, Bytes)>,
    bytes: usize,
    /// Commits up to this one may be missing.
    pub(super) forgotten: u64,
}

impl Touches {
    pub(super) fn note(&mut self, keys: &[Bytes], seq: u64) {
        if keys.iter().map(|key| KEY_BYTES + key.len()).sum::<usize>() > MAX_BYTES {
            return self.forget_all(seq);
        }
        for key in keys {
            // A copy, since the key shares its allocation with values.
            let key = match self.keys.remove_entry(key) {
                Some((key, earlier)) => {
                    self.by_age.remove(&(earlier, key.clone()));
                    key
                }
                None => {
                    self.bytes += KEY_BYTES + key.len();
                    Bytes::copy_from_slice(key)
                }
            };
            self.by_age.insert((seq, key.clone()));
            self.keys.insert(key, seq);
        }
        self.trim(0);
    }

    pub(super) fn forget_all(&mut self, seq: u64) {
        *self = Self { forgotten: seq, ..Self::default() };
    }

    /// Forgets the commits up to `seq`, and more if there is no room.
    fn trim(&mut self, seq: u64) {
        while self.by_age.first().is_some_and(|oldest| oldest.0 <= seq || self.bytes > MAX_BYTES)
            && let Some((touched, key)) = self.by_age.pop_first()
        {
            self.keys.remove(&key);
            self.bytes -= KEY_BYTES + key.len();
            self.forgotten = self.forgotten.max(touched);
        }
    }

    pub(super) fn has_key(&self, key: &[u8], after: u64) -> bool {
        self.keys.get(key).is_some_and(|&seq| seq > after)
    }

    pub(super) fn has_range(&self, range: &KeyRange, after: u64) -> bool {
        let bounds = range.clone().bounds();
        bounds.is_some_and(|bounds| self.keys.range(bounds).any(|(_, &seq)| seq > after))
    }
}

#[derive(Default)]
pub(super) struct History {
    pub(super) writes: Touches,
    pub(super) claims: Touches,
    drops: VecDeque<(u64, KeyRange)>,
    drop_bytes: usize,
    /// Drops up to this commit may be missing.
    pub(super) forgotten_drops: u64,
}

impl History {
    pub(super) fn note_drop(&mut self, range: KeyRange, seq: u64) {
        self.drop_bytes += KEY_BYTES + range.bytes();
        self.drops.push_back((seq, range));
    }

    pub(super) fn drops_after(&self, after: u64) -> impl Iterator<Item = &KeyRange> {
        self.drops.iter().rev().take_while(move |(seq, _)| *seq > after).map(|(_, range)| range)
    }

    /// Forgets the commits up to `seq`, and more if there is no room.
    pub(super) fn trim(&mut self, seq: u64) {
        self.writes.trim(seq);
        self.claims.trim(seq);
        while let Some((dropped, range)) =
            self.drops.pop_front_if(|(dropped, _)| *dropped <= seq || self.drop_bytes > MAX_BYTES)
        {
            self.drop_bytes -= KEY_BYTES + range.bytes();
            self.forgotten_drops = dropped;
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.writes.bytes + self.claims.bytes + self.drop_bytes
    }
}
