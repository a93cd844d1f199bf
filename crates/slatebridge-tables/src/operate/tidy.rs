//! The upkeep that is due, and doing all of it now.

use std::sync::Arc;
use std::time::SystemTime;

use futures::future::BoxFuture;

use super::versions::time_of;
use crate::catalog::Catalog;
use crate::catalog::record::Change;
use crate::catalog::table::TableId;
use crate::commit::{Proposal, Retry};
use crate::maintenance::merge::Effort;
use crate::maintenance::{Chore, merge, sweep};
use crate::{Error, Result, TableStore};

/// Writers may bring new work for ever, so a table gets no more merges than this.
const PASSES: u32 = 8;

/// Where a store stands.
#[derive(Debug)]
pub struct Standing {
    /// The oldest version that can be read.
    pub oldest: u64,
    /// When the newest was committed, by its writer's clock.
    pub last_commit: Option<SystemTime>,
    /// How many tables call for a merge.
    pub merges_due: usize,
    /// Whether replaced data has outlived retention, by this process's clock.
    pub is_sweep_due: bool,
}

impl TableStore {
    /// As of the newest version that this process knows.
    #[doc(hidden)]
    pub fn standing(&self) -> BoxFuture<'_, Result<Standing>> {
        Box::pin(async move {
            let history = self.history();
            let catalog = history.latest();
            let last = match catalog.version {
                0 => None,
                version => history.records(version..version + 1).await?,
            };
            let (now, retention) = (history.environment.now(), history.retention());
            Ok(Standing {
                oldest: history.oldest().await?,
                last_commit: last.iter().flatten().next().map(time_of),
                merges_due: catalog.tables.values().filter(|table| merge::is_due(table)).count(),
                is_sweep_due: history.has_log() && sweep::has_work(catalog.horizon, now, retention),
            })
        })
    }

    /// Merges every table, folds the log and sweeps. A store of format 1 is left as it is.
    #[doc(hidden)]
    pub fn tidy(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let history = self.history();
            self.begin().await?;
            if !history.is_anchored() {
                return Ok(());
            }
            for id in self.table_ids() {
                self.merge_fully(id, Effort::Thorough).await?;
            }
            // A sweep has a limit, and finds the orphans only of the sweep before it.
            let (mut retry, goal) = (Retry::default(), history.latest().version);
            loop {
                let swept = history.latest().horizon.swept;
                match self.fold().await {
                    Err(error) => retry.after(history, error).await?,
                    Ok(()) if swept >= goal.min(history.latest().horizon.swept) => return Ok(()),
                    Ok(()) => {}
                }
            }
        })
    }

    /// Merges a table until nothing is left of what it had to begin with.
    pub(crate) fn merge_fully(&self, id: TableId, effort: Effort) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            // A merge can leave work for the next, such as the rest of a pack or runs to join.
            let mut passes = 0;
            while passes < PASSES
                && let Some(is_whole) = self.merge_once(id, effort).await?
            {
                passes += u32::from(is_whole);
            }
            Ok(())
        })
    }

    /// `None` if there was nothing to merge, and else whether the merge left no backlog.
    async fn merge_once(&self, id: TableId, effort: Effort) -> Result<Option<bool>> {
        let (history, catalog) = (self.history(), self.history().latest());
        if !catalog.tables.contains_key(&id) {
            return Ok(None);
        }
        let chore = merge::plan(history, &catalog, id, effort).await?;
        let Some(Chore { change, staged, garbage, .. }) = chore else { return Ok(None) };
        let is_whole = matches!(&change, Change::Merge(_, merge) if !merge.has_backlog);
        let proposal = Proposal::by_hand(history, vec![change], garbage, staged);
        match self.queue()?.commit(proposal, Arc::default(), None).await {
            // Another merge, or a drop, came first.
            Err(Error::Invalid(_) | Error::Conflict(_)) => {
                self.check_open()?;
                let directory = |catalog: &Catalog| catalog.tables.get(&id).map(|t| t.directory);
                Ok((directory(&history.latest()) != directory(&catalog)).then_some(is_whole))
            }
            result => result.map(|()| Some(is_whole)),
        }
    }
}
