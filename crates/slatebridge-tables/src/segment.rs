//! Segments: immutable batches of rows, and the descriptions that point at them.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::layout::{Field, Layout};
use crate::column::Column;
use crate::format::{BlobId, Stored};
use crate::rowset::{ROW_LIMIT, RowSet};
use crate::scan::stats::Stats;
use crate::{Error, Result};

pub(crate) const SEGMENT_ROWS: usize = 8192;
/// Only a segment of one row is larger.
pub(crate) const SEGMENT_BYTES: usize = 1 << 20;

/// Rows in the order of their ids.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    pub(crate) ids: RowSet,
    pub(crate) columns: Vec<Arc<Column>>,
}

impl Frame {
    pub(crate) fn len(&self) -> usize {
        self.ids.len() as usize
    }

    pub(crate) fn weight(&self) -> usize {
        self.columns.iter().map(|column| column.weight()).sum()
    }

    /// The ids of frames that follow one another.
    pub(crate) fn ids_of(frames: &[Frame]) -> RowSet {
        frames.iter().flat_map(|frame| frame.ids.runs()).cloned().collect()
    }

    /// Joins and cuts frames of all of `layout`'s columns, which follow one
    /// another, so that each fits a segment.
    pub(crate) fn pack(layout: &Layout, frames: Vec<Frame>) -> Result<Vec<Self>> {
        let (mut packed, mut group) = (Vec::new(), Vec::new());
        let (mut rows, mut bytes) = (0, 0);
        for frame in frames {
            (rows, bytes) = (rows + frame.len(), bytes + frame.weight());
            if rows > SEGMENT_ROWS || bytes > SEGMENT_BYTES {
                packed.extend(Self::concat(layout, &std::mem::take(&mut group))?.split(layout)?);
                (rows, bytes) = (frame.len(), frame.weight());
            }
            group.push(frame);
        }
        packed.extend(Self::concat(layout, &group)?.split(layout)?);
        Ok(packed)
    }

    fn concat(layout: &Layout, frames: &[Frame]) -> Result<Self> {
        if let [frame] = frames {
            return Ok(frame.clone());
        }
        let column = |(position, field): (usize, Field)| {
            let sources = frames.iter().map(|frame| &*frame.columns[position]);
            Column::gather(field.shape, sources.map(|c| (c, 0..c.len()))).map(Arc::new)
        };
        Ok(Self {
            ids: Self::ids_of(frames),
            columns: layout.fields().enumerate().map(column).collect::<Result<_>>()?,
        })
    }

    /// Cuts a frame of all of `layout`'s columns into pieces that fit a segment.
    pub(crate) fn split(self, layout: &Layout) -> Result<Vec<Self>> {
        let len = self.len();
        let fits = |rows: Range<usize>| {
            let weights = self.columns.iter().map(|c| c.weight_of(rows.clone()));
            weights.sum::<usize>() <= SEGMENT_BYTES
        };
        if len <= SEGMENT_ROWS && fits(0..len) {
            return Ok(if len == 0 { Vec::new() } else { vec![self] });
        }
        let mut ids = self.ids.ids();
        let mut pieces = Vec::new();
        let mut start = 0;
        while start < len {
            let mut rows = (len - start).min(SEGMENT_ROWS);
            while rows > 1 && !fits(start..start + rows) {
                rows = rows * 3 / 4;
            }
            let column = |(field, source): (Field, &Arc<Column>)| {
                Column::gather(field.shape, [(&**source, start..start + rows)]).map(Arc::new)
            };
            pieces.push(Self {
                ids: ids.by_ref().take(rows).map(|id| id..id + 1).collect(),
                columns: layout.fields().zip(&self.columns).map(column).collect::<Result<_>>()?,
            });
            start += rows;
        }
        Ok(pieces)
    }
}

/// The stored rows of a segment.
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
        if self.offsets.len() != u64::from(segment.rows)
            || self.offsets.span() != (0..segment.extent)
        {
            return Err(Error::damaged("a segment does not match its description"));
        }
        Ok(self.offsets.moved(0, segment.first))
    }

    /// The field's values, which are its fill if it was added after the segment.
    pub(crate) fn column(&self, field: Field) -> Result<Arc<Column>> {
        let rows = self.offsets.len() as usize;
        let stored = self.columns.iter().find(|(id, _)| *id == field.id);
        match (stored, field.fill) {
            (Some((_, column)), _) if column.has_shape(field.shape) => Ok(column.clone()),
            (Some(_), _) => Err(Error::damaged("a column does not have its table's shape")),
            (None, Some(fill)) => {
                Column::gather(field.shape, std::iter::repeat_n((fill, 0..1), rows)).map(Arc::new)
            }
            (None, None) => Ok(Arc::new(Column::nulls(field.shape, rows))),
        }
    }
}

/// Describes a segment well enough to skip it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub(crate) blob: BlobId,
    pub(crate) first: u64,
    /// From the first row id to just past the last.
    extent: u64,
    pub(crate) rows: u32,
    pub(crate) bytes: u32,
    stats: Vec<(u32, Stats)>,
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
            local: Some(Arc::new(SegmentData {
                offsets: frame.ids.moved(span.start, 0),
                columns: layout.fields().map(|f| f.id).zip(frame.columns).collect(),
            })),
        }
    }

    pub(crate) fn span(&self) -> Range<u64> {
        self.first..self.first + self.extent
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
            || !(1..=self.extent).contains(&self.rows.into())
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
        size_of::<Self>() + 128 * self.stats.len()
    }
}

/// The merged segments of a table, in the order of their row ids. It is a blob
/// of its own, so a table that no query touches costs next to nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Directory(pub(crate) Vec<Arc<Segment>>);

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
}
