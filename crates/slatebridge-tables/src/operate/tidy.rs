//! The upkeep that is due, and doing all of it now.

use std::sync::Arc;
use std::time::SystemTime;

use futures::future::BoxFuture;

use super::versions::time_of;
use crate::catalog::record::Change;
use crate::catalog::table::{Table, TableId};
use crate::commit::{Proposal, Retry};
use crate::maintenance::{Chore, merge, sweep};
use crate::{Error, Result, TableStore};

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
                while self.merge_further(id).await? {}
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

    /// Whether more is left to merge.
    async fn merge_further(&self, id: TableId) -> Result<bool> {
        let (history, catalog) = (self.history(), self.history().latest());
        let has_pieces = |table: &&Arc<Table>| {
            table.recent.len() > 1 || !table.patches.is_empty() || !table.deleted.is_empty()
        };
        let Some(table) = catalog.tables.get(&id).filter(has_pieces) else { return Ok(false) };
        let Chore { change, staged, garbage, .. } = merge::plan(history, &catalog, id).await?;
        let is_partial = matches!(&change, Change::Merge(_, m) if m.clean_below < table.next_row);
        let proposal = Proposal::by_hand(history, vec![change], garbage, staged);
        match self.queue()?.commit(proposal, Arc::default(), None).await {
            // Another merge, or a drop, came first.
            Err(Error::Invalid(_) | Error::Conflict(_)) => {
                self.check_open()?;
                let now = history.latest().tables.get(&id).map(|table| table.directory);
                Ok(is_partial && now != Some(table.directory))
            }
            result => result.map(|()| is_partial),
        }
    }
}
