//! Memtable flushes, compaction and garbage collection, when they are due.
//!
//! SlateDB's embedded compactor and collector poll on timers that a short-lived
//! process never sees the end of, and they slow every open. Here they run when
//! there is work, and a close gives that work time to finish.

mod collection;
mod compaction;
mod failure;
mod filter;
mod reclaim;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use slatedb::config::GarbageCollectorOptions;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use crate::commit::Committer;
use crate::engine::Engine;
use crate::{Config, Error, Kind, Result};
pub use collection::collect;
pub use compaction::compact;
#[doc(hidden)]
pub use compaction::compact_fully;
pub(crate) use compaction::wait_after;
#[doc(hidden)]
pub use failure::{LAST_ERROR, note_failure};
use reclaim::Burden;

/// An open replays every WAL object since the last memtable flush. A writer that
/// opens or closes flushes at this many; at every close would be an L0 file per process.
const BACKLOG_AT_REST: u64 = 32;
/// It also flushes when those objects hold this much.
const BYTES_AT_REST: u64 = 1 << 20;
/// A close that leaves this much of its log in sorted files deletes that log, or a load would be
/// stored twice until some later writer collects it.
const LOAD_BYTES: u64 = 16 << 20;
/// After a range is dropped, the transactions that were open get this long to end.
const AFTER_A_DROP: Duration = Duration::from_secs(1);
/// Further callers who want a full compaction wait for their turn to ask.
const QUEUED_REQUESTS: usize = 64;

/// Asks for a full compaction, and gets its outcome.
type Request = oneshot::Sender<Result<()>>;

/// The upkeep of one writer. Dropping it abandons the work in progress.
pub(crate) struct Upkeep {
    work: Arc<Work>,
    tasks: Mutex<Vec<AbortOnDropHandle<()>>>,
    /// Last, so that the tasks are aborted first, and do not take this for a close.
    _closing: DropGuard,
}

struct Work {
    engine: Arc<Engine>,
    committer: Arc<Committer>,
    requests: mpsc::Sender<Request>,
    config: Config,
    closing: CancellationToken,
    flushed: CancellationToken,
    /// A collection runs, or follows the compaction that does.
    owes_collection: AtomicBool,
}

impl Upkeep {
    pub(crate) fn start(committer: Arc<Committer>, config: &Config) -> Self {
        let (requests, requested) = mpsc::channel(QUEUED_REQUESTS);
        let work = Arc::new(Work {
            engine: committer.engine.clone(),
            committer,
            requests,
            config: config.clone(),
            closing: CancellationToken::new(),
            flushed: CancellationToken::new(),
            owes_collection: AtomicBool::new(false),
        });
        let tasks = [
            tokio::spawn(work.clone().flush_memtables()),
            tokio::spawn(work.clone().tidy(requested)),
            tokio::spawn(work.clone().reclaim()),
        ];
        Self {
            _closing: work.closing.clone().drop_guard(),
            work,
            tasks: Mutex::new(tasks.map(AbortOnDropHandle::new).into()),
        }
    }

    /// In a task, so that the work goes on without its caller.
    pub(crate) async fn compact_now(&self) -> Result<()> {
        let work = self.work.clone();
        tokio::spawn(async move { work.compact_all().await }).await?
    }

    /// Lets the work that is due finish, for a close that `began` then. All that
    /// was committed is durable already, so giving up loses nothing.
    pub(crate) async fn finish(&self, began: Instant) {
        let patience = self.work.config.close_patience(self.work.engine.db.manifest().l0().len());
        self.work.closing.cancel();
        let mut tasks = futures::future::join_all(std::mem::take(&mut *self.tasks.lock()));
        if timeout_at(began + patience, &mut tasks).await.is_err() {
            let rest = async {
                if timeout(patience, self.work.would_strand_garbage()).await == Ok(true) {
                    tasks.await;
                }
            };
            let _ = timeout_at(began + self.work.config.timeout / 2, rest).await;
        }
    }
}

impl Work {
    /// A compaction that is cut short stays due. Once it has emptied L0, nothing tells the
    /// next writer that its collection was not done, and short-lived ones might never do one.
    async fn would_strand_garbage(&self) -> bool {
        self.owes_collection.load(Relaxed)
            && self.engine.db.refresh_manifest().await.is_ok()
            && self.engine.db.manifest().l0().len() < self.config.compaction_due_at()
    }

