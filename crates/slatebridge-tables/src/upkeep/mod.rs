//! Merges and sweeps. They are prepared in the background by whoever writes, and
//! are stored in the batch of its next commit, so no commit waits for a second PUT.

mod merge;
mod sweep;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use crate::blobs::Staged;
use crate::catalog::Catalog;
use crate::history::History;
use crate::record::{Change, Garbage, Horizon};
use crate::table::TableId;

/// How long prepared upkeep waits for a commit to travel with.
const WAIT_FOR_COMMIT: Duration = Duration::from_secs(1);
/// One round of planning takes on no further table past this much new data.
const PLANNED_BYTES: usize = 32 << 20;

/// A change that alters no row, with what its batch must store and delete.
pub(crate) struct Chore {
    pub(crate) change: Change,
    pub(crate) staged: Staged,
    /// Beyond the garbage that applying the change finds.
    pub(crate) garbage: Vec<Garbage>,
    pub(crate) deletes: Vec<Bytes>,
    /// The horizon that a sweep was planned from.
    horizon: Option<Horizon>,
}

impl Chore {
    /// False for a sweep that another has overtaken. An overtaken merge fails to apply.
    pub(crate) fn fits(&self, tip: &Catalog) -> bool {
        self.horizon.is_none_or(|horizon| horizon == tip.horizon)
    }
}

#[derive(Default)]
struct Plan {
    chores: Vec<Chore>,
    postponed: Vec<TableId>,
}

pub(crate) struct Upkeep {
    history: Arc<History>,
    retention: Duration,
    /// When it last planned a sweep. With a wrong clock, one seems due at every commit.
    swept: Option<Instant>,
    /// Tables that this process has written since it last planned.
    written: BTreeSet<TableId>,
    planning: Option<AbortOnDropHandle<Plan>>,
    ready: Vec<Chore>,
    ready_since: Instant,
}

impl Upkeep {
    pub(crate) fn new(history: Arc<History>, retention: Duration) -> Self {
        Self {
            history,
            retention,
            swept: None,
            written: BTreeSet::new(),
            planning: None,
            ready: Vec::new(),
            ready_since: Instant::now(),
        }
    }

    /// Starts planning what is due after a batch. A sweep leaves a record to
    /// sweep, so only a batch with `commits` starts one, or they would never end.
    pub(crate) fn consider(&mut self, written: impl Iterator<Item = TableId>, commits: bool) {
        self.written.extend(written);
        if self.planning.is_some() || !self.ready.is_empty() {
            return;
        }
        let catalog = self.history.latest();
        let mut tables = Vec::from_iter(std::mem::take(&mut self.written));
        tables.retain(|id| catalog.tables.get(id).is_some_and(|table| merge::is_due(table)));
        let rested = self.swept.is_none_or(|at| at.elapsed() >= self.retention / 64);
        let sweep = commits && rested && sweep::is_due(&catalog, self.retention);
        self.swept = sweep.then(Instant::now).or(self.swept);
        let sweep = sweep.then_some(self.retention);
        if sweep.is_some() || !tables.is_empty() {
            let task = tokio::spawn(plan(self.history.clone(), catalog, tables, sweep));
            self.planning = Some(AbortOnDropHandle::new(task));
        }
    }

    /// Waits for the planning in progress, and says whether a chore is ready.
    pub(crate) async fn ready(&mut self) -> bool {
        if self.ready.is_empty() {
            self.consider(std::iter::empty(), false);
        }
        self.collect().await;
        !self.ready.is_empty()
    }

    async fn collect(&mut self) {
        if let Some(planning) = &mut self.planning {
            let plan = planning.await.unwrap_or_default();
            self.planning = None;
            self.written.extend(plan.postponed);
            (self.ready, self.ready_since) = (plan.chores, Instant::now());
        }
    }

    /// Waits until a chore has found no commit to travel with.
    pub(crate) async fn overdue(&mut self) {
        self.collect().await;
        if self.ready.is_empty() {
            std::future::pending::<()>().await;
        }
        sleep_until(self.ready_since + WAIT_FOR_COMMIT).await;
    }

    /// A chore that is ready now.
    pub(crate) fn take(&mut self) -> Option<Chore> {
        self.collect().now_or_never();
        self.ready.pop()
    }
}

/// A failure costs nothing but speed, and the next commit plans again.
async fn plan(
    history: Arc<History>,
    catalog: Arc<Catalog>,
    mut tables: Vec<TableId>,
    sweep: Option<Duration>,
) -> Plan {
    let (mut chores, mut bytes) = (Vec::new(), 0);
    while bytes < PLANNED_BYTES
        && let Some(table) = tables.pop()
    {
        let chore = merge::plan(&history, &catalog, table).await;
        bytes += chore.as_ref().map_or(0, |chore| chore.staged.bytes());
        chores.push(chore);
    }
    if let Some(retention) = sweep {
        chores.extend(sweep::plan(&history, &catalog, retention).await.transpose());
    }
    let warn = |error: &crate::Error| log::warn!("upkeep of the table store failed: {error}");
    Plan {
        chores: chores.into_iter().filter_map(|c| c.inspect_err(warn).ok()).collect(),
        postponed: tables,
    }
}
