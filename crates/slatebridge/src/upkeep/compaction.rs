//! A compactor that stops when it runs out of work.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use slatedb::CompactorBuilder;
use slatedb::compactor::{
    CompactionScheduler, CompactionSchedulerSupplier, CompactionSpec, CompactorStateView,
    SizeTieredCompactionSchedulerSupplier,
};
use slatedb::config::CompactorOptions;
use tokio_util::sync::CancellationToken;

use crate::clock::{Clock, latest_in_jobs, latest_in_manifest};
use crate::integrity::manifests::{newest_jobs, newest_manifest};
use crate::{Error, Kind, Result, Store};

/// Compacts until the scheduler has nothing left to propose. This fences any
/// other compactor, but no writer, and no writer fences it. Damage ends it, with the
/// object's name.
pub fn compact<'a>(store: &'a Store, options: &'a CompactorOptions) -> BoxFuture<'a, Result<()>> {
    Box::pin(async {
        let result = run_until_idle(store, options).await;
        let damage = result.clone().err().filter(|error| error.kind() == Kind::Corruption);
        *store.compaction_damage().lock() =
            damage.map(|error| error.context("compaction has failed"));
        result
    })
}

/// Reports a failed compaction, and waits until another is worth trying.
pub(crate) async fn wait_after(failure: &Error) {
    log::warn!("compaction failed and will be tried again: {failure}");
    let seconds = if failure.kind() == Kind::Corruption { 60 } else { 1 };
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

async fn run_until_idle(store: &Store, options: &CompactorOptions) -> Result<()> {
    let (requests, clock) = (store.requests(), Clock::starting_at(store.now()));
    let (manifest, jobs) = futures::try_join!(newest_manifest(&requests), newest_jobs(&requests))?;
    clock.skip_to(manifest.as_ref().map_or(0, latest_in_manifest));
    clock.skip_to(jobs.as_ref().map_or(0, latest_in_jobs));

    let objects = store.watch_sorted_files(false);
    let idle = CancellationToken::new();
    let compactor = CompactorBuilder::new(store.root(), objects.clone())
        .with_options(options.clone())
        .with_scheduler_supplier(Arc::new(Supplier { idle: idle.clone() }))
        .with_system_clock(Arc::new(clock))
        .with_seed(store.seed())
        .build();

    // The compactor's tasks outlive its `run`. Stopping them in good order hands
    // an unfinished job back, which would otherwise wait for its heartbeat to
    // expire; so that is done in a task, even if this future is dropped.
    let _abandoned = idle.clone().drop_guard();
    let task = tokio::spawn(async move {
        let _cut_off = objects.cut_off().drop_guard_ref();
        let result = tokio::select! {
            biased;
            () = idle.cancelled() => Ok(()),
            damage = objects.sorted_files.damaged() => Err(damage),
            ended = compactor.run() => ended.map_err(Error::from),
        };
        let _ = tokio::time::timeout(crate::engine::STOP_GRACE, compactor.stop()).await;
        result
    });
    task.await?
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
