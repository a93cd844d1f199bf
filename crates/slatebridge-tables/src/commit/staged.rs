//! The blobs of a commit that is not stored yet.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use crate::Result;
use crate::catalog::horizon::Horizon;
use crate::format::{self, BlobId, Stored};
use crate::history::{Blob, History};
use crate::segment::{Directory, Segment};

/// A commit takes this much into the log. Its other blobs become objects of their
/// own, so a lost race repeats no upload and folds stay small.
const LOGGED_BYTES: u64 = 256 << 10;
const PARALLEL_UPLOADS: usize = 32;

#[derive(Clone)]
pub(crate) struct Staged {
    next: BlobId,
    /// How many more bytes may go into the log.
    room: usize,
    /// The size of all blobs.
    bytes: usize,
    blobs: Vec<(BlobId, Bytes, Option<Blob>)>,
}

impl Staged {
    pub(crate) fn new(history: &History) -> Self {
        let next = BlobId::first(history.latest().version, history.environment.nonce());
        Self {
            next,
            room: history.environment.scaled(LOGGED_BYTES) as usize,
            bytes: 0,
            blobs: Vec::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.blobs.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// What the log entry holds of them, after [`Staged::upload`].
    pub(crate) fn logged_bytes(&self) -> usize {
        self.blobs.iter().map(|(_, bytes, _)| bytes.len()).sum()
    }

    fn add<T: Stored>(&mut self, value: Arc<T>, wrap: fn(Arc<T>) -> Blob) -> Result<BlobId> {
        let mut id = self.next;
        let mut bytes = format::encode(&id.key(), &*value)?;
        match self.room.checked_sub(bytes.len()) {
            Some(room) => self.room = room,
            None => {
                id = id.external();
                bytes = format::rekeyed(&id.key(), bytes);
            }
        }
        self.bytes += bytes.len();
        self.blobs.push((id, bytes, Some(wrap(value))));
        self.next = self.next.next();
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

    /// Stores the external blobs, and lets their bytes go.
    pub(crate) async fn upload(&mut self, history: &History) -> Result<()> {
        let uploads: Vec<_> = (self.blobs.iter_mut())
            .filter(|(id, bytes, _)| id.is_external() && !bytes.is_empty())
            .map(|(id, bytes, _)| history.create(id.path(), std::mem::take(bytes)))
            .collect();
        stream::iter(uploads).buffer_unordered(PARALLEL_UPLOADS).try_collect().await
    }

    /// The same, and lets their rows go too, so that a commit may outgrow memory.
    pub(crate) async fn shed(&mut self, history: &History) -> Result<()> {
        self.blobs.iter_mut().filter(|(id, ..)| id.is_external()).for_each(|blob| blob.2 = None);
        self.upload(history).await
    }

    /// False once its external blobs may have been taken for orphans.
    pub(crate) fn outlasts(&self, horizon: Horizon) -> bool {
        self.next.base >= horizon.swept || !self.blobs.iter().any(|(id, ..)| id.is_external())
    }

    /// What the log entry holds, after [`Staged::upload`].
    pub(crate) fn logged(&self) -> Vec<(BlobId, Bytes)> {
        self.blobs.iter().map(|(id, bytes, _)| (*id, bytes.clone())).collect()
    }

    pub(crate) fn cache(&self, history: &History) {
        let held = self.blobs.iter().filter_map(|(id, _, blob)| Some((*id, blob.clone()?)));
        held.for_each(|(id, blob)| history.cache.insert(id, blob));
    }
}
