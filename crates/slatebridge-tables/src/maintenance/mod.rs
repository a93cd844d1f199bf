//! What writers do besides committing: merges, folds with their sweeps, and the snapshot.
//!
//! All of it runs in the background, and its records travel in the entry of the next
//! commit, so no commit waits for a second PUT. Only what earlier processes left
//! undone is waited for, since a job may exit as soon as its commit is answered.

mod chore;
mod fold;
mod folds;
pub(crate) mod merge;
mod snapshot;
pub(crate) mod sweep;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::pending;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::table::TableId;
use crate::history::History;
pub(crate) use chore::Chore;
pub(crate) use fold::FoldRunner;
use folds::Folds;
use snapshot::Snapshots;
pub(crate) use snapshot::{Urgency, write_snapshot};

/// How long a commit or a close waits for work that a later process could do as well.
pub(crate) const PATIENCE: Duration = Duration::from_secs(2);
/// How long a prepared chore waits for a commit to travel with.
const WAIT_FOR_COMMIT: Duration = Duration::from_secs(1);
/// One round of planning takes on no further table past this much new data.
const PLANNED_BYTES: usize = 32 << 20;

#[derive(Default)]
struct Plan {
    chores: Vec<Chore>,
    postponed: Vec<TableId>,
}

pub(crate) struct Maintenance {
    history: Arc<History>,
    pub(crate) folds: Folds,
    pub(crate) snapshots: Snapshots,
    /// Tables that this process has written since it last planned.
    written: BTreeSet<TableId>,
    planning: Option<AbortOnDropHandle<Plan>>,
    has_committed: bool,
    ready: Vec<Chore>,
    /// When the ready chores stop waiting for a commit.
    due: Instant,
}

impl Maintenance {
    pub(crate) fn new(history: &Arc<History>, runner: &FoldRunner) -> Self {
        Self {
            history: history.clone(),
            folds: Folds::new(history.clone(), runner.clone()),
            snapshots: Snapshots::new(history.clone()),
            written: BTreeSet::new(),
            planning: None,
            has_committed: false,
            ready: Vec::new(),
            due: Instant::now(),
        }
    }

    /// Does what cannot be left to the background, before a commit to `tables`.
    pub(crate) async fn make_up(&mut self, tables: Vec<TableId>) -> Result<()> {
        self.folds.fold_if_needed().await?;
        if !self.has_committed && self.planning.is_none() && self.ready.is_empty() {
            self.plan_merges(tables);
            let _ = timeout(PATIENCE, self.collect_merges()).await;
        }
        Ok(())
    }

    /// Starts what is due after an entry of this process.
    pub(crate) fn consider(
        &mut self,
        written: impl Iterator<Item = TableId>,
        commits: bool,
        claims_sweep: bool,
    ) {
        self.has_committed |= commits;
        self.plan_merges(written);
        self.folds.consider(commits, claims_sweep);
    }

    fn plan_merges(&mut self, written: impl IntoIterator<Item = TableId>) {
        self.written.extend(written);
        if self.planning.is_some()
            || self.ready.iter().any(|chore| chore.change.written().is_some())
        {
            return;
        }
        let catalog = self.history.latest();
        let mut tables = Vec::from_iter(std::mem::take(&mut self.written));
        tables.retain(|id| catalog.tables.get(id).is_some_and(|table| merge::is_due(table)));
        if !tables.is_empty() {
            let task = tokio::spawn(plan(self.history.clone(), catalog, tables));
            self.planning = Some(AbortOnDropHandle::new(task));
        }
    }

    async fn collect_merges(&mut self) {
        if let Some(planning) = &mut self.planning {
            let plan = planning.await.unwrap_or_default();
            self.planning = None;
            self.written.extend(plan.postponed);
            self.add(plan.chores);
        }
    }

    fn collect_folds(&mut self) {
        let chores = self.folds.take_chores();
        self.add(chores);
    }

    fn add(&mut self, chores: impl IntoIterator<Item = Chore>) {
        if self.ready.is_empty() {
            self.due = Instant::now() + WAIT_FOR_COMMIT;
        }
        self.ready.extend(chores);
    }

    /// Takes back the chores of an entry that did not land.
    pub(crate) fn give_back(&mut self, chores: Vec<Chore>) {
        self.ready.extend(chores);
    }

    /// A failure costs nothing but speed, and the next commit plans again.
    pub(crate) fn discard_chores(&mut self) {
        self.ready.clear();
    }

    /// A chore that is ready now.
    pub(crate) fn take(&mut self) -> Option<Chore> {
        self.collect_merges().now_or_never();
        self.collect_folds();
        self.ready.pop()
    }

    /// Whether a chore that still fits is worth an entry of its own.
    pub(crate) fn has_overdue(&mut self) -> bool {
        let catalog = self.history.latest();
        self.ready.retain(|chore| chore.fits(&catalog));
        !self.ready.is_empty() && self.due <= Instant::now()
    }

    /// Waits until a chore has found no commit to travel with.
    pub(crate) async fn overdue(&mut self) {
        self.collect_merges().await;
        if self.ready.is_empty() {
            self.folds.wait().await;
            self.collect_folds();
        }
        if self.ready.is_empty() {
            pending::<()>().await;
        }
        sleep_until(self.due).await;
    }

    /// Waits for the merges that are due, and says whether a chore should delay the close.
    pub(crate) async fn ready(&mut self) -> bool {
        self.collect_folds();
        self.plan_merges([]);
        self.collect_merges().await;
        let tables = &self.history.latest().tables;
        let is_pressing = |id| tables.get(&id).is_some_and(|table| merge::is_pressing(table));
        self.ready.retain(|chore| chore.change.written().is_none_or(is_pressing));
        self.due = Instant::now();
        self.has_overdue()
    }
}

async fn plan(history: Arc<History>, catalog: Arc<Catalog>, mut tables: Vec<TableId>) -> Plan {
    let (mut chores, mut bytes) = (Vec::new(), 0);
    while bytes < PLANNED_BYTES
        && let Some(table) = tables.pop()
    {
        match merge::plan(&history, &catalog, table, merge::Effort::Usual).await {
            Ok(None) => {}
            Ok(Some(chore)) => {
                bytes += chore.staged.bytes();
                chores.push(chore);
            }
            Err(error) => log::warn!("a merge in the table store failed: {error}"),
        }
    }
    Plan { chores, postponed: tables }
}
