//! Packs: blobs that hold many segments column by column, so that one request fetches one
//! column of all of them. Each column of a segment is a *chunk*, which can be read by itself.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::layout::Layout;
use crate::coded::Coded;
use crate::column::{Column, Interpretation, Shape};
use crate::format::{FORMAT, Packer, chunk};
use crate::history::Blob;
use crate::segment::Segment;
use crate::{Error, Result};

/// A pack takes no further segment past this many bytes of values, or rows.
pub(crate) const PACK_BYTES: usize = 16 << 20;
pub(crate) const PACK_ROWS: usize = 1 << 19;

const NUMBERS: Shape = Shape::Fixed { width: 8, order: Interpretation::Unsigned };

/// Where a chunk is in its blob.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Span {
    pub(crate) offset: u32,
    pub(crate) len: u32,
    /// The CRC-32 of the chunk, since a part of a blob is read without the blob's own.
    checksum: [u8; 4],
}

impl Span {
    pub(crate) fn range(self) -> Range<u64> {
        self.offset.into()..u64::from(self.offset) + u64::from(self.len)
    }

    /// The chunk, out of the bytes of its blob from `start` on, unless it is damaged.
    pub(crate) fn cut(self, bytes: &[u8], start: u64) -> Option<&[u8]> {
        let chunk = bytes.get(u64::from(self.offset).checked_sub(start)? as usize..)?;
        let chunk = chunk.get(..self.len as usize)?;
        (crc32fast::hash(chunk).to_le_bytes() == self.checksum).then_some(chunk)
    }
}

/// A segment's place in its pack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Packed {
    /// Of all of the pack's segments, so that a merge can tell how much of it is still used.
    pub(crate) pack_rows: u32,
    /// Its row ids less the first, unless they have no gaps.
    pub(crate) offsets: Option<Span>,
    pub(crate) columns: Vec<PackedColumn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PackedColumn {
    pub(crate) id: u32,
    pub(crate) span: Span,
    /// No more of its values than this differ.
    pub(crate) distinct: u32,
}

impl Packed {
    pub(crate) fn column(&self, id: u32) -> Option<&PackedColumn> {
        self.columns.iter().find(|column| column.id == id)
    }

    /// The chunks that it takes to read these columns.
    pub(crate) fn spans(&self, column_ids: &[u32]) -> impl Iterator<Item = Span> {
        let columns = self.columns.iter().filter(|column| column_ids.contains(&column.id));
        self.offsets.into_iter().chain(columns.map(|column| column.span))
    }
}

/// A pack that is being written.
pub(crate) struct Pack {
    /// The blob so far, without its checksum.
    pub(crate) body: Vec<u8>,
    /// What the cache would hold of each chunk, by its offset.
    pub(crate) chunks: Vec<(u32, Blob)>,
    packer: Packer,
}

impl Pack {
    pub(crate) fn new() -> Self {
        Self { body: vec![FORMAT], chunks: Vec::new(), packer: Packer::default() }
    }

    /// Packs local segments, and leaves them all that describes them but their blob.
    pub(crate) async fn of(layout: &Layout, segments: &mut [&mut Segment]) -> Result<Self> {
        let (mut pack, pack_rows) = (Self::new(), segments.iter().map(|s| s.rows).sum());
        let mut places = vec![Packed { pack_rows, ..Packed::default() }; segments.len()];
        for (segment, place) in segments.iter().zip(&mut places) {
            if u64::from(segment.rows) != segment.extent {
                let ids = segment.local_ids()?;
                place.offsets = Some(pack.add_numbers(ids.ids().map(|id| id - segment.first))?);
            }
        }
        for field in layout.fields() {
            for (segment, place) in segments.iter().zip(&mut places) {
                let Some(column) = segment.local.as_ref().and_then(|data| data.stored(field.id))
                else {
                    continue;
                };
                let coded = Coded::of(column, field.shape);
                let (id, distinct) = (field.id, coded.distinct() as u32);
                let span = pack.add(coded, field.shape)?;
                place.columns.push(PackedColumn { id, span, distinct });
            }
            tokio::task::yield_now().await;
        }
        for (segment, place) in segments.iter_mut().zip(places) {
            (segment.local, segment.packed) = (None, Some(place));
        }
        Ok(pack)
    }

    pub(crate) fn add_numbers(&mut self, numbers: impl Iterator<Item = u64>) -> Result<Span> {
        self.add(Coded::of(&Arc::new(Column::of_numbers(numbers)), &NUMBERS), &NUMBERS)
    }

    fn add(&mut self, column: Coded, shape: &Shape) -> Result<Span> {
        let bytes = chunk::encode(&mut self.packer, &column, shape)?;
        let span = self.add_bytes(&bytes)?;
        self.chunks.push((span.offset, Blob::Chunk(column)));
        Ok(span)
    }

    pub(crate) fn add_bytes(&mut self, bytes: &[u8]) -> Result<Span> {
        let too_large = |_| Error::invalid("a pack exceeds 4 GiB");
        let offset = self.body.len().try_into().map_err(too_large)?;
        let len = bytes.len().try_into().map_err(too_large)?;
        self.body.extend(bytes);
        Ok(Span { offset, len, checksum: crc32fast::hash(bytes).to_le_bytes() })
    }
}
