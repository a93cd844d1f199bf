//! Fetching parts of packs, in few requests.

use bytes::Bytes;
use futures::future::try_join_all;

use super::{Blob, History, WHOLE};
use crate::coded::Coded;
use crate::format::{BlobId, chunk};
use crate::pack::Span;
use crate::{Error, Result};

/// Chunks that are no further apart than this share a request.
const GAP: u64 = 32 << 10;

impl History {
    /// The chunks at `spans` of a pack that `version` refers to, each decoded or not.
    pub(crate) async fn chunks(
        &self,
        id: BlobId,
        spans: &[Span],
        version: u64,
    ) -> Result<Vec<Blob>> {
        let cached = Vec::from_iter(spans.iter().map(|span| self.cache.get((id, span.offset))));
        let absent = spans.iter().zip(&cached).filter(|(_, blob)| blob.is_none());
        let mut absent = Vec::from_iter(absent.map(|(span, _)| *span));
        if absent.is_empty() {
            return Ok(cached.into_iter().flatten().collect());
        }
        absent.sort_by_key(|span| span.offset);
        let together =
            |a: &Span, b: &Span| !id.is_external() || b.range().start <= a.range().end + GAP;
        let fetches = absent.chunk_by(together).map(|spans| self.fetch_chunks(id, spans, version));
        let fetched = Box::pin(try_join_all(Vec::from_iter(fetches))).await?.concat();
        let chunk = |(span, cached): (&Span, Option<Blob>)| {
            let at = absent.partition_point(|other| other.offset < span.offset);
            cached.unwrap_or_else(|| Blob::Encoded(fetched[at].clone()))
        };
        Ok(spans.iter().zip(cached).map(chunk).collect())
    }

    /// With one request. `spans` ascend.
    async fn fetch_chunks(&self, id: BlobId, spans: &[Span], version: u64) -> Result<Vec<Bytes>> {
        let end = spans.iter().map(|span| span.range().end).max().unwrap_or(0);
        let start = spans.first().filter(|_| id.is_external()).map_or(0, |span| span.range().start);
        let bytes = match self.cache.get((id, WHOLE)) {
            _ if id.is_external() => self.get_range(&id.path(), start..end).await?,
            Some(Blob::Encoded(bytes)) => Some(bytes),
            _ => {
                let stored = self.stored_blob(id).await?;
                stored.inspect(|bytes| self.cache.offer(id, Bytes::copy_from_slice(bytes)))
            }
        };
        let Some(bytes) = bytes else { return Err(self.missing("segment", id, version).await?) };
        let keep = |span: &Span| {
            let chunk = span.cut(&bytes, start).map(Bytes::copy_from_slice);
            let chunk = chunk.ok_or_else(|| damaged(id, *span, &"wrong checksum"))?;
            self.cache.insert((id, span.offset), Blob::Encoded(chunk.clone()));
            Ok(chunk)
        };
        spans.iter().map(keep).collect()
    }

    /// One of [`History::chunks`], which is a column of at most `weight` bytes.
    pub(crate) fn decoded(
        &self,
        id: BlobId,
        span: Span,
        chunk: &Blob,
        weight: usize,
    ) -> Result<Coded> {
        match chunk {
            Blob::Chunk(column) => Ok(column.clone()),
            Blob::Encoded(bytes) => {
                let column = chunk::decode(bytes, weight).map_err(|why| damaged(id, span, &why))?;
                self.cache.insert((id, span.offset), Blob::Chunk(column.clone()));
                Ok(column)
            }
            _ => Err(damaged(id, span, &"it is no column")),
        }
    }
}

fn damaged(id: BlobId, span: Span, why: &dyn std::fmt::Display) -> Error {
    Error::damaged(format!("segment {id}, at byte {}: {why}", span.offset))
}
