//! Some columns of one segment, wherever they are stored.

use std::sync::Arc;

use crate::catalog::layout::Field;
use crate::coded::Coded;
use crate::history::{Blob, History};
use crate::pack::Span;
use crate::rowset::RowSet;
use crate::segment::{Segment, SegmentData};
use crate::{Error, Result};

pub(crate) struct Loaded<'a> {
    history: &'a History,
    segment: &'a Segment,
    pub(crate) ids: RowSet,
    columns: Columns,
}

enum Columns {
    Whole(Arc<SegmentData>),
    /// A chunk is decoded only when it is wanted.
    Chunks(Vec<(Span, Blob)>),
}

impl<'a> Loaded<'a> {
    /// Fetches these columns of a segment that `version` refers to.
    pub(crate) async fn new(
        history: &'a History,
        version: u64,
        segment: &'a Segment,
        column_ids: &[u32],
    ) -> Result<Self> {
        let Some(packed) = &segment.packed else {
            let data = history.segment(segment, version).await?;
            let ids = data.ids(segment)?;
            return Ok(Self { history, segment, ids, columns: Columns::Whole(data) });
        };
        let spans = Vec::from_iter(packed.spans(column_ids));
        let chunks = history.chunks(segment.blob, &spans, version).await?;
        let offsets = match packed.offsets {
            Some(span) => {
                let offsets =
                    history.decoded(segment.blob, span, &chunks[0], 8 * segment.rows as usize)?;
                RowSet::from_ids(&offsets.take(None)?.numbers()?)
            }
            None => RowSet::of(0..segment.rows.into()),
        };
        let columns = Columns::Chunks(spans.into_iter().zip(chunks).collect());
        Ok(Self { history, segment, ids: segment.ids_at(&offsets)?, columns })
    }

    /// One of the columns that were fetched, or its fill if it is newer than the segment.
    pub(crate) fn column(&mut self, field: Field) -> Result<Coded> {
        let (segment, rows) = (self.segment, self.segment.rows as usize);
        let chunks = match &mut self.columns {
            Columns::Whole(data) => return data.column(field).map(Coded::Plain),
            Columns::Chunks(chunks) => chunks,
        };
        let Some(stored) = segment.packed.as_ref().and_then(|packed| packed.column(field.id))
        else {
            return Ok(Coded::Plain(Arc::new(field.filled(rows)?)));
        };
        let chunk = chunks.iter_mut().find(|(span, _)| *span == stored.span);
        let (span, chunk) = chunk.ok_or_else(|| Error::invalid("a column was not fetched"))?;
        let column = self.history.decoded(segment.blob, *span, chunk, segment.bytes as usize)?;
        if column.len() != rows || !column.has_shape(field.shape) {
            return Err(Error::damaged(format!("segment {} does not fit its table", segment.blob)));
        }
        *chunk = Blob::Chunk(column.clone());
        Ok(column)
    }
}
