//! Commits: one task for each open store checks and numbers them, and appends them to the log.
//!
//! Its round takes every commit that is waiting, so those that arrive during one
//! PUT share the next. Callers only wait for an answer, so dropping their futures
//! cannot stop a write half way.

mod conflicts;
mod group;
mod outcome;
mod proposal;
mod queue;
mod references;
mod retry;
mod rows;
mod staged;
pub(crate) mod token;

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, pending};
use slatebridge::Code;
use slatebridge_log::{Appended, Turn};
use tokio::time::{Instant, sleep_until, timeout};

use group::Group;
pub(crate) use outcome::settle;
pub(crate) use proposal::Proposal;
pub(crate) use queue::{Progress, Queue};
pub(crate) use retry::Retry;
pub(crate) use staged::{Staged, is_packed};
use token::Outcome;

use crate::catalog::record::Change;
use crate::format1::{self, Purpose};
use crate::history::History;
use crate::maintenance::{FoldRunner, Maintenance, PATIENCE};
use crate::{Error, Result};

/// The creator of a store keeps the turn this long for its first commit, so that
/// others who open it meanwhile find its tables, and do not create them too.
const CREATION_WAIT: Duration = Duration::from_secs(4);

pub(crate) struct Committer {
    history: Arc<History>,
    queue: Queue,
    runner: FoldRunner,
    maintenance: Maintenance,
    /// The creator's turn, or one whose entry lost its place.
    turn: Option<Turn>,
}

impl Committer {
    /// Starts the task. `turn` is the creator's.
    pub(crate) fn start(history: Arc<History>, runner: FoldRunner, turn: Option<Turn>) -> Queue {
        let (queue, maintenance) = (Queue::default(), Maintenance::new(&history, &runner));
        tokio::spawn(Self { history, queue: queue.clone(), runner, maintenance, turn }.run());
        queue
    }

    async fn run(mut self) {
        let queue = self.queue.clone();
        let _stopped = queue.stop_guard();
        let (mut retry, creation_ends) = (Retry::default(), Instant::now() + CREATION_WAIT);
        loop {
            let unwanted = tokio::select! {
                biased;
                open = queue.work() => if open { queue.deserted().boxed() } else { break },
                () = sleep_until(creation_ends), if self.turn.is_some() => {
                    self.turn = None;
                    continue;
                }
                () = self.maintenance.overdue() => queue.drained().boxed(),
            };
            if let Err(error) = self.round(unwanted).await {
                let Err(error) = retry.after(&self.history, error).await else { continue };
                queue.fail_all(&error);
            }
            retry = Retry::default();
        }
        self.turn = None;
        let _ = timeout(self.history.config.timeout / 2, self.finish()).await;
    }

    /// Does the maintenance that is due, or a series of short-lived processes never would.
    async fn finish(&mut self) {
        self.maintenance.snapshots.begin_closing();
        // The first pass may claim a sweep, of which the second then tells.
        for _ in 0..2 {
            self.maintenance.folds.wait().await;
            let _ = timeout(PATIENCE, self.append_chores()).await;
        }
        self.maintenance.folds.wait().await;
        self.maintenance.snapshots.finish().await;
    }

    async fn append_chores(&mut self) -> Result<()> {
        while self.maintenance.ready().await {
            self.round(pending().boxed()).await?;
        }
        Ok(())
    }

    /// Appends one entry with the waiting commits and any maintenance that is ready.
    /// Until it is sent, the work is given up when `unwanted` is ready.
    async fn round(&mut self, mut unwanted: BoxFuture<'_, ()>) -> Result<()> {
        let attempts = async {
            loop {
                let (turn, group) = tokio::select! {
                    biased;
                    () = &mut unwanted => return Ok(()),
                    prepared = self.prepare() => match prepared? {
                        Some(prepared) => prepared,
                        None => return Ok(()),
                    },
                };
                if self.append(turn, group).await? {
                    return Ok(());
                }
            }
        };
        let result = AssertUnwindSafe(Box::pin(attempts)).catch_unwind().await;
        self.turn = None;
        let result = result
            .unwrap_or_else(|_| Err(slatebridge::Error::internal("a commit panicked").into()));
        result.inspect_err(|_| self.maintenance.discard_chores())
    }

