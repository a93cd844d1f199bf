//! Replacing whole tables, in a commit that tolerates no rival.
//!
//! A new table may go on using blobs of the one that it replaces. Even a merge would
//! make those garbage, so the commit lands only on the very version that it was planned for.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use slatebridge_log::Turn;
use tokio::time::Instant;

use crate::catalog::Catalog;
use crate::catalog::layout::Layout;
use crate::catalog::record::{Change, Garbage};
use crate::catalog::table::{Table, TableId};
use crate::commit::{Progress, Proposal, Staged};
use crate::format::BlobId;
use crate::segment::Segment;
use crate::{Error, Result, TableStore};

pub(super) struct Rewrite<'a> {
    store: &'a TableStore,
    /// It outlives an attempt, so that none uploads what an earlier one has.
    pub(super) staged: Staged,
    /// Staged blobs that only an earlier attempt would have used.
    unused: Vec<Garbage>,
    attempt: Option<(Instant, Option<Turn>)>,
}

/// The changes of one attempt.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) changes: Vec<Change>,
    pub(super) garbage: Vec<Garbage>,
    /// Staged blobs that another attempt would stage anew.
    pub(super) passing: Vec<BlobId>,
}

impl Table {
    /// Makes it, and the segments of its directory, refer to the copies of blobs.
    pub(super) fn move_blobs(
        &mut self,
        merged: &mut [Arc<Segment>],
        copies: &HashMap<BlobId, BlobId>,
    ) {
        let patches = self.patches.iter_mut().map(|(_, patch)| &mut patch.segment);
        for segment in merged.iter_mut().chain(&mut self.recent).chain(patches) {
            if let Some(&copy) = copies.get(&segment.blob) {
                Arc::make_mut(segment).blob = copy;
            }
        }
        for run in &mut self.runs {
            if let Some(&copy) = copies.get(&run.blob) {
                Arc::make_mut(run).blob = copy;
            }
        }
    }
}

impl Plan {
    /// Removes a table. Those of its `blobs` that are not `kept` become garbage.
    pub(super) fn remove(
        &mut self,
        id: TableId,
        blobs: impl IntoIterator<Item = BlobId>,
        kept: &HashSet<BlobId>,
    ) {
        self.changes.push(Change::RemoveTable(id));
        self.garbage.extend(blobs.into_iter().filter(|id| !kept.contains(id)).map(Garbage::Blob));
    }

    /// Adds a table under a new id, so that transactions on the one it replaces conflict.
    pub(super) fn put(&mut self, store: &TableStore, table: Table) {
        let environment = &store.history().environment;
        let layout = Layout { revision: environment.nonce(), ..Layout::clone(&table.layout) };
        let table = Table { layout: Arc::new(layout), ..table };
        self.changes.push(Change::PutTable(TableId(environment.nonce()), Arc::new(table)));
    }
}

impl<'a> Rewrite<'a> {
    pub(super) fn new(store: &'a TableStore) -> Self {
        Self { store, staged: Staged::new(store.history()), unused: Vec::new(), attempt: None }
    }

    /// The version to plan for. After a lost attempt, other writers wait for the next.
    pub(super) async fn begin(&mut self) -> Result<Arc<Catalog>> {
        let turn = match self.attempt.take() {
            Some((began, _)) => {
                self.store.wait_for_turn(began.elapsed().min(Duration::from_secs(5))).await?
            }
            None => self.store.wait_for_turn(Duration::from_millis(500)).await?,
        };
        self.attempt = Some((Instant::now(), turn));
        Ok(self.store.history().latest())
    }

    /// The new version, or `None` if another commit followed `tip` first.
    pub(super) async fn commit(&mut self, tip: &Catalog, mut plan: Plan) -> Result<Option<u64>> {
        let history = self.store.history();
        self.staged.shed(history).await?;
        plan.garbage.extend(&self.unused);
        self.unused.extend(plan.passing.into_iter().map(Garbage::Blob));
        let proposal = Proposal::by_hand(history, plan.changes, plan.garbage, self.staged.clone());
        let turn = self.attempt.as_mut().and_then(|(_, turn)| turn.take());
        let (queue, progress) = (self.store.queue()?, Arc::<Progress>::default());
        match queue.commit(proposal.following(tip.version), progress, turn).await {
            Err(Error::Conflict(_)) => Ok(None),
            result => result.map(|()| Some(tip.version + 1)),
        }
    }
}