    async fn collect(&self, options: &GarbageCollectorOptions) {
        self.owes_collection.store(true, Relaxed);
        collect(&self.engine.store, options).await;
        self.owes_collection.store(false, Relaxed);
    }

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
        let mut inherited_bytes = self.engine.inherited_bytes;
        if backlog(&self.engine.db.manifest()) > BACKLOG_AT_REST || inherited_bytes >= BYTES_AT_REST
        {
            self.engine.flush_memtable().await?;
            inherited_bytes = 0;
        }
        let (mut flushed_bytes, longest) = (0, self.config.wal_backlog.max(BACKLOG_AT_REST));
        let grown =
            || self.engine.await_status(|status| backlog(&status.current_manifest) >= longest);
        while let Some(running) = self.closing.run_until_cancelled(grown()).await {
            running?;
            (flushed_bytes, inherited_bytes) = (wal.bytes(), 0);
            self.engine.flush_memtable().await?;
        }
        let manifest = self.engine.db.manifest();
        // A compactor heeds only the drops that are in sorted files.
        if backlog(&manifest) >= BACKLOG_AT_REST
            || inherited_bytes + wal.bytes() - flushed_bytes >= BYTES_AT_REST
            || *self.committer.last_drop.borrow() > manifest.last_l0_seq()
        {
            self.engine.flush_memtable().await?;
        }
        if wal.bytes() >= LOAD_BYTES
            && let Some(options) = self.config.collection_after_a_load()
        {
            self.collect(&options).await;
        }
        Ok(())
    }

    /// The flush is not `tidy`'s to do: with L0 full, it waits for a compaction.
    async fn compact_all(&self) -> Result<()> {
        let flushed = self.closing.run_until_cancelled(self.engine.flush_memtable()).await;
        flushed.ok_or_else(Error::closed)??;
        let (request, outcome) = oneshot::channel();
        self.requests.send(request).await.map_err(|_| Error::closed())?;
        outcome.await.map_err(|_| Error::closed())?
    }

    /// Compacts everything when dropped ranges hold much of the database.
    async fn reclaim(self: Arc<Self>) {
        let (mut drops, mut left) = (self.committer.last_drop.subscribe(), Burden::default());
        let rounds = async {
            loop {
                sleep(AFTER_A_DROP).await;
                drops.mark_unchanged();
                match Box::pin(self.reclaim_once(left)).await {
                    Ok(still_left) => left = still_left,
                    Err(error) => log::debug!("dropped ranges were not compacted: {error}"),
                }
                tokio::select! {
                    biased;
                    _ = drops.changed() => {}
                    () = sleep(self.collection_interval()) => left = Burden::default(),
                }
            }
        };
        if self.config.engine.compactor_options.is_some() {
            self.closing.run_until_cancelled(rounds).await;
        }
    }

    /// Returns what was left by the last compaction that drops have called for.
    async fn reclaim_once(&self, left: Burden) -> Result<Burden> {
        if !Burden::of(&self.committer).await?.is_due(left) {
            return Ok(left);
        }
        self.compact_all().await?;
        Burden::of(&self.committer).await
    }

    /// Compacts whenever L0 has enough files, and collects after that and on a timer.
    async fn tidy(self: Arc<Self>, mut requested: mpsc::Receiver<Request>) {
        let stopped = self.engine.await_status(|_| false);
        let due_at = self.config.compaction_due_at();
        let rounds = async {
            loop {
                let last_round = tokio::select! {
                    biased;
                    Some(request) = requested.recv(), if !self.closing.is_cancelled() => {
                        let waiting = std::iter::from_fn(|| requested.try_recv().ok());
                        let requests = Vec::from_iter([request].into_iter().chain(waiting));
                        let outcome = self.run_compactor(true).await;
                        requests.into_iter().for_each(|request| drop(request.send(outcome.clone())));
                        false
                    }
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
                    self.collect(options).await;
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

    async fn run_compactor(&self, fully: bool) -> Result<()> {
        let (store, options) = (&self.engine.store, &self.config.compactor());
        if fully { compact_fully(store, options) } else { compact(store, options) }.await?;
        self.engine.db.refresh_manifest().await?;
        self.committer.forget_compacted_drops().await
    }

    /// Whether it succeeded.
    async fn compact(&self) -> bool {
        self.owes_collection.store(self.config.engine.garbage_collector_options.is_some(), Relaxed);
        let Err(error) = self.run_compactor(false).await else { return true };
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
