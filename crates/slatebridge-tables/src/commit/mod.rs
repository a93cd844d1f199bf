//! Commits: one task for each open store checks, numbers and stores them.
//!
//! Its round takes every commit that is waiting, so those that arrive during one
//! PUT share the next. Callers only wait for an answer, so dropping their futures
//! cannot stop a write half way.

mod desk;
mod group;
mod proposal;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use slatebridge::sharing::{Backoff, Role, View};
use slatebridge::slatedb::WriteBatch;
use slatebridge::{Code, Kind};
use tokio::time::{Instant, sleep_until, timeout};

pub(crate) use desk::{Desk, Progress};
use group::Group;
pub(crate) use proposal::{Proposal, check_size};

use crate::history::History;
use crate::token::Outcome;
use crate::upkeep::Upkeep;
use crate::{Error, Result, format};

/// After a conflict the turn is kept for the retry. DuckLake sleeps up to 100 ms
/// before its first, and must then read what it missed.
const RETRY_WAIT: Duration = Duration::from_millis(1500);
/// The creator of a store keeps the turn this long for its first commit, so that
/// others who open it meanwhile find its tables, and do not create them too.
const CREATION_WAIT: Duration = Duration::from_secs(4);
/// How long a close waits for merges that a later process could do as well.
const CLOSE_PATIENCE: Duration = Duration::from_secs(2);
/// Racing opens report all sorts of errors, so even a grave one is tried this often.
const ATTEMPTS: u32 = 4;

pub(crate) struct Committer {
    history: Arc<History>,
    desk: Desk,
    role: Role,
    upkeep: Upkeep,
}

/// Decides whether a failure is worth another attempt, and waits if so.
#[derive(Default)]
struct Retry {
    backoff: Backoff,
    grave: u32,
}

impl Retry {
    async fn after(&mut self, error: Error) -> Result<()> {
        match &error {
            Error::Store(cause) if cause.kind() == Kind::Permission => return Err(error),
            Error::Store(cause)
                if cause.kind() == Kind::Unavailable || cause.code() == Code::Fenced => {}
            Error::Store(_) if self.grave + 1 < ATTEMPTS => self.grave += 1,
            _ => return Err(error),
        }
        log::debug!("taking the writer's role again: {error}");
        self.backoff.wait().await;
        Ok(())
    }
}

