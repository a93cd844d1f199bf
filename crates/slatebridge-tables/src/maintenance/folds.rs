//! When this process folds.
//!
//! Rival folds fence each other, so each is claimed in the log first. The log itself claims
//! those that the ring needs. One that is only for a sweep is claimed by a `Sweep` record that
//! sweeps nothing: it dates the garbage anew, and so ends the others' reason to fold.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use slatebridge::{Kind, upkeep};
use slatebridge_log::Fold;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::{Chore, FoldRunner, sweep};
use crate::catalog::horizon::Sweep;
use crate::format::v2::Checkpoint;
use crate::history::History;
use crate::{Error, Result};

/// The least time before a failed fold is tried again, and between two looks for a sweep.
const REST: Duration = Duration::from_secs(1);

pub(crate) struct Folds {
    history: Arc<History>,
    runner: FoldRunner,
    /// A fold, or a look at whether a sweep is due.
    task: Option<AbortOnDropHandle<Result<Option<Chore>>>>,
    /// What that has given.
    chores: Vec<Chore>,
    next_try: Instant,
    /// With a wrong clock, a sweep seems due at every commit.
    next_look: Instant,
    has_claimed_sweep: bool,
    /// The ring is full, or a fold has met damage: no commit goes on until one succeeds.
    is_needed: bool,
}

impl Folds {
    pub(super) fn new(history: Arc<History>, runner: FoldRunner) -> Self {
        let now = Instant::now();
        Self {
            history,
            runner,
            task: None,
            chores: Vec::new(),
            next_try: now,
            next_look: now,
            has_claimed_sweep: false,
            is_needed: false,
        }
    }

    pub(crate) fn note_full(&mut self) {
        self.is_needed = true;
    }

    pub(super) async fn fold_if_needed(&mut self) -> Result<()> {
        if self.is_needed {
            self.wait().await;
            let sweep = self.runner.make_room().await?;
            self.chores.extend(sweep.map(|sweep| Chore::sweep(&self.history, sweep, None)));
            self.is_needed = false;
        }
        Ok(())
    }

    /// Starts what is due after an entry of this process, which had `commits` or only chores.
    pub(super) fn consider(&mut self, commits: bool, claims_sweep: bool) {
        self.has_claimed_sweep |= claims_sweep;
        self.wait().now_or_never();
        let (now, history, runner) = (Instant::now(), self.history.clone(), self.runner.clone());
        if self.task.is_some() || now < self.next_try {
            return;
        }
        let retention = history.retention();
        let task = if std::mem::take(&mut self.has_claimed_sweep)
            || history.log.fold_due() != Fold::NotDue
        {
            tokio::spawn(async move {
                let folded = runner.fold().await;
                if let (Err(Error::Store(error)), Ok(())) = (&folded, history.log.check()) {
                    upkeep::note_failure(&history.store, "a fold", error).await;
                }
                Ok(folded?.map(|sweep| Chore::sweep(&history, sweep, None)))
            })
        } else if commits
            && now >= self.next_look
            && sweep::is_due(history.latest().horizon, history.environment.now(), retention)
        {
            self.next_look = now + (retention / 8).clamp(REST, Duration::from_secs(3600));
            tokio::spawn(claim_sweep(history, retention))
        } else {
            return;
        };
        self.task = Some(AbortOnDropHandle::new(task));
    }

    /// Waits for a fold that earlier processes claimed and did not finish.
    pub(crate) async fn wait_if_overdue(&mut self) {
        if self.history.log.fold_due() == Fold::Overdue {
            let _ = timeout(self.history.config.timeout / 3, self.wait()).await;
        }
    }

    /// Waits for the work in progress.
    pub(crate) async fn wait(&mut self) {
        let Some(task) = &mut self.task else { return };
        let result = task.await.unwrap_or_else(|panic| Err(slatebridge::Error::from(panic).into()));
        self.task = None;
        match result {
            Ok(chore) => self.chores.extend(chore),
            Err(error) => {
                log::warn!("a fold of the table store failed, and will be tried again: {error}");
                self.is_needed |= error.kind() == Some(Kind::Corruption);
                self.next_try = Instant::now() + REST;
            }
        }
    }

    /// What the log should be told of the work that is done.
    pub(super) fn take_chores(&mut self) -> Vec<Chore> {
        self.wait().now_or_never();
        std::mem::take(&mut self.chores)
    }
}

/// The claim, if a sweep is due by the store's clock too.
async fn claim_sweep(history: Arc<History>, retention: Duration) -> Result<Option<Chore>> {
    let Checkpoint { mark, catalog } = history.checkpoint()?;
    let (horizon, time) = (catalog.horizon, history.log.written(mark.position).await?);
    let claim = || Chore::sweep(&history, Sweep { swept: horizon.swept, time }, Some(horizon));
    Ok(sweep::is_due(horizon, time, retention).then(claim))
}
