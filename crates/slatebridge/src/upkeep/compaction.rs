//! A compactor that stops when it runs out of work.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::future::BoxFuture;
use slatedb::compactor::{
    CompactionScheduler, CompactionSchedulerSupplier, CompactionSpec, CompactorStateView,
    SizeTieredCompactionSchedulerSupplier, SourceId,
};
use slatedb::config::CompactorOptions;
use slatedb::{CompactorBuilder, VersionedManifest};
use tokio_util::sync::CancellationToken;

use super::filter::DropFilters;
use crate::clock::{Clock, latest_in_jobs, latest_in_manifest};
use crate::integrity::manifests::{newest_jobs, newest_manifest};
use crate::{Error, Kind, Result, Store};

/// Compacts until the scheduler has nothing left to propose. This fences any
/// other compactor, but no writer, and no writer fences it. Damage ends it, with the
/// object's name.
pub fn compact<'a>(store: &'a Store, options: &'a CompactorOptions) -> BoxFuture<'a, Result<()>> {
    Box::pin(run(store, options, false))
}

/// The same, but starts by making one sorted run of everything, which drops every deleted
/// and overwritten value that no snapshot needs.
pub fn compact_fully<'a>(
    store: &'a Store,
    options: &'a CompactorOptions,
) -> BoxFuture<'a, Result<()>> {
    Box::pin(run(store, options, true))
}

async fn run(store: &Store, options: &CompactorOptions, fully: bool) -> Result<()> {
    let result = run_until_idle(store, options, fully).await;
    let damage = result.clone().err().filter(|error| error.kind() == Kind::Corruption);
    *store.compaction_damage().lock() = damage.map(|error| error.context("compaction has failed"));
    if let Err(error) = &result {
        super::note_failure(store, "compaction", error).await;
    }
    result
}

/// Reports a failed compaction, and waits until another is worth trying.
pub(crate) async fn wait_after(failure: &Error) {
    log::warn!("compaction failed and will be tried again: {failure}");
    let seconds = if failure.kind() == Kind::Corruption { 60 } else { 1 };
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

async fn run_until_idle(store: &Store, options: &CompactorOptions, fully: bool) -> Result<()> {
    let (requests, clock) = (store.requests(), Clock::starting_at(store.now()));
    let (manifest, jobs) = futures::try_join!(newest_manifest(&requests), newest_jobs(&requests))?;
    clock.skip_to(manifest.as_ref().map_or(0, latest_in_manifest));
    clock.skip_to(jobs.as_ref().map_or(0, latest_in_jobs));

    let objects = store.watch_for_slatedb(false);
    if crate::config::compactor_compresses(options) {
        objects.use_format_2();
    }
    let filters = DropFilters::new(store, objects.clone(), options);
    let idle = CancellationToken::new();
    let compactor = CompactorBuilder::new(store.root(), objects.clone())
        .with_options(options.clone())
        .with_scheduler_supplier(Arc::new(Supplier { idle: idle.clone(), fully }))
        .with_compaction_filter_supplier(Arc::new(filters))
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
    fully: bool,
}

impl CompactionSchedulerSupplier for Supplier {
    fn compaction_scheduler(
        &self,
        options: &CompactorOptions,
    ) -> Box<dyn CompactionScheduler + Send + Sync> {
        let scheduler = SizeTieredCompactionSchedulerSupplier::new().compaction_scheduler(options);
        Box::new(UntilIdle { scheduler, idle: self.idle.clone(), owes_full: self.fully.into() })
    }
}

struct UntilIdle {
    scheduler: Box<dyn CompactionScheduler + Send + Sync>,
    idle: CancellationToken,
    owes_full: AtomicBool,
}

/// Every sorted file into the oldest run, unless that is all there is.
fn everything(manifest: &VersionedManifest) -> Option<CompactionSpec> {
    let (l0, runs) = (manifest.l0(), manifest.compacted());
    let l0_files = l0.iter().map(|view| SourceId::SstView(view.id));
    let sources = l0_files.chain(runs.iter().map(|run| SourceId::SortedRun(run.id)));
    let oldest = runs.last().map_or(0, |run| run.id);
    (!l0.is_empty() || runs.len() > 1).then(|| CompactionSpec::new(sources.collect(), oldest))
}

impl CompactionScheduler for UntilIdle {
    fn propose(&self, state: &CompactorStateView) -> Vec<CompactionSpec> {
        let mut jobs = state.compactions().into_iter().flat_map(|jobs| jobs.recent_compactions());
        let is_busy = jobs.any(|job| job.active());
        let proposals = match self.owes_full.fetch_and(is_busy, Relaxed) {
            true if is_busy => Vec::new(),
            true => Vec::from_iter(everything(state.manifest())),
            false => self.scheduler.propose(state),
        };
        if proposals.is_empty() && !is_busy {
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