impl Committer {
    /// Creates the store unless it was `found`, and starts the task.
    pub(crate) fn start(
        history: Arc<History>,
        found: bool,
        retention: Duration,
    ) -> BoxFuture<'static, Result<Desk>> {
        Box::pin(async move {
            let mut committer = Self {
                role: Role::new(history.shared.clone()),
                upkeep: Upkeep::new(history.clone(), retention),
                desk: Desk::default(),
                history,
            };
            if committer.history.latest().version == 0 {
                let mut retry = Retry::default();
                while let Err(error) = committer.create(found).await {
                    committer.role.step_down().await;
                    retry.after(error).await?;
                }
            }
            let desk = committer.desk.clone();
            tokio::spawn(committer.run());
            Ok(desk)
        })
    }

    /// Waits for whoever may be creating the store, and creates it if no one has.
    async fn create(&mut self, found: bool) -> Result<()> {
        self.role.wait_for_turn().await?;
        if found || self.history.load().await? {
            self.role.step_down().await;
            return Ok(());
        }
        let writer = self.role.take_over().await?;
        let view = View::of_writer(writer.clone());
        if self.history.identify(&view).await? {
            self.history.catch_up(&view, &self.history.latest()).await?;
        } else {
            let mut batch = WriteBatch::new();
            batch.put(format::MARKER_KEY, format::marker());
            self.role.write(&writer, batch, 0).await?;
            self.role.hold(CREATION_WAIT);
        }
        self.role.settle(&writer);
        Ok(())
    }

    async fn run(mut self) {
        let _stopped = self.desk.stop_guard();
        let mut retry = Retry::default();
        loop {
            let turn_ends = self.role.turn_ends();
            // Tokio's timers round up, so one that is due might lose to a busy desk.
            if turn_ends.is_some_and(|end| end <= Instant::now()) {
                self.role.end_turn().await;
                continue;
            }
            tokio::select! {
                biased;
                open = self.desk.work() => if !open { break },
                () = sleep_until(turn_ends.unwrap_or_else(Instant::now)), if turn_ends.is_some() => continue,
                () = self.upkeep.overdue(), if self.role.writer().is_some() => {}
            }
            match self.guarded_round().await {
                Ok(()) => retry = Retry::default(),
                Err(error) => {
                    self.role.step_down().await;
                    if let Err(error) = retry.after(error).await {
                        self.desk.fail_all(&error);
                        retry = Retry::default();
                    }
                }
            }
        }
        // Otherwise a series of short-lived processes would never merge.
        let _ = timeout(CLOSE_PATIENCE, async {
            while self.role.writer().is_some() && self.upkeep.ready().await {
                self.guarded_round().await?;
            }
            Ok::<_, Error>(())
        })
        .await;
        drop(self.upkeep);
        self.role.close().await;
    }

    async fn guarded_round(&mut self) -> Result<()> {
        let result = AssertUnwindSafe(Box::pin(self.round())).catch_unwind().await;
        result.unwrap_or_else(|_| Err(slatebridge::Error::internal("a commit panicked").into()))
    }

    /// Stores the waiting commits, with any upkeep that is ready, in one batch.
    /// After an error the writer must step down.
    async fn round(&mut self) -> Result<()> {
        if self.role.writer().is_none() {
            let desk = self.desk.clone();
            tokio::select! {
                biased;
                () = desk.deserted() => {
                    // A takeover that was cut short has not caught up, and must not write.
                    self.role.step_down().await;
                    return Ok(());
                }
                result = self.take_over() => result?,
            }
        }
        let Some(writer) = self.role.writer() else { return Ok(()) };
        let mut group = Group::new(&self.history);
        for request in self.desk.waiting() {
            if group.has_room_for(&request) {
                group.consider(request).await;
            }
        }
        while group.has_room_for_upkeep()
            && let Some(chore) = self.upkeep.take()
        {
            group.add_chore(chore);
        }
        let stored = group.store(&mut self.role, &writer).await?;
        self.role.settle(&writer);
        if stored.has_commits() {
            self.role.note_commit();
        } else if stored.has_conflicts() {
            self.role.hold(RETRY_WAIT);
        }
        self.upkeep.consider(stored.written(), stored.has_commits());
        stored.answer(&self.desk);
        Ok(())
    }

    /// Becomes the writer, and learns what it missed.
    async fn take_over(&mut self) -> Result<()> {
        if self.desk.waiting().iter().any(|request| request.in_doubt().is_some()) {
            // One that has landed need not wait for a turn to say so.
            self.role.step_down().await;
            self.history.refresh(Duration::ZERO).await?;
            self.resolve(false).await?;
            if self.desk.waiting().is_empty() {
                return Ok(());
            }
        }
        let base = self.history.latest();
        let writer = self.role.take_over().await?;
        self.history.catch_up(&View::of_writer(writer.clone()), &base).await?;
        self.role.settle(&writer);
        self.resolve(true).await
    }

    /// Looks up the commits that were sent without an answer. Once this process
    /// has `fenced` their sender, one that is not in the log never will be.
    async fn resolve(&self, fenced: bool) -> Result<()> {
        for request in self.desk.waiting() {
            let Some(token) = request.in_doubt() else { continue };
            match self.history.outcome(token).await? {
                Some(Outcome::Landed) => self.desk.landed(&request),
                Some(Outcome::Unknown) => self.desk.fail(&request, Error::SnapshotTooOld),
                None if !fenced => {}
                Some(Outcome::NotLanded) | None => request.not_landed(),
            }
        }
        Ok(())
    }
}
