//! The writer's cache of scanned rows, which respects snapshots.
//!
//! SlateDB takes tens of microseconds to open an iterator, and passes every block through a task,
//! cached or not. So what a scan has read is kept as pages: each has all the rows of one range,
//! as they have been since some commit. A commit removes the pages of its keys before any
//! snapshot can see it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::RwLock;

use super::page::Page;
use super::{Cache, Item, Key, Lookups};
use crate::{KeyRange, Order};

/// How many recent writes are remembered, to tell whether a new page is out of date already.
const RECENT_WRITES: usize = 256;
/// A commit of more keys is remembered as one write, from its first key to its last.
const KEYS_APART: usize = 16;
/// Longer keys are not worth keeping here.
const MAX_KEY_BYTES: usize = 1 << 10;

struct Place {
    range: KeyRange,
    id: u64,
    valid_from: u64,
}

#[derive(Default)]
struct Index {
    /// Disjoint, by their start. The budget may have evicted any of them.
    places: BTreeMap<Bytes, Place>,
    last_id: u64,
    /// The number of places at which those of evicted pages are removed.
    sweep_at: usize,
    /// The commit, the first key and the last of each write after `horizon`.
    recent: VecDeque<(u64, Bytes, Bytes)>,
    horizon: u64,
}

impl Index {
    fn covering(&self, key: &[u8]) -> Option<&Place> {
        let (_, place) = self.places.range::<[u8], _>((Unbounded, Included(key))).next_back()?;
        place.range.contains(key).then_some(place)
    }

    /// In the order of their keys. `range` is not empty.
    fn overlapping<'a>(
        &'a self,
        range: &'a KeyRange,
    ) -> impl DoubleEndedIterator<Item = &'a Place> {
        let later = (Excluded(range.start()), range.end().map_or(Unbounded, Excluded));
        let later = self.places.range::<[u8], _>(later).map(|(_, place)| place);
        self.covering(range.start()).into_iter().chain(later)
    }
}

/// How a scan's range begins.
pub(crate) enum Front {
    Page(Arc<Page>),
    /// The part of it before the next page that the scan could use.
    Gap(KeyRange),
}

pub(crate) struct PageCache {
    cache: Arc<Cache>,
    index: RwLock<Index>,
    pub(crate) lookups: Lookups,
}

impl PageCache {
    pub(crate) fn new(cache: Arc<Cache>) -> Self {
        Self { cache, index: RwLock::default(), lookups: Lookups::default() }
    }

    fn key(&self, id: u64) -> Key {
        Key::Page(self.cache.user, id)
    }

    /// What the snapshot at `seq` has at the start of a scan of `range`, which is not empty.
    pub(crate) fn front(&self, range: &KeyRange, order: Order, seq: u64) -> Front {
        let index = self.index.read();
        let mut places = index.overlapping(range);
        let next = || if order == Order::Ascending { places.next() } else { places.next_back() };
        // Looking further would make a cold scan's every gap cost as much as the whole index.
        let found = std::iter::from_fn(next).take(8).find_map(|place| {
            let entry = self.cache.budget.entries.get(&self.key(place.id))?;
            let Item::Page(page) = entry.value() else { return None };
            (place.valid_from <= seq).then(|| page.clone())
        });
        let gap = match &found {
            Some(page) => range.beyond(&page.range, order.reversed()),
            None => Some(range.clone()),
        };
        match self.lookups.count(found.filter(|_| gap.is_none())) {
            Some(page) => Front::Page(page),
            None => Front::Gap(gap.unwrap_or_else(|| range.clone())),
        }
    }

    /// Keeps a page of the snapshot at `seq`, unless it may be out of date.
    pub(crate) fn insert(&self, page: Page, seq: u64) {
        let (range, entries) = (page.range.clone(), &self.cache.budget.entries);
        if range.is_empty() || range.bytes() > 2 * MAX_KEY_BYTES {
            return;
        }
        let mut index = self.index.write();
        let mut newest_first = index.recent.iter().rev();
        let last_write =
            newest_first.find(|(_, first, last)| !range.ends_by(first) && range.start <= *last);
        let valid_from = last_write.map_or(0, |(written, ..)| *written).max(index.horizon);
        if valid_from > seq {
            return;
        }
        let replaced = Vec::from_iter(index.overlapping(&range).map(|old| old.range.start.clone()));
        replaced.iter().for_each(|start| self.remove(&mut index, start));
        if index.places.len() >= index.sweep_at {
            index.places.retain(|_, place| entries.contains(&self.key(place.id)));
            index.sweep_at = index.places.len() * 2 + 64;
        }
        index.last_id += 1;
        let id = index.last_id;
        entries.insert(self.key(id), Item::Page(Arc::new(page)));
        index.places.insert(range.start.clone(), Place { range, id, valid_from });
    }

    fn remove(&self, index: &mut Index, start: &[u8]) {
        if let Some(place) = index.places.remove(start) {
            self.cache.budget.entries.remove(&self.key(place.id));
        }
    }

    /// The commit `seq` has written `keys`, which are in order.
    pub(crate) fn invalidate(&self, keys: &[Bytes], seq: u64) {
        // A large commit lets scans in between its pieces.
        for keys in keys.chunks(1024) {
            let mut index = self.index.write();
            for key in keys {
                if let Some(start) = index.covering(key).map(|place| place.range.start.clone()) {
                    self.remove(&mut index, &start);
                }
            }
            for write in keys.chunks(if keys.len() > KEYS_APART { keys.len() } else { 1 }) {
                match (&write[0], &write[write.len() - 1]) {
                    (first, last) if first.len().max(last.len()) > MAX_KEY_BYTES => {
                        index.horizon = seq;
                    }
                    (first, last) => index.recent.push_back((seq, first.clone(), last.clone())),
                }
            }
            while index.recent.len() > RECENT_WRITES
                && let Some((forgotten, ..)) = index.recent.pop_front()
            {
                index.horizon = index.horizon.max(forgotten);
            }
        }
    }

    /// The commit `seq` may have changed any key.
    pub(crate) fn clear(&self, seq: u64) {
        let mut index = self.index.write();
        index.horizon = seq;
        let _places = std::mem::take(&mut index.places);
        drop(index);
    }
}
