//! The blobs that this process has in memory.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;

use crate::catalog::record::Garbage;
use crate::format::BlobId;
use crate::segment::{Directory, SegmentData};

/// Replaced blobs stay cached, for running transactions, until this many more follow.
const REPLACED_BLOBS_CACHED: usize = 4096;

#[derive(Clone)]
pub(crate) enum Blob {
    /// Seen in passing in the log or the snapshot, and not wanted so far.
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
    replaced: VecDeque<BlobId>,
}

impl Cache {
    pub(crate) fn new(limit: usize) -> Self {
        let blobs = LruCache::unbounded();
        Self { limit, inner: Mutex::new(Entries { blobs, bytes: 0, replaced: VecDeque::new() }) }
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

    /// Keeps a blob that was seen in passing, unless it is there already.
    pub(crate) fn offer(&self, id: BlobId, bytes: Bytes) {
        if !bytes.is_empty() && !self.inner.lock().blobs.contains(&id) {
            self.insert(id, Blob::Encoded(bytes));
        }
    }

    pub(crate) fn note_garbage(&self, garbage: &[Garbage]) {
        let Entries { blobs, bytes, replaced } = &mut *self.inner.lock();
        replaced.extend(garbage.iter().map(|garbage| garbage.blob()));
        for id in replaced.drain(..replaced.len().saturating_sub(REPLACED_BLOBS_CACHED)) {
            *bytes -= blobs.pop(&id).map_or(0, |(_, weight)| weight);
        }
    }
}
