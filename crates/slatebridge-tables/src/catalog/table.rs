//! One version of one table: merged segments, and what has happened since.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::layout::{Layout, TableDef};
use crate::catalog::record::{Garbage, Merge, RowChanges};
use crate::format::BlobId;
use crate::frame::Frame;
use crate::index::Run;
use crate::rowset::{ROW_LIMIT, RowSet};
use crate::segment::{Segment, blobs_of};
use crate::{Error, Result};

/// The version of patches that are not committed: later than every stored one.
pub(crate) const UNCOMMITTED: u64 = u64::MAX;

/// Names a table for good: it survives renames and is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableId(pub u64);

/// A table as a transaction sees it.
#[derive(Clone, Debug)]
pub struct TableInfo {
    /// Its lasting name.
    pub id: TableId,
    /// Its definition.
    pub def: Arc<TableDef>,
    /// Differs between any two definitions, so what is derived from one can be cached.
    pub revision: u64,
    /// The exact number of rows.
    pub rows: u64,
}

/// New values for rows that other segments hold. A row keeps its id, and so its
/// place in scans.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Patch {
    pub(crate) segment: Arc<Segment>,
    /// Those of the segment's rows that no later change has overtaken.
    pub(crate) live: Arc<RowSet>,
}

impl Patch {
    /// A local one, from a frame of all of `layout`'s columns that fits a segment.
    pub(crate) fn new(layout: &Layout, frame: Frame) -> Self {
        Self { live: Arc::new(frame.ids.clone()), segment: Arc::new(Segment::new(layout, frame)) }
    }

