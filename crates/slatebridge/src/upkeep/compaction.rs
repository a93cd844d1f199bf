//! A compactor that stops when it runs out of work.

use std::sync::Arc;

use futures::future::BoxFuture;
use slatedb::CompactorBuilder;
use slatedb::compactor::{
    CompactionScheduler, CompactionSchedulerSupplier, CompactionSpec, CompactorStateView,
    SizeTieredCompactionSchedulerSupplier,
};
use slatedb::config::CompactorOptions;
use tokio_util::sync::CancellationToken;

use crate::{Result, Store, os_seed};

/// Compacts until the scheduler has nothing left to propose. This fences any
/// other compactor, but no writer, and no writer fences it.
pub fn compact<'a>(store: &'a Store, options: &'a CompactorOptions) -> BoxFuture<'a, Result<()>> {
    Box::pin(run_until_idle(store, options))
}

async fn run_until_idle(store: &Store, options: &CompactorOptions) -> Result<()> {
    let objects = store.watch();
    let idle = CancellationToken::new();
    let compactor = CompactorBuilder::new(store.root(), objects.clone())
        .with_options(options.clone())
        .with_scheduler_supplier(Arc::new(Supplier { idle: idle.clone() }))
        .with_seed(os_seed())
        .build();

    // The compactor's tasks outlive its `run`. Stopping them in good order hands
    // an unfinished job back, which would otherwise wait for its heartbeat to
    // expire; so that is done in a task, even if this future is dropped.
    let _abandoned = idle.clone().drop_guard();
    let task = tokio::spawn(async move {
        let _cut_off = objects.cut_off().drop_guard_ref();
        let failed = idle.run_until_cancelled(compactor.run()).await;
        let _ = tokio::time::timeout(crate::engine::STOP_GRACE, compactor.stop()).await;
        failed.unwrap_or(Ok(()))
    });
    Ok(task.await??)
}

struct Supplier {
    idle: CancellationToken,
}

impl CompactionSchedulerSupplier for Supplier {
    fn compaction_scheduler(
        &self,
        options: &CompactorOptions,
    ) -> Box<dyn CompactionScheduler + Send + Sync> {
        let scheduler = SizeTieredCompactionSchedulerSupplier::new().compaction_scheduler(options);
        Box::new(UntilIdle { scheduler, idle: self.idle.clone() })
    }
}

struct UntilIdle {
    scheduler: Box<dyn CompactionScheduler + Send + Sync>,
    idle: CancellationToken,
}

impl CompactionScheduler for UntilIdle {
    fn propose(&self, state: &CompactorStateView) -> Vec<CompactionSpec> {
        let proposals = self.scheduler.propose(state);
        let mut jobs = state.compactions().into_iter().flat_map(|jobs| jobs.recent_compactions());
        if proposals.is_empty() && !jobs.any(|job| job.active()) {
            self.idle.cancel();
        }
        proposals
    }

    fn validate(
        &self,
        state: &CompactorStateView,
        spec: &CompactionSpec,
    ) -> Result<(), slatedb::Error> {
        self.scheduler.validate(state, spec)
    }
}
