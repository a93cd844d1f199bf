//! Segments: immutable batches of rows, and the descriptions that point at them.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::layout::{Field, Layout};
use crate::column::Column;
use crate::format::{self, BlobId, Stored, v1};
use crate::frame::Frame;
use crate::index::KeyId;
use crate::pack::Packed;
use crate::rowset::{ROW_LIMIT, RowSet};
use crate::scan::stats::Stats;
use crate::{Error, Result};

pub(crate) const SEGMENT_ROWS: usize = 8192;
/// Only a segment of one row is larger.
pub(crate) const SEGMENT_BYTES: usize = 1 << 20;

/// The rows of a segment that is local, or is a blob of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SegmentData {
    /// Row ids, less the segment's first: that one is settled only at commit.
    offsets: RowSet,
    columns: Vec<(u32, Arc<Column>)>,
}

impl Stored for SegmentData {
    const NAME: &str = "segment";

    fn validate(&mut self) -> Result<()> {
        let rows = self.offsets.len();
        if rows > SEGMENT_ROWS as u64 || self.columns.iter().any(|(_, c)| c.len() as u64 != rows) {
            return Err(Error::invalid("its columns and row ids disagree"));
        }
        Ok(())
    }
}

impl SegmentData {
    /// About how much memory it takes, the bookkeeping of tiny segments included.
    pub(crate) fn weight(&self) -> usize {
        let columns = self.columns.iter().map(|(_, c)| c.weight() + 160);
        columns.sum::<usize>() + 16 * self.offsets.runs().len()
    }

    pub(crate) fn ids(&self, segment: &Segment) -> Result<RowSet> {
        segment.ids_at(&self.offsets)
    }

    pub(crate) fn stored(&self, column_id: u32) -> Option<&Arc<Column>> {
        self.columns.iter().find(|(id, _)| *id == column_id).map(|(_, column)| column)
    }

    /// The field's values, which are its fill if it was added after the segment.
    pub(crate) fn column(&self, field: Field) -> Result<Arc<Column>> {
        match self.stored(field.id) {
            Some(column) if column.has_shape(field.shape) => Ok(column.clone()),
            Some(_) => Err(Error::damaged("a column does not have its table's shape")),
            None => field.filled(self.offsets.len() as usize).map(Arc::new),
        }
    }
}

/// Describes a segment well enough to skip it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) blob: BlobId,
    pub(crate) first: u64,
    /// From the first row id to just past the last.
    pub(crate) extent: u64,
    pub(crate) rows: u32,
    pub(crate) bytes: u32,
    pub(crate) stats: Vec<(u32, Stats)>,
    /// Where its columns are, if its blob is a pack.
    pub(crate) packed: Option<Packed>,
    /// The keys for which the table's runs have an entry for each of its rows.
    pub(crate) indexed: Vec<KeyId>,
    /// The rows themselves, while only the transaction that wrote them knows them.
    #[serde(skip)]
    pub(crate) local: Option<Arc<SegmentData>>,
}

impl Segment {
    /// A local segment, from a frame of all of `layout`'s columns that fits one.
    pub(crate) fn new(layout: &Layout, frame: Frame) -> Self {
        let span = frame.ids.span();
        let stats =
            |(field, column): (Field, &Arc<Column>)| (field.id, Stats::of(column, field.shape));
        Self {
            blob: BlobId::default(),
            first: span.start,
            extent: span.end - span.start,
            rows: frame.len() as u32,
            bytes: frame.weight() as u32,
            stats: layout.fields().zip(&frame.columns).map(stats).collect(),
            packed: None,
            indexed: Vec::new(),
            local: Some(Arc::new(SegmentData {
                offsets: frame.ids.moved(span.start, 0),
                columns: layout.fields().map(|f| f.id).zip(frame.columns).collect(),
            })),
        }
    }

    pub(crate) fn span(&self) -> Range<u64> {
        self.first..self.first + self.extent
    }

