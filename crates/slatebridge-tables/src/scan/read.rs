//! Reading one segment, overlaid with its patches and deletions.

use std::sync::Arc;

use futures::future::try_join_all;

use super::TableVersion;
use super::filter::Predicate;
use super::loaded::Loaded;
use crate::catalog::layout::Layout;
use crate::column::Column;
use crate::frame::Frame;
use crate::rowset::RowSet;
use crate::segment::Segment;
use crate::{Error, Result};

/// Which rows and columns of a segment to read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Selection<'a> {
    pub(crate) columns: &'a [usize],
    pub(crate) predicates: &'a [&'a Predicate],
    pub(crate) only: Option<&'a RowSet>,
    /// Of the rows that have no patch, no others can pass.
    pub(crate) candidates: Option<&'a RowSet>,
    /// The result's ids then only count its rows.
    pub(crate) skips_ids: bool,
}

impl Selection<'_> {
    pub(super) fn may_pass(&self, segment: &Segment) -> bool {
        self.predicates.iter().all(|predicate| predicate.may_pass(segment))
    }

    /// Whether any of the segment's own values are needed.
    pub(super) fn reads(&self, segment: &Segment) -> bool {
        self.may_pass(segment) && self.candidates.is_none_or(|rows| !rows.is_empty())
    }

    pub(super) fn column_ids(&self, layout: &Layout) -> Result<Vec<u32>> {
        let tested = self.predicates.iter().map(|predicate| &predicate.position);
        self.columns.iter().chain(tested).map(|&position| Ok(layout.field(position)?.id)).collect()
    }

    /// Those of `rows` that pass, if any does.
    fn apply(&self, layout: &Layout, mut from: Loaded, rows: &RowSet) -> Result<Option<Frame>> {
        let mut positions = None;
        if !self.predicates.is_empty() || *rows != from.ids {
            let mut marks = from.ids.marks(rows);
            for predicate in self.predicates {
                if marks.contains(&true) {
                    predicate.keep(&from.column(layout.field(predicate.position)?)?, &mut marks);
                }
            }
            match marks.iter().map(|&mark| u32::from(mark)).sum::<u32>() as usize {
                0 => return Ok(None),
                count => positions = (count < marks.len()).then(|| marked(&marks, count)),
            }
        }
        let column =
            |&position: &usize| from.column(layout.field(position)?)?.take(positions.as_deref());
        let columns = self.columns.iter().map(column).collect::<Result<_>>()?;
        let ids = match positions {
            Some(positions) if self.skips_ids => RowSet::of(0..positions.len() as u64),
            Some(positions) => from.ids.pick(&positions),
            None => from.ids,
        };
        Ok(Some(Frame { ids, columns }))
    }
}

/// The positions of the `count` marks. It has no branch to mispredict.
fn marked(marks: &[bool], count: usize) -> Vec<u32> {
    let (mut positions, mut found) = (vec![0; count + 1], 0);
    for (position, &mark) in (0..).zip(marks) {
        positions[found] = position;
        found += usize::from(mark);
    }
    positions.truncate(count);
    positions
}

impl TableVersion {
    /// The current values of the rows of `segment` that exist.
    pub(crate) async fn read(&self, segment: &Segment, columns: &[usize]) -> Result<Frame> {
        self.select(segment, Selection { columns, ..Selection::default() }).await
    }

    /// The same, for some of the rows.
    pub(crate) async fn select(
        &self,
        segment: &Segment,
        mut wanted: Selection<'_>,
    ) -> Result<Frame> {
        let (layout, patches) = (self.layout(), Vec::from_iter(self.patches_on(segment)));
        let reads = wanted.reads(segment);
        if !reads && !patches.iter().any(|patch| wanted.may_pass(&patch.segment)) {
            return interleave(layout, wanted.columns, Vec::new());
        }
        let column_ids = wanted.column_ids(layout)?;
        let load = |segment, ids| Loaded::new(&self.history, self.version, segment, ids);
        let own = load(segment, if reads { &column_ids } else { &[] }).await?;
        let mut rows = own.ids.difference(&self.table.deleted);
        if let Some(only) = wanted.only {
            rows = rows.intersection(only);
        }

        let mut patched = Vec::new();
        for patch in patches {
            let live = patch.live.intersection(&rows);
            rows = rows.difference(&live);
            if !live.is_empty() && wanted.may_pass(&patch.segment) {
                patched.push((patch, live));
            }
        }
        wanted.skips_ids &= patched.is_empty();
        if let Some(candidates) = wanted.candidates {
            rows = rows.intersection(candidates);
        }
        let mut frames = Vec::new();
        if reads {
            frames.extend(wanted.apply(layout, own, &rows)?);
        }
        let loads = patched.iter().map(|(patch, _)| load(&patch.segment, &column_ids));
        for (from, (_, live)) in
            try_join_all(Vec::from_iter(loads)).await?.into_iter().zip(&patched)
        {
            if !live.difference(&from.ids).is_empty() {
                return Err(Error::damaged("a patch lacks some of its rows"));
            }
            frames.extend(wanted.apply(layout, from, live)?);
        }
        interleave(layout, wanted.columns, frames)
    }
}

/// The rows of all frames, in the order of their ids.
fn interleave(layout: &Layout, columns: &[usize], mut frames: Vec<Frame>) -> Result<Frame> {
    if frames.len() == 1 {
        return Ok(frames.remove(0));
    }
    let mut runs = Vec::new();
    for frame in &frames {
        let mut row = 0;
        for ids in frame.ids.runs() {
            let len = (ids.end - ids.start) as usize;
            runs.push((ids.clone(), frame, row..row + len));
            row += len;
        }
    }
    runs.sort_by_key(|(ids, ..)| ids.start);
    let column = |(at, &position): (usize, &usize)| {
        let runs = runs.iter().map(|(_, frame, rows)| (&*frame.columns[at], rows.clone()));
        Column::gather(layout.field(position)?.shape, runs).map(Arc::new)
    };
    Ok(Frame {
        ids: runs.iter().map(|(ids, ..)| ids.clone()).collect(),
        columns: columns.iter().enumerate().map(column).collect::<Result<_>>()?,
    })
}
