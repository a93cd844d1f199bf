//! Finding a blob: in the cache, in an object of its own, in the log, or in SlateDB.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use slatebridge::sharing::View;

use super::{Blob, History, WHOLE, decode_entry};
use crate::format::{self, BlobId, Stored};
use crate::segment::{Directory, Segment, SegmentData};
use crate::{Error, Result};

const PARALLEL_CHECKS: usize = 64;

impl History {
    /// The rows of a segment that `version` refers to, and that is in no pack.
    pub(crate) async fn segment(
        &self,
        segment: &Segment,
        version: u64,
    ) -> Result<Arc<SegmentData>> {
        if let Some(data) = &segment.local {
            return Ok(data.clone());
        }
        match self.cache.get((segment.blob, WHOLE)) {
            Some(Blob::Segment(data)) => Ok(data),
            cached => self.fetch(segment.blob, cached, version, Blob::Segment).await,
        }
    }

    pub(crate) async fn directory(&self, id: BlobId, version: u64) -> Result<Arc<Directory>> {
        match self.cache.get((id, WHOLE)) {
            Some(Blob::Directory(directory)) => Ok(directory),
            cached => self.fetch(id, cached, version, Blob::Directory).await,
        }
    }

    async fn fetch<T: Stored>(
        &self,
        id: BlobId,
        cached: Option<Blob>,
        version: u64,
        wrap: fn(Arc<T>) -> Blob,
    ) -> Result<Arc<T>> {
        let bytes = match cached {
            Some(Blob::Encoded(bytes)) => Some(bytes),
            _ => self.stored_blob(id).await?,
        };
        let Some(bytes) = bytes else { return Err(self.missing(T::NAME, id, version).await?) };
        let value = Arc::new(format::decode_at::<T>(&id, &id.key(), &bytes)?);
        self.cache.insert((id, WHOLE), wrap(value.clone()));
        Ok(value)
    }

    /// Why a blob that `version` refers to is not there.
    pub(crate) async fn missing(&self, kind: &str, id: BlobId, version: u64) -> Result<Error> {
        Ok(match version < self.swept().await? {
            true => Error::SnapshotTooOld,
            false => Error::damaged(format!("{kind} {id} is missing")),
        })
    }

    /// Fails unless these external blobs are still there. A restore by hand removes those that
    /// no record refers to yet.
    pub(crate) async fn check_stored(&self, blobs: &[BlobId]) -> Result<()> {
        let check = |id: BlobId| async move {
            match self.get_range(&id.path(), 0..1).await? {
                Some(_) => Ok(()),
                None => Err(self.missing("segment", id, id.base).await?),
            }
        };
        let checks = Vec::from_iter(blobs.iter().copied().map(check));
        stream::iter(checks).buffer_unordered(PARALLEL_CHECKS).try_collect().await
    }

    /// What a blob of any kind holds before its checksum, which is checked.
    pub(crate) async fn whole_blob(&self, id: BlobId, version: u64) -> Result<Bytes> {
        let Some(bytes) = self.stored_blob(id).await? else {
            return Err(self.missing("segment", id, version).await?);
        };
        let body = format::unseal(&id.key(), &bytes).map(|body| bytes.slice_ref(body));
        body.ok_or_else(|| Error::damaged(format!("segment {id}: wrong checksum")))
    }

    /// A blob of a version that this process has applied, in its envelope.
    pub(crate) fn stored_blob(&self, id: BlobId) -> BoxFuture<'_, Result<Option<Bytes>>> {
        Box::pin(async move {
            if id.is_external() {
                return self.get(&id.path()).await;
            }
            let position = self.head.lock().position_of_blob(id);
            if let Some(position) = position
                && let Some(Some(entry)) = self.log.entries(position..position + 1).await?.first()
            {
                let batch = decode_entry(entry)?;
                let mut blobs = batch.commits.iter().flat_map(|commit| &commit.blobs);
                let found = blobs.find(|(other, _)| *other == id).map(|(_, bytes)| bytes.clone());
                self.cache_blobs(batch);
                return Ok(found);
            }
            let key = &id.key();
            self.find(|view: View| async move { Ok(view.get(key).await?) }).await
        })
    }

    /// How far sweeps have come. A fold deletes before the log is told.
    fn swept(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            self.refresh(Duration::ZERO).await?;
            let folded = self.fold_state().await?.map_or(0, |state| state.swept);
            Ok(folded.max(self.latest().horizon.swept))
        })
    }
}
