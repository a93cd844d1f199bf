//! Memtable flushes, compaction and garbage collection, when they are due.
//!
//! SlateDB's embedded compactor and collector poll on timers that a short-lived
//! process never sees the end of, and they slow every open. Here they run when
//! there is work, and a close gives that work time to finish.

mod collection;
mod compaction;
mod failure;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::engine::Engine;
use crate::{Config, Kind, Result};
pub use collection::collect;
pub use compaction::compact;
#[doc(hidden)]
pub use compaction::compact_fully;
pub(crate) use compaction::wait_after;
#[doc(hidden)]
pub use failure::{LAST_ERROR, note_failure};

/// An open replays every WAL object since the last memtable flush. A writer that
/// opens or closes flushes at this many; at every close would be an L0 file per process.
const BACKLOG_AT_REST: u64 = 32;
/// A closing writer also flushes when it has logged this much.
const BYTES_AT_REST: u64 = 1 << 20;

/// The upkeep of one writer. Dropping it abandons the work in progress.
pub(crate) struct Upkeep {
    work: Arc<Work>,
    tasks: Mutex<Vec<AbortOnDropHandle<()>>>,
}

struct Work {
    engine: Arc<Engine>,
    config: Config,
    closing: CancellationToken,
    flushed: CancellationToken,
}

impl Upkeep {
    pub(crate) fn start(engine: Arc<Engine>, config: &Config) -> Self {
        let (closing, flushed) = Default::default();
        let work = Arc::new(Work { engine, config: config.clone(), closing, flushed });
        let tasks =
            [tokio::spawn(work.clone().flush_memtables()), tokio::spawn(work.clone().tidy())];
        Self { work, tasks: Mutex::new(tasks.map(AbortOnDropHandle::new).into()) }
    }

    /// Lets the work that is due finish, for a close that `began` then. All that
    /// was committed is durable already, so giving up loses nothing.
    pub(crate) async fn finish(&self, began: Instant) {
        let patience = self.work.config.close_patience(self.work.engine.db.manifest().l0().len());
        self.work.closing.cancel();
        let tasks = std::mem::take(&mut *self.tasks.lock());
        let _ = timeout_at(began + patience, futures::future::join_all(tasks)).await;
    }
}

impl Work {
    async fn flush_memtables(self: Arc<Self>) {
        let _flushed = self.flushed.drop_guard_ref();
        if let Err(error) = self.keep_backlog_short().await {
            log::debug!("memtable flushes have ended: {error}");
        }
    }

    async fn keep_backlog_short(&self) -> Result<()> {
        let wal = &self.engine.objects.wal;
        let backlog = |manifest: &slatedb::VersionedManifest| {
            wal.last_id().saturating_sub(manifest.replay_after_wal_id())
        };
        // What this process inherited is flushed at once, in case it crashes too.
        if backlog(&self.engine.db.manifest()) > BACKLOG_AT_REST {
            self.engine.flush_memtable().await?;
        }
        let (mut flushed_bytes, longest) = (0, self.config.wal_backlog.max(BACKLOG_AT_REST));
        let grown =
            || self.engine.await_status(|status| backlog(&status.current_manifest) >= longest);
        while let Some(running) = self.closing.run_until_cancelled(grown()).await {
            running?;
            flushed_bytes = wal.bytes();
            self.engine.flush_memtable().await?;
        }
        if backlog(&self.engine.db.manifest()) >= BACKLOG_AT_REST
            || wal.bytes() - flushed_bytes >= BYTES_AT_REST
        {
            self.engine.flush_memtable().await?;
        }
        Ok(())
    }

    /// Compacts whenever L0 has enough files, and collects after that and on a timer.
    async fn tidy(self: Arc<Self>) {
        let stopped = self.engine.await_status(|_| false);
        let due_at = self.config.compaction_due_at();
        let rounds = async {
            loop {
                let last_round = tokio::select! {
                    biased;
                    Ok(()) = self.engine.await_status(|status| status.current_manifest.l0().len() >= due_at) => {
                        !self.compact().await && self.closing.is_cancelled()
                    }
                    () = self.flushed.cancelled() => true,
                    () = sleep(self.collection_interval()) => false,
                };
                if last_round {
                    break;
                }
                if let Some(options) = &self.config.engine.garbage_collector_options {
                    collect(&self.engine.store, options).await;
                }
            }
        };
        // A fenced writer must leave the compactor's role to its successor.
        tokio::select! {
            biased;
            _ = stopped => {}
            () = rounds => {}
        }
    }

    /// Whether it succeeded.
    async fn compact(&self) -> bool {
        let Some(options) = &self.config.engine.compactor_options else { return true };
        let compacted = async {
            compact(&self.engine.store, options).await?;
            Ok::<_, crate::Error>(self.engine.db.refresh_manifest().await?)
        };
        let Err(error) = compacted.await else { return true };
        tokio::select! {
            biased;
            _ = self.closing.run_until_cancelled(wait_after(&error)) => {}
            () = self.stop_when_full(), if error.kind() == Kind::Corruption => {}
        }
        false
    }

    /// Commits that SlateDB already holds back for want of room would wait for ever.
    async fn stop_when_full(&self) {
        let _ = self.engine.await_status(|status| self.engine.is_full(status)).await;
        if let (Err(damage), Some(seen)) = (self.engine.check_room(), self.engine.store.seen()) {
            seen.condemn(damage);
        }
    }

    fn collection_interval(&self) -> Duration {
        let intervals = self.config.engine.garbage_collector_options.iter().flat_map(|options| {
            [
                options.manifest_options,
                options.wal_options,
                options.compacted_options,
                options.compactions_options,
            ]
        });
        intervals
            .flatten()
            .filter_map(|folder| folder.interval)
            .min()
            .unwrap_or(Duration::from_secs(600))
    }
}