    /// A turn and an entry for it, unless there turns out to be nothing to append.
    async fn prepare(&mut self) -> Result<Option<(Turn, Group)>> {
        self.history.check_database().await?;
        if !self.history.is_anchored() {
            format1::take_over(&self.history, Purpose::Upgrade).await?;
        }
        if !self.history.can_append() {
            self.history.read_log(None).await?;
        }
        self.resolve().await?;
        let waiting = self.queue.waiting();
        let changes = waiting.iter().flat_map(|request| request.proposal.changes.iter());
        self.maintenance.make_up(changes.filter_map(Change::written).collect()).await?;
        drop(waiting);

        let Some(turn) = self.wait_for_turn().await? else { return Ok(None) };
        self.history.catch_up().await?;
        // In this order, every commit has read the group's head or an earlier version.
        let waiting = self.queue.waiting();
        let mut group = Group::new(self.history.clone())?;
        for request in waiting {
            if group.has_room() {
                group.consider(request).await;
            }
        }
        while group.has_room()
            && let Some(chore) = self.maintenance.take()
        {
            group.add_chore(chore);
        }
        if group.is_empty() {
            group.answer(&self.queue);
            return Ok(None);
        }
        Ok(Some((turn, group)))
    }

    /// Settles the commits that were sent without an answer.
    async fn resolve(&self) -> Result<()> {
        for request in self.queue.waiting() {
            let Some(token) = request.in_doubt() else { continue };
            match settle(&self.history, Some(&self.runner), token).await? {
                Outcome::Landed => self.queue.succeed(&request),
                Outcome::NotLanded => request.not_landed(),
                Outcome::Unknown => self.queue.fail(&request, Error::SnapshotTooOld),
            }
        }
        Ok(())
    }

    /// Meanwhile, a commit that has lost is told at once. `None` if none is left.
    async fn wait_for_turn(&mut self) -> Result<Option<Turn>> {
        let (history, earlier) = (self.history.clone(), self.turn.take());
        let mut granted = pin!(async {
            match earlier {
                Some(mut turn) => turn.renew().await.map(|()| turn),
                None => history.log.turn().await,
            }
        });
        loop {
            let changed = self.queue.changed();
            let waiting = self.queue.waiting();
            history.catch_up().await?;
            let head = history.checkpoint()?;
            for request in waiting {
                if let Err(error) = request.proposal.check(&history, &head.catalog).await {
                    self.queue.fail(&request, error);
                }
            }
            if self.queue.waiting().is_empty() && !self.maintenance.has_overdue() {
                return Ok(None);
            } else if let Some(turn) = self.queue.take_turn() {
                return Ok(Some(turn));
            }
            tokio::select! {
                biased;
                turn = &mut granted => return Ok(Some(turn?)),
                () = history.log.news(head.mark) => {}
                () = changed => {}
            }
        }
    }

    /// False if the commits must be prepared again.
    async fn append(&mut self, mut turn: Turn, mut group: Group) -> Result<bool> {
        let claims_snapshot = group.has_requests() && self.maintenance.snapshots.claim();
        let appended = match group.encode(claims_snapshot) {
            Ok((after, payload)) => turn.append(after, payload).await.map_err(Error::from),
            Err(error) => Err(error),
        };
        match appended {
            Ok(Appended::Landed(mark)) => {
                group.publish(mark);
                drop(turn);
                self.maintenance.consider(
                    group.written(),
                    group.has_requests(),
                    group.claims_sweep(),
                );
                if group.has_requests() {
                    self.maintenance.snapshots.landed(claims_snapshot).await;
                }
                self.maintenance.folds.wait_if_overdue().await;
                group.answer(&self.queue);
                return Ok(true);
            }
            Ok(Appended::Lost) => self.maintenance.give_back(group.abandon()),
            Ok(Appended::Full) => {
                self.maintenance.give_back(group.abandon());
                self.maintenance.folds.note_full();
            }
            // The commits stay in doubt, and the next attempt settles them.
            Ok(Appended::Gone) => {}
            Err(Error::Store(error)) if error.code() == Code::CommitOutcomeUnknown => {
                return Err(error.into());
            }
            Err(error) => {
                group.abandon();
                return Err(error);
            }
        }
        self.turn = Some(turn);
        Ok(false)
    }
}
