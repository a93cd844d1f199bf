//! Rows in memory, and cutting them to the size of segments.

use std::ops::Range;
use std::sync::Arc;

use crate::Result;
use crate::catalog::layout::{Field, Layout};
use crate::column::Column;
use crate::rowset::RowSet;
use crate::segment::{SEGMENT_BYTES, SEGMENT_ROWS};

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
    pub(crate) fn regroup(layout: &Layout, frames: Vec<Frame>) -> Result<Vec<Self>> {
        let (mut grouped, mut group) = (Vec::new(), Vec::new());
        let (mut rows, mut bytes) = (0, 0);
        for frame in frames {
            (rows, bytes) = (rows + frame.len(), bytes + frame.weight());
            if rows > SEGMENT_ROWS || bytes > SEGMENT_BYTES {
                grouped.extend(Self::concat(layout, &std::mem::take(&mut group))?.split(layout)?);
                (rows, bytes) = (frame.len(), frame.weight());
            }
            group.push(frame);
        }
        grouped.extend(Self::concat(layout, &group)?.split(layout)?);
        Ok(grouped)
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
