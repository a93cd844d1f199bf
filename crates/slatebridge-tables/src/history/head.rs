//! The newest version that this process knows, and where the last ones are in the log.

use std::collections::VecDeque;
use std::sync::Arc;

use slatebridge_log::Mark;

use crate::catalog::Catalog;
use crate::format::BlobId;
use crate::format::v2::{Batch, Checkpoint, Placement};
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Head {
    /// Always a stored version, and never goes back.
    pub(crate) catalog: Arc<Catalog>,
    /// Absent in format 1.
    pub(crate) mark: Option<Mark>,
    /// Whether SlateDB is known to refer to an entry. Until it does, a store that has
    /// lost `log/` would pass for a new one, so nothing is committed.
    pub(crate) is_anchored: bool,
    /// Whether the log has been read to its end, as it must be before an append.
    pub(super) has_read_log: bool,
    /// Of consecutive versions up to the catalog's. All earlier ones are folded.
    pub(crate) placements: VecDeque<Placement>,
    /// Of the last snapshot that was read, written or claimed.
    pub(crate) snapshot: Option<SnapshotAge>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct SnapshotAge {
    pub(crate) position: u64,
    pub(crate) time: u64,
}

impl Head {
    pub(crate) fn checkpoint(&self) -> Result<Checkpoint> {
        let mark = self.mark.ok_or_else(|| slatebridge::Error::internal("the store has no log"))?;
        Ok(Checkpoint { mark, catalog: self.catalog.clone() })
    }

    /// Moves the mark over the next entry, and forgets those up to `forgettable`.
    pub(super) fn pass(&mut self, mark: Mark, batch: &Batch, forgettable: u64) {
        self.mark = Some(mark);
        for commit in &batch.commits {
            let series = commit.blobs.iter().find(|(id, _)| !id.is_external());
            let series = series.map(|(id, _)| id.series());
            let (version, position) = (commit.record.version, mark.position);
            self.placements.push_back(Placement { version, position, series });
            self.is_anchored = true;
            if batch.claims_snapshot {
                self.snapshot = Some(SnapshotAge { position, time: commit.record.time });
            }
        }
        while self.placements.pop_front_if(|first| first.position <= forgettable).is_some() {}
    }

    /// Jumps to a checkpoint of the same log, if that is ahead.
    pub(crate) fn skip_to(
        &mut self,
        to: Checkpoint,
        placements: VecDeque<Placement>,
    ) -> Result<()> {
        let is_behind = self.mark.is_some_and(|mark| mark.position >= to.mark.position);
        if self.mark.is_some_and(|mark| mark.log != to.mark.log)
            || !is_behind && to.catalog.version < self.catalog.version
        {
            return Err(Error::damaged("it was deleted or replaced; open it again"));
        }
        self.is_anchored |= to.mark.position > 0;
        if !is_behind {
            (self.catalog, self.mark, self.placements) = (to.catalog, Some(to.mark), placements);
        }
        Ok(())
    }

    pub(super) fn position_of_version(&self, version: u64) -> Option<u64> {
        let at = self.placements.binary_search_by_key(&version, |placement| placement.version);
        Some(self.placements.get(at.ok()?)?.position)
    }

    pub(super) fn position_of_blob(&self, id: BlobId) -> Option<u64> {
        let mut later =
            self.placements.iter().rev().take_while(|placement| placement.version > id.base);
        later.find(|placement| placement.series == Some(id.series())).map(|p| p.position)
    }
}
