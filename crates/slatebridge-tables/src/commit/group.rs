//! The commits that share one log entry, each with a version and a record of its own.

use std::sync::Arc;

use bytes::Bytes;
use slatebridge_log::Mark;
use uuid::Uuid;

use super::Staged;
use super::conflicts::conflict;
use super::queue::{Queue, Request};
use crate::catalog::Catalog;
use crate::catalog::record::{Change, Garbage, Record};
use crate::catalog::table::TableId;
use crate::format::v2::{BATCH_KEY, Batch, Checkpoint, Commit};
use crate::history::History;
use crate::maintenance::Chore;
use crate::{Error, Result, format};

/// An entry takes nothing more once its blobs have this size.
const FULL: usize = 1 << 20;

pub(super) struct Group {
    history: Arc<History>,
    /// What the entry is to follow.
    head: Checkpoint,
    /// The version after all records so far.
    tip: Arc<Catalog>,
    batch: Batch,
    bytes: usize,
    accepted: Vec<Arc<Request>>,
    /// These may have lost to another in the same entry. They are told once it is
    /// stored, so that their retries see the winner.
    refused: Vec<(Arc<Request>, Error)>,
    chores: Vec<Chore>,
}

impl Group {
    pub(super) fn new(history: Arc<History>) -> Result<Self> {
        let head = history.checkpoint()?;
        Ok(Self {
            history,
            tip: head.catalog.clone(),
            head,
            batch: Batch::default(),
            bytes: 0,
            accepted: Vec::new(),
            refused: Vec::new(),
            chores: Vec::new(),
        })
    }

    pub(super) fn has_room(&self) -> bool {
        self.bytes < FULL
    }

    pub(super) fn is_empty(&self) -> bool {
        self.batch.commits.is_empty()
    }

    pub(super) fn has_requests(&self) -> bool {
        !self.accepted.is_empty()
    }

    pub(super) fn claims_sweep(&self) -> bool {
        self.chores.iter().any(|chore| chore.claims.is_some())
    }

    /// Adds a commit, or notes why it is refused.
    pub(super) async fn consider(&mut self, request: Arc<Request>) {
        match self.check(&request).await {
            Ok((tip, record)) if request.claim(tip.version) => {
                self.add(tip, record, &request.proposal.staged);
                self.accepted.push(request);
            }
            Ok(_withdrawn) => {}
            Err(error) => self.refused.push((request, error)),
        }
    }

    async fn check(&self, request: &Request) -> Result<(Catalog, Record)> {
        let proposal = &request.proposal;
        proposal.check(&self.history, &self.head.catalog).await?;
        proposal.check_follows(&self.tip)?;
        for earlier in &self.accepted {
            proposal.check_beside(&earlier.proposal).await?;
        }
        if !proposal.staged.outlasts(self.tip.horizon) {
            return Err(Error::SnapshotTooOld);
        }
        let garbage = proposal.garbage.clone();
        self.next(proposal.id, proposal.changes.clone(), garbage).map_err(|error| match error {
            Error::AlreadyExists(what) | Error::NotFound(what) => conflict(what),
            other => other,
        })
    }

    /// Adds maintenance, unless it has been overtaken since it was planned.
    pub(super) fn add_chore(&mut self, chore: Chore) {
        let (token, changes) = (self.history.environment.uuid(), vec![chore.change.clone()]);
        if chore.fits(&self.tip)
            && let Ok((tip, record)) = self.next(token, changes.into(), chore.garbage.clone())
        {
            self.add(tip, record, &chore.staged);
            self.chores.push(chore);
        }
    }

    fn next(
        &self,
        token: Uuid,
        changes: Arc<Vec<Change>>,
        mut garbage: Vec<Garbage>,
    ) -> Result<(Catalog, Record)> {
        let (mut tip, time) = (Catalog::clone(&self.tip), self.history.environment.now());
        tip.advance(token, time, &changes, &mut garbage)?;
        let record = Record { version: tip.version, token, time, changes, garbage };
        Ok((tip, record))
    }

    fn add(&mut self, tip: Catalog, record: Record, staged: &Staged) {
        self.bytes += staged.logged_bytes();
        self.batch.commits.push(Commit { record, blobs: staged.logged() });
        self.tip = Arc::new(tip);
    }

    /// The entry's payload, and the place that it must follow.
    pub(super) fn encode(&mut self, claims_snapshot: bool) -> Result<(Mark, Bytes)> {
        self.batch.claims_snapshot = claims_snapshot;
        Ok((self.head.mark, format::encode(BATCH_KEY, &self.batch)?))
    }

    /// Publishes the versions, now that their entry is stored at `mark`.
    pub(super) fn publish(&self, mark: Mark) {
        let requests = self.accepted.iter().map(|request| &request.proposal.staged);
        let chores = self.chores.iter().map(|chore| &chore.staged);
        requests.chain(chores).for_each(|staged| staged.cache(&self.history));
        self.history.publish(Checkpoint { mark, catalog: self.tip.clone() }, &self.batch);
        self.accepted.iter().for_each(|request| request.landed());
    }

    /// The tables that may now want a merge.
    pub(super) fn written(&self) -> impl Iterator<Item = TableId> {
        let changes = self.batch.commits.iter().flat_map(|commit| commit.record.changes.iter());
        changes.filter_map(Change::written)
    }

    /// Answers every commit, once the entry is published or if it is empty.
    pub(super) fn answer(self, queue: &Queue) {
        self.accepted.iter().for_each(|request| queue.succeed(request));
        self.refused.into_iter().for_each(|(request, error)| queue.fail(&request, error));
    }

    /// Notes that the entry is not stored and never will be, and gives its chores back.
    pub(super) fn abandon(self) -> Vec<Chore> {
        self.accepted.iter().for_each(|request| request.not_landed());
        self.chores
    }
}
