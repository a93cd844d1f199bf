//! The writer's cache of single rows, which respects snapshots.
//!
//! An entry is its key's latest state, and says since when. A commit removes the entries of
//! its keys before any snapshot can see it, so an entry serves every snapshot since then.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use bytes::Bytes;
use foldhash::quality::FixedState;
use parking_lot::Mutex;

use super::{Cache, Item, Key, Lookups};
use crate::source::Version;

const STRIPES: usize = 1024;
/// A larger row is about as cheap to take from its block.
const MAX_ROW_BYTES: usize = 4 << 10;

pub(super) struct Entry {
    /// The key, and then the value. A copy, since a slice would keep its whole block.
    row: Bytes,
    key_len: usize,
    /// Its sequence number and expiry, or `None` if the key is absent.
    version: Option<(u64, Option<i64>)>,
    valid_from: u64,
}

impl Entry {
    pub(super) fn bytes(&self) -> usize {
        self.row.len()
    }
}

/// What is known of all the keys that hash to it.
#[derive(Default)]
struct Stripe {
    last_written: u64,
    has_been_cached: bool,
}

pub(crate) struct RowCache {
    cache: Arc<Cache>,
    stripes: Box<[Mutex<Stripe>]>,
    /// The last commit that may have changed any key.
    cleared_at: AtomicU64,
    pub(crate) lookups: Lookups,
}

impl RowCache {
    pub(crate) fn new(cache: Arc<Cache>) -> Self {
        let stripes = (0..STRIPES).map(|_| Mutex::default()).collect();
        Self { cache, stripes, cleared_at: AtomicU64::new(0), lookups: Lookups::default() }
    }

    fn place(&self, key: &[u8]) -> (Key, &Mutex<Stripe>) {
        let hash = FixedState::default().hash_one(key);
        (Key::Row(self.cache.user, hash), &self.stripes[hash as usize % STRIPES])
    }

    /// What the snapshot at `seq` has for `key`, if that is known.
    pub(crate) fn get(&self, key: &[u8], seq: u64) -> Option<Option<Version>> {
        let found = self.cache.budget.entries.get(&self.place(key).0);
        self.lookups.count(found.and_then(|found| {
            let Item::Row(entry) = found.value() else { return None };
            let is_valid = (self.cleared_at.load(SeqCst)..=seq).contains(&entry.valid_from);
            let version =
                |(seq, expires)| Version { value: entry.row.slice(entry.key_len..), seq, expires };
            (is_valid && entry.row[..entry.key_len] == *key).then(|| entry.version.map(version))
        }))
    }

    /// Keeps what the snapshot at `seq` has for `key`, unless that may be out of date.
    pub(crate) fn insert(&self, key: &[u8], seq: u64, found: Option<&Version>) {
        let value = found.map_or(&[][..], |found| &found.value);
        if key.len() + value.len() > MAX_ROW_BYTES {
            return;
        }
        let (place, stripe) = self.place(key);
        let mut stripe = stripe.lock();
        let valid_from = stripe.last_written.max(self.cleared_at.load(SeqCst));
        if valid_from <= seq {
            let (row, key_len) = ([key, value].concat().into(), key.len());
            let version = found.map(|found| (found.seq, found.expires));
            let entry = Entry { row, key_len, version, valid_from };
            self.cache.budget.entries.insert(place, Item::Row(entry));
            stripe.has_been_cached = true;
        }
    }

    /// The commit `seq` has written `key`.
    pub(crate) fn invalidate(&self, key: &[u8], seq: u64) {
        let (place, stripe) = self.place(key);
        let mut stripe = stripe.lock();
        stripe.last_written = seq;
        if stripe.has_been_cached {
            self.cache.budget.entries.remove(&place);
        }
    }

    /// The commit `seq` may have changed any key.
    pub(crate) fn clear(&self, seq: u64) {
        self.cleared_at.store(seq, SeqCst);
    }
}