    /// The same rows, with ids that count from `to` instead of `from`.
    pub(crate) fn moved(&self, from: u64, to: u64) -> Self {
        Self { first: self.first - from + to, ..self.clone() }
    }

    /// Its row ids, given as they are stored: less the first.
    pub(crate) fn ids_at(&self, offsets: &RowSet) -> Result<RowSet> {
        if offsets.len() != u64::from(self.rows) || offsets.span() != (0..self.extent) {
            return Err(Error::damaged("a segment does not match its description"));
        }
        Ok(offsets.moved(0, self.first))
    }

    /// The row ids of a local segment.
    pub(crate) fn local_ids(&self) -> Result<RowSet> {
        self.local.as_ref().map_or_else(|| Ok(RowSet::default()), |data| data.ids(self))
    }

    pub(crate) fn stats_of(&self, column_id: u32) -> Option<&Stats> {
        let found = self.stats.iter().find(|(id, _)| *id == column_id);
        found.map(|(_, stats)| stats)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.first.saturating_add(self.extent) > ROW_LIMIT
            || !(1..=self.extent.min(SEGMENT_ROWS as u64)).contains(&self.rows.into())
        {
            return Err(Error::invalid("a segment's row ids are out of range"));
        }
        Ok(())
    }

    /// Whether `next`, a local segment that follows at once, can be added to this one.
    pub(crate) fn has_room_for(&self, next: &Self) -> bool {
        let ids = |segment: &Self| segment.stats.iter().map(|s| s.0).collect::<Vec<_>>();
        self.local.is_some()
            && (self.rows + next.rows) as usize <= SEGMENT_ROWS
            && self.bytes as usize + next.bytes as usize <= SEGMENT_BYTES
            && ids(self) == ids(next)
    }

    /// Needs `has_room_for(next)`, which rules out every error of appending.
    pub(crate) fn absorb(&mut self, layout: &Layout, next: &Self) -> Result<()> {
        if let (Some(data), Some(more)) = (&mut self.local, &next.local) {
            let data = Arc::make_mut(data);
            for ((_, column), (_, rows)) in data.columns.iter_mut().zip(&more.columns) {
                Arc::make_mut(column).append(rows, 0..rows.len())?;
            }
            data.offsets.add(&more.offsets.moved(0, self.extent));
        }
        let pairs = self.stats.iter_mut().zip(&next.stats);
        for (((_, stats), (_, more)), field) in pairs.zip(layout.fields()) {
            *stats = stats.with(more, field.shape);
        }
        self.extent += next.extent;
        self.rows += next.rows;
        self.bytes += next.bytes;
        Ok(())
    }

    fn weight(&self) -> usize {
        size_of::<Self>() + 160 * self.stats.len()
    }
}

/// The merged segments of a table, in the order of their row ids. It is a blob
/// of its own, so a table that no query touches costs next to nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Directory(pub(crate) Vec<Arc<Segment>>);

/// The blobs of these segments, each once.
pub(crate) fn blobs_of<'a>(segments: impl IntoIterator<Item = &'a Arc<Segment>>) -> Vec<BlobId> {
    let mut seen = HashSet::new();
    segments.into_iter().map(|segment| segment.blob).filter(|id| seen.insert(*id)).collect()
}

impl Directory {
    pub(crate) fn weight(&self) -> usize {
        self.0.iter().map(|segment| segment.weight()).sum()
    }
}

impl Stored for Directory {
    const NAME: &str = "directory";

    fn validate(&mut self) -> Result<()> {
        self.0.iter().try_for_each(|segment| segment.check())?;
        if !self.0.is_sorted_by(|a, b| a.span().end <= b.first) {
            return Err(Error::invalid("its segments overlap"));
        }
        Ok(())
    }

    fn from_format_1(payload: &[u8]) -> Result<Self> {
        format::parse(payload).map(|segments| Self(v1::Segment::all_today(segments)))
    }
}
