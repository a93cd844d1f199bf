//! The commits that share one batch, each with a version and a log record of its own.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use slatebridge::limits::MAX_TRANSACTION_BYTES;
use slatebridge::sharing::{Role, Writer};
use slatebridge::slatedb::WriteBatch;
use uuid::Uuid;

use super::desk::{Desk, Request};
use super::proposal::{check_size, conflict};
use crate::blobs::Staged;
use crate::catalog::Catalog;
use crate::format::{self, CHECKPOINT_KEY};
use crate::history::History;
use crate::record::{Change, Garbage, Record, time_before};
use crate::table::TableId;
use crate::upkeep::Chore;
use crate::{Error, Result};

/// A batch takes nothing more past this size. One commit may be larger.
const FULL: usize = 64 << 20;

pub(super) struct Group<'a> {
    history: &'a Arc<History>,
    /// The last stored version.
    head: Arc<Catalog>,
    /// The version after all records so far.
    tip: Catalog,
    batch: WriteBatch,
    bytes: usize,
    garbage: Vec<Garbage>,
    chores: Vec<Staged>,
    verdicts: Verdicts,
}

/// The answers, which hold once the batch is stored: a commit may have lost to
/// another in the same batch, and its retry must see the winner.
#[derive(Default)]
pub(super) struct Verdicts {
    accepted: Vec<Arc<Request>>,
    refused: Vec<(Arc<Request>, Error)>,
    merged: Vec<TableId>,
}

/// A record that fits on the tip.
struct Next {
    catalog: Catalog,
    garbage: Vec<Garbage>,
    key: Bytes,
    value: Bytes,
}

impl<'a> Group<'a> {
    pub(super) fn new(history: &'a Arc<History>) -> Self {
        let head = history.latest();
        Self {
            history,
            tip: Catalog::clone(&head),
            head,
            batch: WriteBatch::new(),
            bytes: 0,
            garbage: Vec::new(),
            chores: Vec::new(),
            verdicts: Verdicts::default(),
        }
    }

    pub(super) fn has_room_for(&self, request: &Request) -> bool {
        self.bytes == 0 || self.bytes + request.proposal.staged.bytes() <= FULL
    }

    pub(super) fn has_room_for_upkeep(&self) -> bool {
        self.bytes < FULL
    }

    /// Adds a commit to the batch, or notes why it is refused.
    pub(super) async fn consider(&mut self, request: Arc<Request>) {
        match self.check(&request).await {
            Ok(next) if request.claim(next.catalog.version) => {
                self.add(next, &request.proposal.staged);
                self.verdicts.accepted.push(request);
            }
            Ok(_withdrawn) => {}
            Err(error) => self.verdicts.refused.push((request, error)),
        }
    }

    async fn check(&self, request: &Request) -> Result<Next> {
        let proposal = &request.proposal;
        proposal.check(self.history, &self.head).await?;
        for earlier in &self.verdicts.accepted {
            proposal.check_beside(&earlier.proposal)?;
        }
        let next = self.next(request.id, proposal.changes.clone(), Vec::new()).map_err(
            |error| match error {
                Error::AlreadyExists(what) => conflict(what),
                Error::NotFound(what) => {
                    conflict(format_args!("{what}, or one that is dropped has tables"))
                }
                other => other,
            },
        )?;
        let bytes = proposal.staged.bytes() + next.value.len();
        if self.bytes + bytes > MAX_TRANSACTION_BYTES {
            check_size(self.bytes + bytes)?;
        }
        Ok(next)
    }

    /// Adds upkeep, unless it has been overtaken since it was planned.
    pub(super) fn add_chore(&mut self, chore: Chore) {
        if chore.fits(&self.tip)
            && let Ok(next) =
                self.next(Uuid::new_v4(), vec![chore.change.clone()].into(), chore.garbage)
        {
            self.add(next, &chore.staged);
            self.chores.push(chore.staged);
            self.bytes += chore.deletes.iter().map(Bytes::len).sum::<usize>();
            chore.deletes.iter().for_each(|key| self.batch.delete(key));
            if let Change::Merge(table, _) = chore.change {
                self.verdicts.merged.push(table);
            }
        }
    }

    fn next(
        &self,
        token: Uuid,
        changes: Arc<Vec<Change>>,
        mut garbage: Vec<Garbage>,
    ) -> Result<Next> {
        let (mut catalog, time) = (self.tip.clone(), time_before(Duration::ZERO));
        garbage.extend(catalog.advance(token, time, &changes)?);
        let record = Record { version: catalog.version, token, time, changes, garbage };
        let key = format::log_key(record.version);
        Ok(Next { value: format::encode(&key, &record)?, key, catalog, garbage: record.garbage })
    }

    fn add(&mut self, next: Next, staged: &Staged) {
        for (id, bytes, _) in &staged.blobs {
            self.put(id.key(), bytes.clone());
        }
        self.put(next.key, next.value);
        self.garbage.extend(next.garbage);
        self.tip = next.catalog;
    }

    fn put(&mut self, key: Bytes, value: Bytes) {
        self.bytes += key.len() + value.len();
        self.batch.put_bytes(key, value);
    }

    /// Stores the batch, and only then publishes its versions.
    pub(super) async fn store(mut self, role: &mut Role, writer: &Writer) -> Result<Verdicts> {
        if self.batch.is_empty() {
            return Ok(self.verdicts);
        }
        if self.has_room_for_upkeep() && self.tip.wants_checkpoint() {
            let next = self.next(Uuid::new_v4(), vec![Change::Checkpoint].into(), Vec::new())?;
            self.put(CHECKPOINT_KEY.into(), format::encode(CHECKPOINT_KEY, &next.catalog)?);
            self.add(next, &Staged::new(0));
        }
        role.write(writer, self.batch, self.bytes).await?;
        let staged = self.verdicts.accepted.iter().map(|request| &request.proposal.staged);
        for (id, _, blob) in staged.chain(&self.chores).flat_map(|staged| &staged.blobs) {
            self.history.cache.insert(*id, blob.clone());
        }
        self.history.note_garbage(&self.garbage);
        self.history.publish(self.tip);
        Ok(self.verdicts)
    }
}

impl Verdicts {
    pub(super) fn has_commits(&self) -> bool {
        !self.accepted.is_empty()
    }

    pub(super) fn has_conflicts(&self) -> bool {
        self.refused.iter().any(|(_, error)| matches!(error, Error::Conflict(_)))
    }

    /// The tables that may now want a merge.
    pub(super) fn written(&self) -> impl Iterator<Item = TableId> {
        let changes = self.accepted.iter().flat_map(|request| request.proposal.changes.iter());
        let written = changes.filter_map(|change| match change {
            Change::Write(table, _) => Some(*table),
            _ => None,
        });
        written.chain(self.merged.iter().copied())
    }

    pub(super) fn answer(self, desk: &Desk) {
        self.accepted.iter().for_each(|request| desk.landed(request));
        self.refused.into_iter().for_each(|(request, error)| desk.fail(&request, error));
    }
}
