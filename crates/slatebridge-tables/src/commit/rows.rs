//! What a transaction did to the rows of one table, as its record will say.

use std::sync::Arc;

use super::Staged;
use crate::Result;
use crate::catalog::record::RowChanges;
use crate::catalog::table::{Patch, Table, UNCOMMITTED};
use crate::index::{self, KeyId, Run};
use crate::rowset::{ROW_LIMIT, RowSet};
use crate::scan::{Selection, TableVersion};
use crate::segment::{Segment, blobs_of};

/// What the draft of a table has, and the stored version lacks.
pub(super) struct OwnRows<'a> {
    draft: &'a TableVersion,
    /// The id of the first inserted row.
    origin: u64,
    inserted: Vec<Arc<Segment>>,
    patches: Vec<Patch>,
    deleted: RowSet,
    runs: Vec<Run>,
}

impl<'a> OwnRows<'a> {
    pub(super) fn new(draft: &'a TableVersion, before: Option<&Table>) -> Self {
        let table = &draft.table;
        let (origin, recent, runs) =
            before.map_or((0, 0, 0), |old| (old.next_row, old.recent.len(), old.runs.len()));
        let patches = table.patches.iter().filter(|(version, _)| *version == UNCOMMITTED);
        Self {
            draft,
            origin,
            inserted: table.recent[recent..].to_vec(),
            patches: patches.map(|(_, patch)| patch.clone()).collect(),
            deleted: match before {
                Some(old) if Arc::ptr_eq(&old.deleted, &table.deleted) => RowSet::default(),
                Some(old) => table.deleted.difference(&old.deleted),
                None => RowSet::clone(&table.deleted),
            },
            runs: table.runs[runs..].iter().map(|run| Run::clone(run)).collect(),
        }
    }

    /// A table of the rows that bring in keys, if any do. A row may be in it twice.
    pub(super) fn keyed(&self, sets_key: bool) -> Option<TableVersion> {
        self.draft.layout().constrained().next()?;
        let patched = self.patches.iter().filter(|_| sets_key).map(|patch| &patch.segment);
        let recent = Vec::from_iter(self.inserted.iter().chain(patched).cloned());
        recent.first()?;
        Some(self.draft.with(Table {
            rows: recent.iter().map(|segment| u64::from(segment.rows)).sum(),
            recent,
            patches: self.patches.iter().map(|patch| (UNCOMMITTED, patch.clone())).collect(),
            deleted: self.draft.table.deleted.clone(),
            runs: self.runs.iter().cloned().map(Arc::new).collect(),
            ..Table::new(self.draft.table.layout.clone())
        }))
    }

    /// Stages what is not stored yet, with indexes of `keys`.
    pub(super) async fn stage(mut self, keys: &[KeyId], staged: &mut Staged) -> Result<RowChanges> {
        let patched = self.patches.iter().map(|patch| &patch.segment);
        let mut spilled =
            blobs_of(self.inserted.iter().chain(patched).filter(|s| s.local.is_none()));
        spilled.extend(self.runs.iter().map(|run| run.blob));
        if spilled.is_empty() {
            self.fold().await?;
        } else {
            staged.keep_out_of_the_log();
            spilled.into_iter().for_each(|id| staged.adopt(id));
        }
        let Self { draft, origin, mut inserted, mut patches, deleted, mut runs } = self;
        let (history, layout) = (&draft.history, draft.layout());
        runs.extend(index::build_all(draft, keys, &mut inserted, origin, staged).await?);
        staged.segments(history, layout, &mut inserted).await?;
        let patched = Vec::from_iter(patches.iter_mut().map(|patch| &mut patch.segment));
        staged.segments(history, layout, patched).await?;

        let (patches, amended) =
            patches.into_iter().partition::<Vec<_>, _>(|p| p.segment.first < origin);
        Ok(RowChanges {
            inserted: inserted.into_iter().map(|segment| segment.moved(origin, 0)).collect(),
            patches,
            deleted: deleted.within(&(0..origin)),
            runs: runs.into_iter().map(|run| Run { origin: 0, ..run }).collect(),
            amended: amended.iter().map(|patch| patch.moved(origin, 0)).collect(),
            withdrawn: deleted.within(&(origin..ROW_LIMIT)).moved(origin, 0),
        })
    }

    /// Applies what the transaction did to its own rows, which are all in memory.
    async fn fold(&mut self) -> Result<()> {
        let (draft, layout, stored) = (self.draft, self.draft.layout(), 0..self.origin);
        let (columns, mut next) = (&layout.positions(), self.origin);
        for segment in std::mem::take(&mut self.inserted) {
            let mut frame = draft.read(&segment, columns).await?;
            frame.ids = RowSet::of(next..next + frame.ids.len());
            next += frame.ids.len();
            let frames = frame.split(layout)?.into_iter();
            self.inserted.extend(frames.map(|frame| Arc::new(Segment::new(layout, frame))));
        }
        for patch in std::mem::take(&mut self.patches) {
            let only = Some(&patch.live.within(&stored));
            let frame =
                draft.select(&patch.segment, Selection { columns, only, ..Selection::default() });
            self.patches
                .extend(frame.await?.split(layout)?.into_iter().map(|f| Patch::new(layout, f)));
        }
        self.deleted = self.deleted.within(&stored);
        Ok(())
    }
}