    pub(crate) fn moved(&self, from: u64, to: u64) -> Self {
        let (segment, live) = (self.segment.moved(from, to), self.live.moved(from, to));
        Self { segment: Arc::new(segment), live: Arc::new(live) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Table {
    pub(crate) layout: Arc<Layout>,
    pub(crate) rows: u64,
    pub(crate) next_row: u64,
    /// The version that last changed its definition.
    pub(crate) altered: u64,
    /// The version that last changed its rows. A merge changes none.
    pub(crate) written: u64,
    pub(crate) directory: Option<BlobId>,
    /// Inserted since the directory was written, in the order of their row ids.
    pub(crate) recent: Vec<Arc<Segment>>,
    /// Each with the version that wrote it. No row is live in two.
    pub(crate) patches: Vec<(u64, Patch)>,
    /// Rows that are gone, but that a segment still holds.
    pub(crate) deleted: Arc<RowSet>,
    /// Its indexes, each in a few pieces.
    pub(crate) runs: Vec<Arc<Run>>,
    /// The last merge left work for the next.
    pub(crate) has_backlog: bool,
}

impl Table {
    pub(crate) fn new(layout: Arc<Layout>) -> Self {
        Self {
            layout,
            rows: 0,
            next_row: 0,
            altered: 0,
            written: 0,
            directory: None,
            recent: Vec::new(),
            patches: Vec::new(),
            deleted: Arc::default(),
            runs: Vec::new(),
            has_backlog: false,
        }
    }

    pub(crate) fn info(&self, id: TableId) -> TableInfo {
        TableInfo {
            id,
            def: self.layout.def.clone(),
            revision: self.layout.revision,
            rows: self.rows,
        }
    }

    /// The segments that are not in the directory.
    pub(crate) fn loose_segments(&self) -> impl Iterator<Item = &Arc<Segment>> {
        let patches = self.patches.iter().map(|(_, patch)| &patch.segment);
        self.recent.iter().chain(patches)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.rows > self.next_row || self.next_row > ROW_LIMIT {
            return Err(Error::invalid("a table's row count is out of range"));
        }
        self.layout.check()?;
        self.runs.iter().try_for_each(|run| run.check())?;
        self.loose_segments().try_for_each(|segment| segment.check())
    }

    /// Adds a segment whose row ids start at `next_row`.
    pub(crate) fn append(&mut self, segment: Segment) -> Result<()> {
        segment.check()?;
        self.rows += u64::from(segment.rows);
        self.next_row = segment.span().end;
        match self.recent.last_mut() {
            Some(last) if last.has_room_for(&segment) => {
                Arc::make_mut(last).absorb(&self.layout, &segment)?;
            }
            _ => self.recent.push(Arc::new(segment)),
        }
        Ok(())
    }

    pub(crate) fn patch(&mut self, version: u64, patch: Patch, garbage: &mut Vec<Garbage>) {
        self.overtake(&patch.live, version, garbage);
        self.patches.push((version, patch));
    }

    /// Deletes rows that exist.
    pub(crate) fn delete(&mut self, rows: &RowSet, garbage: &mut Vec<Garbage>) -> Result<()> {
        let left = self.rows.checked_sub(rows.len());
        self.rows = left.ok_or_else(|| Error::invalid("more rows are deleted than exist"))?;
        if !rows.is_empty() {
            self.overtake(rows, u64::MAX, garbage);
            Arc::make_mut(&mut self.deleted).add(rows);
        }
        Ok(())
    }

    /// Takes `rows` away from the patches that were written up to `version`.
    fn overtake(&mut self, rows: &RowSet, version: u64, garbage: &mut Vec<Garbage>) {
        let mut emptied = Vec::new();
        self.patches.retain_mut(|(written, patch)| {
            if *written <= version && patch.live.intersects(rows) {
                patch.live = Arc::new(patch.live.difference(rows));
            }
            emptied.extend(patch.live.is_empty().then(|| patch.segment.clone()));
            !patch.live.is_empty()
        });
        // A pack goes with the last of its patches.
        let is_unused = |id: &BlobId| self.patches.iter().all(|(_, p)| p.segment.blob != *id);
        garbage.extend(blobs_of(&emptied).into_iter().filter(is_unused).map(Garbage::Blob));
    }

    pub(crate) fn apply_write(
        &mut self,
        version: u64,
        write: &RowChanges,
        garbage: &mut Vec<Garbage>,
    ) -> Result<()> {
        self.written = version;
        self.delete(&write.deleted, garbage)?;
        for patch in &write.patches {
            self.patch(version, patch.clone(), garbage);
        }
        let origin = self.next_row;
        self.runs.extend(write.runs.iter().map(|run| Arc::new(Run { origin, ..run.clone() })));
        write.inserted.iter().try_for_each(|segment| {
            let mut segment = segment.clone();
            segment.first = self.next_row;
            self.append(segment)
        })?;
        let amended = write.amended.iter().flat_map(|p| [p.segment.span().end, p.live.span().end]);
        if amended.chain([write.withdrawn.span().end]).any(|end| end > self.next_row - origin) {
            return Err(Error::invalid("a write changes rows that it has not inserted"));
        }
        write.amended.iter().for_each(|patch| self.patch(version, patch.moved(0, origin), garbage));
        self.delete(&write.withdrawn.moved(0, origin), garbage)
    }

    /// Whatever was committed after the merge read the table stays on top of it.
    pub(crate) fn apply_merge(&mut self, merge: &Merge, garbage: &mut Vec<Garbage>) -> Result<()> {
        if self.directory != merge.old_directory || merge.absorbed > self.recent.len() {
            return Err(Error::invalid("a merge does not fit its table"));
        }
        garbage.extend(self.directory.replace(merge.directory).map(Garbage::Blob));
        self.recent.drain(..merge.absorbed);
        self.overtake(&RowSet::of(0..merge.clean_below), merge.as_of, garbage);
        self.deleted = Arc::new(self.deleted.difference(&merge.purged));
        self.runs.retain(|run| !merge.retired.contains(&run.blob));
        self.runs.extend(merge.runs.iter().cloned().map(Arc::new));
        garbage.extend(merge.retired.iter().copied().map(Garbage::Blob));
        self.has_backlog = merge.has_backlog;
        Ok(())
    }

    /// All that the table refers to.
    pub(crate) fn garbage(&self) -> impl Iterator<Item = Garbage> {
        let loose = self.loose_blobs().into_iter().map(Garbage::Blob);
        loose.chain(self.directory.map(Garbage::Directory))
    }

    /// The blobs that it refers to, but for the directory and what is in that.
    pub(crate) fn loose_blobs(&self) -> Vec<BlobId> {
        let mut blobs = blobs_of(self.loose_segments());
        blobs.extend(self.runs.iter().map(|run| run.blob));
        blobs
    }
}
