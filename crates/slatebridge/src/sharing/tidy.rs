//! Compaction and garbage collection, by one process at a time.
//!
//! A compaction outlasts many turns, and a new compactor fences the last. So it
//! is not tied to the writer's role, and has a queue of its own.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::queue::QueueEntry;
use super::{Shared, Writer};
use crate::integrity::manifests::newest_manifest;
use crate::{Result, upkeep};

/// Collecting lists every object, so a process does it no more often than this.
const COLLECT_EVERY: Duration = Duration::from_secs(15);

/// What a writer last saw of L0.
#[derive(Clone, Copy, Default)]
struct Sighting {
    manifest: u64,
    l0_files: usize,
}

pub(super) struct Tidier {
    shared: Arc<Shared>,
    due_at: usize,
    sightings: watch::Sender<Sighting>,
    task: AbortOnDropHandle<()>,
}

impl Tidier {
    pub(super) fn start(shared: Arc<Shared>) -> Self {
        let due_at = shared.config.compaction_due_at();
        let (sightings, seen) = watch::channel(Sighting::default());
        let task = AbortOnDropHandle::new(tokio::spawn(run(shared.clone(), due_at, seen)));
        Self { shared, due_at, sightings, task }
    }

    /// Starts a compaction if `writer` sees that one is due.
    pub(super) fn consider(&self, writer: &Writer) {
        let manifest = writer.db.engine.db.manifest();
        let sighting = Sighting { manifest: manifest.id(), l0_files: manifest.l0().len() };
        self.sightings.send_if_modified(|last| {
            let news = sighting.manifest > std::mem::replace(last, sighting).manifest;
            news && sighting.l0_files >= self.due_at
        });
    }

    /// Gives the work in hand a little time.
    pub(super) async fn finish(self) {
        let patience = self.shared.config.close_patience(self.sightings.borrow().l0_files);
        drop(self.sightings);
        let _ = timeout(patience, self.task).await;
    }
}

async fn run(shared: Arc<Shared>, due_at: usize, mut seen: watch::Receiver<Sighting>) {
    let mut collected = None;
    while seen.changed().await.is_ok() {
        // A writer with a full L0 makes no further sightings, so a failure is not left to one.
        while let Err(error) = tidy(&shared, due_at, &mut collected).await {
            upkeep::wait_after(&error).await;
        }
    }
}

async fn tidy(shared: &Shared, due_at: usize, collected: &mut Option<Instant>) -> Result<()> {
    let (store, settings) = (&shared.monitored, &shared.config.engine);
    let requests = store.requests();
    let is_due = async || -> Result<bool> {
        Ok(newest_manifest(&requests).await?.is_some_and(|manifest| manifest.l0().len() >= due_at))
    };
    let Some(compactor) = &settings.compactor_options else { return Ok(()) };
    if !is_due().await? {
        return Ok(());
    }
    let ticket = QueueEntry::wait_in(shared, "upkeep").await?;
    if !is_due().await? {
        return Ok(());
    }
    upkeep::compact(store, compactor).await?;
    if let Some(writer) = shared.live_writer() {
        let _ = writer.db.engine.db.refresh_manifest().await;
    }
    if let Some(options) = &settings.garbage_collector_options
        && collected.is_none_or(|at| at.elapsed() >= COLLECT_EVERY)
    {
        drop(ticket);
        upkeep::collect(store, options).await;
        *collected = Some(Instant::now());
    }
    Ok(())
}
