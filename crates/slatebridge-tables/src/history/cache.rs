//! The blobs that this process has in memory.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;

use crate::catalog::record::Garbage;
use crate::coded::Coded;
use crate::format::BlobId;
use crate::segment::{Directory, SegmentData};

/// Replaced blobs stay cached, for running transactions, until this many more follow.
const REPLACED_BLOBS_CACHED: usize = 4096;

/// A blob, and the offset of a chunk in it or else [`WHOLE`].
pub(crate) type Place = (BlobId, u32);
/// No chunk starts here, where the format's number is.
pub(crate) const WHOLE: u32 = 0;

#[derive(Clone)]
pub(crate) enum Blob {
    /// As it is stored.
    Encoded(Bytes),
    Chunk(Coded),
    Segment(Arc<SegmentData>),
    Directory(Arc<Directory>),
}

impl Blob {
    fn weight(&self) -> usize {
        128 + match self {
            Self::Encoded(bytes) => bytes.len(),
            Self::Chunk(column) => column.weight() + 128,
            Self::Segment(data) => data.weight(),
            Self::Directory(directory) => directory.weight(),
        }
    }
}

/// Keeps the most recently used blobs within a memory limit.
pub(crate) struct Cache {
    /// What it was given, and what it may take of that at present.
    size: usize,
    limit: AtomicUsize,
    inner: Mutex<Entries>,
}

struct Entries {
    blobs: LruCache<Place, (Blob, usize)>,
    /// The places in `blobs` that are not whole blobs.
    chunks: BTreeSet<Place>,
    bytes: usize,
    replaced: VecDeque<BlobId>,
}

impl Entries {
    fn remove(&mut self, place: Place) {
        self.bytes -= self.blobs.pop(&place).map_or(0, |(_, weight)| weight);
        self.chunks.remove(&place);
    }

    fn trim(&mut self, limit: usize) {
        while self.bytes > limit
            && let Some((&oldest, _)) = self.blobs.peek_lru()
        {
            self.remove(oldest);
        }
    }
}

impl Cache {
    pub(crate) fn new(limit: usize) -> Self {
        let (blobs, (chunks, replaced)) = (LruCache::unbounded(), Default::default());
        Self {
            size: limit,
            limit: limit.into(),
            inner: Mutex::new(Entries { blobs, chunks, bytes: 0, replaced }),
        }
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.inner.lock().bytes
    }

    pub(crate) fn set_limit(&self, bytes: usize) {
        self.limit.store(bytes.min(self.size), Relaxed);
        self.inner.lock().trim(self.limit());
    }

    pub(crate) fn get(&self, place: Place) -> Option<Blob> {
        self.inner.lock().blobs.get(&place).map(|(blob, _)| blob.clone())
    }

    /// Whether it is there, which counts as a use.
    pub(crate) fn touch(&self, place: Place) -> bool {
        self.inner.lock().blobs.get(&place).is_some()
    }

    pub(crate) fn insert(&self, place: Place, blob: Blob) {
        let weight = blob.weight();
        if weight > self.limit() {
            return;
        }
        let mut entries = self.inner.lock();
        let replaced = entries.blobs.put(place, (blob, weight));
        entries.bytes = entries.bytes + weight - replaced.map_or(0, |(_, weight)| weight);
        entries.chunks.extend((place.1 != WHOLE).then_some(place));
        entries.trim(self.limit());
    }

    /// Keeps a blob that was seen in passing, unless it is there already.
    pub(crate) fn offer(&self, id: BlobId, bytes: Bytes) {
        if !bytes.is_empty() && !self.inner.lock().blobs.contains(&(id, WHOLE)) {
            self.insert((id, WHOLE), Blob::Encoded(bytes));
        }
    }

    pub(crate) fn note_garbage(&self, garbage: &[Garbage]) {
        let mut entries = self.inner.lock();
        entries.replaced.extend(garbage.iter().map(|garbage| garbage.blob()));
        while entries.replaced.len() > REPLACED_BLOBS_CACHED
            && let Some(id) = entries.replaced.pop_front()
        {
            let chunks = Vec::from_iter(entries.chunks.range((id, 0)..=(id, u32::MAX)).copied());
            chunks.into_iter().chain([(id, WHOLE)]).for_each(|place| entries.remove(place));
        }
    }
}
