//! Immutable values: the cache of those read, and the staging of new ones.

use std::sync::Arc;

use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;

use crate::Result;
use crate::format::{self, BlobId, Stored};
use crate::segment::{Directory, Segment, SegmentData};

#[derive(Clone)]
pub(crate) enum Blob {
    /// Seen in passing while following the WAL, and not wanted so far.
    Encoded(Bytes),
    Segment(Arc<SegmentData>),
    Directory(Arc<Directory>),
}

impl Blob {
    fn weight(&self) -> usize {
        128 + match self {
            Self::Encoded(bytes) => bytes.len(),
            Self::Segment(data) => data.weight(),
            Self::Directory(directory) => directory.weight(),
        }
    }
}

/// Keeps the most recently used blobs within a memory limit.
pub(crate) struct Cache {
    limit: usize,
    inner: Mutex<Entries>,
}

struct Entries {
    blobs: LruCache<BlobId, (Blob, usize)>,
    bytes: usize,
}

impl Cache {
    pub(crate) fn new(limit: usize) -> Self {
        let blobs = LruCache::unbounded();
        Self { limit, inner: Mutex::new(Entries { blobs, bytes: 0 }) }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.inner.lock().bytes
    }

    pub(crate) fn get(&self, id: BlobId) -> Option<Blob> {
        let mut entries = self.inner.lock();
        entries.blobs.get(&id).map(|(blob, _)| blob.clone())
    }

    pub(crate) fn insert(&self, id: BlobId, blob: Blob) {
        let weight = blob.weight();
        if weight > self.limit {
            return;
        }
        let mut entries = self.inner.lock();
        let replaced = entries.blobs.put(id, (blob, weight));
        entries.bytes = entries.bytes + weight - replaced.map_or(0, |(_, weight)| weight);
        while entries.bytes > self.limit
            && let Some((_, (_, weight))) = entries.blobs.pop_lru()
        {
            entries.bytes -= weight;
        }
    }

    pub(crate) fn remove(&self, id: BlobId) {
        let mut entries = self.inner.lock();
        entries.bytes -= entries.blobs.pop(&id).map_or(0, |(_, weight)| weight);
    }
}

/// The blobs of a commit that is not stored yet.
pub(crate) struct Staged {
    next: BlobId,
    pub(crate) blobs: Vec<(BlobId, Bytes, Blob)>,
}

impl Staged {
    pub(crate) fn new(base: u64) -> Self {
        Self { next: BlobId::first(base), blobs: Vec::new() }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.blobs.iter().map(|(_, bytes, _)| bytes.len()).sum()
    }

    fn add<T: Stored>(&mut self, value: Arc<T>, wrap: fn(Arc<T>) -> Blob) -> Result<BlobId> {
        let id = self.next;
        self.blobs.push((id, format::encode(&id.key(), &*value)?, wrap(value)));
        self.next = id.next();
        Ok(id)
    }

    /// Takes a local segment's rows, and returns the description to store.
    pub(crate) fn segment(&mut self, mut segment: Segment) -> Result<Segment> {
        if let Some(data) = segment.local.take() {
            segment.blob = self.add(data, Blob::Segment)?;
        }
        Ok(segment)
    }

    pub(crate) fn directory(&mut self, directory: Directory) -> Result<BlobId> {
        self.add(Arc::new(directory), Blob::Directory)
    }
}
