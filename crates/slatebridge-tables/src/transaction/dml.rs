//! Changes to rows. Each is checked first, and then applied without a pause.

use std::sync::Arc;

use slatebridge::limits::MAX_TRANSACTION_BYTES;

use super::constraints::Edit;
use super::spill::spill_bytes;
use super::{Draft, Transaction, Writing};
use crate::catalog::layout::Layout;
use crate::catalog::table::{Patch, Table, TableId, UNCOMMITTED};
use crate::column::Column;
use crate::frame::Frame;
use crate::rowset::{ROW_LIMIT, RowSet};
use crate::scan::TableVersion;
use crate::segment::Segment;
use crate::{Error, Result};

/// The values that one call may be given. A transaction has no such limit.
const MAX_BYTES: usize = MAX_TRANSACTION_BYTES - (24 << 20);

fn check_size<'a>(columns: impl Iterator<Item = &'a Column>) -> Result<()> {
    if columns.map(Column::weight).sum::<usize>() > MAX_BYTES {
        let most = MAX_BYTES >> 20;
        return Err(Error::invalid(format!(
            "one write may hold at most {most} MiB; use smaller steps"
        )));
    }
    Ok(())
}

impl Transaction {
    /// Appends rows, given as one [`Column`] for each column of the table.
    pub async fn insert(&self, table: TableId, columns: Vec<Column>) -> Result<()> {
        self.store.queue()?;
        let mut writing = self.writing.lock().await;
        Box::pin(self.make_room(&mut writing.spills)).await?;
        let source = self.source(table)?;
        let layout = source.table.layout.clone();
        let (wanted, rows) = (layout.def.columns.len(), columns.first().map_or(0, Column::len));
        if columns.len() != wanted {
            return Err(Error::invalid(format!("table {} has {wanted} columns", layout.name())));
        }
        for (position, column) in columns.iter().enumerate() {
            layout.admit(position, column, rows)?;
        }
        check_size(columns.iter())?;
        let first = source.table.next_row;
        // Sharing the table would make the append below copy it.
        drop(source);
        let frame = Frame {
            ids: RowSet::of(first..first + rows as u64),
            columns: columns.into_iter().map(Arc::new).collect(),
        };
        let frames = frame.split(&layout)?;
        let edit = Edit { table, old: &RowSet::default(), new: &frames, sets: None };
        self.check(&mut writing.checkers, edit).await?;
        let segments = frames.into_iter().map(|frame| Segment::new(&layout, frame)).collect();
        self.write(&mut writing, table, &layout, segments, Table::append)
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
        let mut writing = self.writing.lock().await;
        Box::pin(self.make_room(&mut writing.spills)).await?;
        let source = self.source(table)?;
        let layout = source.table.layout.clone();
        for (position, column) in &columns {
            layout.admit(*position, column, row_ids.len())?;
        }
        check_size(columns.iter().map(|(_, column)| column))?;
        let sets: Vec<_> = columns.iter().map(|(position, _)| *position).collect();
        let kept: Vec<_> = layout.positions().into_iter().filter(|p| !sets.contains(p)).collect();
        let mut inputs: Vec<(u64, usize)> = row_ids.iter().copied().zip(0..).collect();
        inputs.sort_unstable();

        // The patches of stored rows, and those of the transaction's own, are kept apart.
        let (origin, rows) = (self.origin(table), RowSet::from_ids(row_ids));
        let (mut patches, mut keyed) = (Vec::new(), Vec::new());
        for ids in [0..origin, origin..ROW_LIMIT] {
            let scan = source.scan_all(&kept).await?.among(rows.within(&ids));
            let (mut frames, mut bytes) = (Vec::new(), 0);
            for part in 0..scan.parts() {
                let frame = overwritten(&layout, scan.frame(part, &[]).await?, &inputs, &columns)?;
                keyed.push(only_keys(&layout, &frame));
                bytes += frame.weight();
                frames.push(frame);
                if bytes >= spill_bytes(&source.history) {
                    bytes = 0;
                    patches
                        .extend(self.stored_patches(&source, std::mem::take(&mut frames)).await?);
                }
            }
            patches.extend(
                Frame::regroup(&layout, frames)?.into_iter().map(|f| Patch::new(&layout, f)),
            );
        }
        let updated = Frame::ids_of(&keyed);
        drop(source);
        if layout.constrained().any(|position| sets.contains(position)) {
            let edit = Edit { table, old: &updated, new: &keyed, sets: Some(&sets) };
            self.check(&mut writing.checkers, edit).await?;
            self.draft.lock().touched.insert(table, true);
        }
        self.write(&mut writing, table, &layout, patches, |table, patch| {
            table.patch(UNCOMMITTED, patch, &mut Vec::new());
            Ok(())
        })?;
        Ok(updated.len())
    }

