//! Changes to rows. Each is checked first, and then applied without a pause.

use std::sync::Arc;

use super::constraints::Edit;
use super::{Draft, Transaction};
use crate::catalog::layout::Layout;
use crate::catalog::table::{Patch, Table, TableId};
use crate::column::Column;
use crate::commit::check_size;
use crate::rowset::RowSet;
use crate::segment::{Frame, Segment};
use crate::{Error, Result};

/// The version of patches that are not committed: later than every stored one.
const UNCOMMITTED: u64 = u64::MAX;

impl Transaction {
    /// Appends rows, given as one [`Column`] for each column of the table.
    pub async fn insert(&self, table: TableId, columns: Vec<Column>) -> Result<()> {
        self.store.queue()?;
        let mut checkers = self.writing.lock().await;
        let source = self.source(table)?;
        let layout = source.table.layout.clone();
        let (wanted, rows) = (layout.def.columns.len(), columns.first().map_or(0, Column::len));
        if columns.len() != wanted {
            return Err(Error::invalid(format!("table {} has {wanted} columns", layout.name())));
        }
        for (position, column) in columns.iter().enumerate() {
            layout.admit(position, column, rows)?;
        }
        let first = source.table.next_row;
        // Sharing the table would make the append below copy it.
        drop(source);
        let frame = Frame {
            ids: RowSet::of(first..first + rows as u64),
            columns: columns.into_iter().map(Arc::new).collect(),
        };
        check_size(frame.weight())?;
        let frames = frame.split(&layout)?;
        let edit = Edit { table, old: &RowSet::default(), new: &frames, sets: None };
        self.check(&mut checkers, edit).await?;
        self.write(table, &layout, frames, |table, segment| table.append(segment))
    }

    /// Sets some columns of the rows with `row_ids`, which keep their ids and
    /// their order. Of a repeated id the first counts, and keys are checked as
    /// they are after the whole call. Returns how many rows were updated.
    pub async fn update(
        &self,
        table: TableId,
        row_ids: &[u64],
        columns: Vec<(usize, Column)>,
    ) -> Result<u64> {
        self.store.queue()?;
        let mut checkers = self.writing.lock().await;
        let source = self.source(table)?;
        let layout = source.table.layout.clone();
        for (position, column) in &columns {
            layout.admit(*position, column, row_ids.len())?;
        }
        let sets: Vec<_> = columns.iter().map(|(position, _)| *position).collect();
        let kept: Vec<_> = layout.positions().into_iter().filter(|p| !sets.contains(p)).collect();
        let mut inputs: Vec<(u64, usize)> = row_ids.iter().copied().zip(0..).collect();
        inputs.sort_unstable();

        let mut frames = Vec::new();
        for old in source.fetch(&RowSet::from_ids(row_ids), &kept).await? {
            frames.push(overwritten(&layout, old, &inputs, &columns)?);
        }
        let frames = Frame::pack(&layout, frames)?;
        let updated = Frame::ids_of(&frames);
        drop(source);
        if layout.constrained().any(|position| sets.contains(position)) {
            let edit = Edit { table, old: &updated, new: &frames, sets: Some(&sets) };
            self.check(&mut checkers, edit).await?;
            self.draft.lock().touched.insert(table, true);
        }
        self.write(table, &layout, frames, |table, segment| {
            let live = Arc::new(segment.local_ids()?);
            table.patch(UNCOMMITTED, Patch { segment: Arc::new(segment), live }, &mut Vec::new());
            Ok(())
        })?;
        Ok(updated.len())
    }

    /// Deletes those of `row_ids` that exist, and returns how many that were.
    pub async fn delete(&self, table: TableId, row_ids: &[u64]) -> Result<u64> {
        self.store.queue()?;
        let mut checkers = self.writing.lock().await;
        let found = self.source(table)?.fetch(&RowSet::from_ids(row_ids), &[]).await?;
        let rows = Frame::ids_of(&found);
        if !rows.is_empty() {
            self.check(&mut checkers, Edit { table, old: &rows, new: &[], sets: None }).await?;
            self.edit(|draft| draft.touch(table).table_mut(table)?.delete(&rows, &mut Vec::new()))?;
        }
        Ok(rows.len())
    }

    /// Adds `frames`, which were checked against `layout`, to the table.
    fn write(
        &self,
        id: TableId,
        layout: &Layout,
        frames: Vec<Frame>,
        add: impl Fn(&mut Table, Segment) -> Result<()>,
    ) -> Result<()> {
        if frames.is_empty() {
            return Ok(());
        }
        let bytes: usize = frames.iter().map(Frame::weight).sum();
        let segments: Vec<_> =
            frames.into_iter().map(|frame| Segment::new(layout, frame)).collect();
        self.edit(|draft| {
            draft.catalog.table(id)?.layout.check_unchanged_since(layout)?;
            check_size(draft.bytes() + bytes)?;
            let table = draft.touch(id).table_mut(id)?;
            segments.into_iter().try_for_each(|segment| add(table, segment))
        })
    }
}

impl Draft {
    /// The size of the rows that only this transaction has.
    fn bytes(&self) -> usize {
        let tables = self.touched.keys().filter_map(|id| self.catalog.tables.get(id));
        let local = tables.flat_map(|table| table.loose_segments()).filter(|s| s.local.is_some());
        local.map(|segment| segment.bytes as usize).sum()
    }
}

/// Whole rows, from the columns of `old` that are kept and the new `values`.
/// `inputs` pairs each row id with its place in `values`, and is sorted.
fn overwritten(
    layout: &Layout,
    old: Frame,
    inputs: &[(u64, usize)],
    values: &[(usize, Column)],
) -> Result<Frame> {
    let place = |id| inputs[inputs.partition_point(|&(other, _)| other < id)].1;
    let places: Vec<_> = old.ids.ids().map(place).collect();
    let mut kept = old.columns.into_iter();
    let mut columns = Vec::new();
    for (position, field) in layout.fields().enumerate() {
        match values.iter().find(|(set, _)| *set == position) {
            Some((_, column)) => {
                let runs = places.chunk_by(|a, b| a + 1 == *b);
                let runs = runs.map(|run| (column, run[0]..run[0] + run.len()));
                columns.push(Arc::new(Column::gather(field.shape, runs)?));
            }
            None => columns.extend(kept.next()),
        }
    }
    Ok(Frame { ids: old.ids, columns })
}