    async fn stored_patches(
        &self,
        source: &TableVersion,
        frames: Vec<Frame>,
    ) -> Result<Vec<Patch>> {
        let patch = |frame| Patch::new(source.layout(), frame);
        let patches = Frame::regroup(source.layout(), frames)?.into_iter().map(patch);
        let (mut segments, live): (Vec<_>, Vec<_>) = patches.map(|p| (p.segment, p.live)).unzip();
        Box::pin(self.spilled.store(source, &mut segments, &[], 0)).await?;
        Ok(segments.into_iter().zip(live).map(|(segment, live)| Patch { segment, live }).collect())
    }

    /// Deletes those of `row_ids` that exist, and returns how many that were.
    pub async fn delete(&self, table: TableId, row_ids: &[u64]) -> Result<u64> {
        self.store.queue()?;
        let mut writing = self.writing.lock().await;
        let scan = self.source(table)?.scan_all(&[]).await?.among(RowSet::from_ids(row_ids));
        let mut rows = RowSet::default();
        let add = |frame: Frame| {
            rows.add(&frame.ids);
            Ok(())
        };
        scan.each(add).await?;
        drop(scan);
        if !rows.is_empty() {
            let edit = Edit { table, old: &rows, new: &[], sets: None };
            self.check(&mut writing.checkers, edit).await?;
            self.edit(|draft| draft.touch(table).table_mut(table)?.delete(&rows, &mut Vec::new()))?;
        }
        Ok(rows.len())
    }

    /// Adds `pieces`, which were checked against `layout`, to the table.
    fn write<T>(
        &self,
        writing: &mut Writing,
        id: TableId,
        layout: &Layout,
        pieces: Vec<T>,
        add: impl Fn(&mut Table, T) -> Result<()>,
    ) -> Result<()> {
        if pieces.is_empty() {
            return Ok(());
        }
        self.edit(|draft| {
            draft.catalog.table(id)?.layout.check_unchanged_since(layout)?;
            let table = draft.touch(id).table_mut(id)?;
            pieces.into_iter().try_for_each(|piece| add(table, piece))?;
            writing.account(draft.bytes());
            Ok(())
        })
    }
}

impl Draft {
    /// The size of the rows that it has in memory.
    fn bytes(&self) -> usize {
        let tables = self.touched.keys().filter_map(|id| self.catalog.tables.get(id));
        let local = tables.flat_map(|table| table.loose_segments()).filter(|s| s.local.is_some());
        local.map(|segment| segment.bytes as usize).sum()
    }
}

/// The frame with no values in the columns that no key has.
fn only_keys(layout: &Layout, frame: &Frame) -> Frame {
    let none = Arc::new(Column::of_numbers(std::iter::empty()));
    let column = |(position, column): (usize, &Arc<Column>)| {
        if layout.constrained().any(|&key| key == position) { column } else { &none }.clone()
    };
    Frame {
        ids: frame.ids.clone(),
        columns: frame.columns.iter().enumerate().map(column).collect(),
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
