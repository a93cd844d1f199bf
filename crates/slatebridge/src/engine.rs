//! One SlateDB writer, from its fence to its last task.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use slatedb::config::{CheckpointOptions, CheckpointScope, CloseOptions, FlushOptions, FlushType};
use slatedb::{BlockCachePolicy, CacheTarget, Db, DbStatus};
use slatedb_common::metrics::DefaultMetricsRecorder;
use tokio::sync::{OnceCell, watch};

use crate::cache::Cache;
use crate::clock::{Clock, latest_in_manifest};
use crate::estimate::Sample;
use crate::integrity::{Inspection, Monitor, inspect};
use crate::source::Snapshot;
use crate::store::names::Series;
use crate::store::{Object, Requests, Watched, wal};
use crate::{Config, Error, Result, Store, reserved};

/// How long SlateDB's tasks get to finish their requests before they are cut off.
pub(crate) const STOP_GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Engine {
    pub(crate) db: Db,
    /// The monitored store, for all that is done on this writer's behalf.
    pub(crate) store: Store,
    pub(crate) objects: Arc<Watched>,
    pub(crate) clock: Arc<Clock>,
    pub(crate) cache: Arc<Cache>,
    pub(crate) metrics: Arc<DefaultMetricsRecorder>,
    /// Of the rows that are in no sorted file yet.
    pub(crate) sample: Mutex<Sample>,
    /// The size of the WAL that this writer replayed.
    pub(crate) inherited_bytes: u64,
    /// Set once the store is known to have format 2.
    format_2: OnceCell<()>,
    monitor: Monitor,
    pub(crate) status: watch::Receiver<DbStatus>,
    stopped: OnceCell<()>,
    l0_limit: usize,
}

impl Engine {
    /// Fences the previous writer and replays its log. Writes nothing to a store
    /// that is damaged, or that would let it overwrite a commit.
    pub(crate) async fn open(
        store: &Store,
        config: &Config,
        expected_epoch: Option<u64>,
    ) -> Result<(Self, Snapshot)> {
        let (settings, cache) = (config.engine_settings()?, Cache::new(config)?);
        if store.seen().is_none() {
            store.compaction_damage().lock().take();
        }
        let (store, monitor) = Monitor::start(store);
        let (requests, mut inspection) = (store.requests(), inspect(&store, None).await?);
        let (is_new, inspected) = (inspection.manifest.is_none(), inspection.wal_end.last);
        prepare(&store, &requests, &inspection).await?;

        let clock = Arc::new(Clock::starting_at(store.now()));
        clock.skip_to(inspection.latest_date);
        let objects =
            store.watch_for_slatedb(settings.object_store_cache_options.root_folder.is_some());
        // The manifest that fences the last writer comes before anything that is compressed.
        if config.compresses() {
            objects.use_format_2();
        }
        let (sample, inherited_bytes) = (inspection.take_sample().into(), inspection.wal_bytes);
        let metrics = Arc::new(DefaultMetricsRecorder::new());
        // SlateDB starts its tasks before it replays, and an abandoned open would leave them.
        let abandoned = objects.cut_off().clone().drop_guard();
        let l0_limit = settings.l0_max_ssts.min(settings.l0_max_ssts_per_key);
        let mut builder = Db::builder(store.root(), objects.clone())
            .with_settings(settings)
            .with_db_cache(cache.clone(), 0)
            .with_metrics_recorder(metrics.clone())
            .with_system_clock(clock.clone())
            .with_seed(store.seed());
        // The system caches a new local file itself, and much that is loaded is never read.
        if store.folder().is_some() {
            let targets = [CacheTarget::Index, CacheTarget::Filters];
            builder = builder
                .with_block_cache_policy(BlockCachePolicy::default().with_flush_targets(&targets));
        }
        if let Some(epoch) = expected_epoch {
            builder = builder.with_expected_epoch(epoch);
        }
        let db = inspection.serve(&objects, Box::pin(builder.build())).await?;

        let fence = objects.wal.last_id();
        if is_new {
            check_conditional_writes(&store, &requests, &Object::fence(fence)).await?;
        }
        // The last writer may have gone on, by its own clock, until the fence.
        clock.skip_to(latest_in_manifest(&db.manifest()));
        clock.skip_to(latest_in_wal(&requests, inspected + 1..fence).await?);
        let mut snapshot = Snapshot::take(&db, Arc::default())?;
        snapshot.dropped = Arc::new(snapshot.rows.dropped().await?);
        let engine = Self {
            status: db.subscribe(),
            stopped: OnceCell::new(),
            format_2: OnceCell::new_with(objects.is_format_2().then_some(())),
            db,
            store,
            objects,
            clock,
            cache,
            metrics,
            sample,
            inherited_bytes,
            monitor,
            l0_limit,
        };
        // A repair may have gone back to a manifest from before the first drop.
        if !snapshot.dropped.is_empty() {
            engine.move_to_format_2().await?;
        }
        abandoned.disarm();
        Ok((engine, snapshot))
    }

    /// Once this has succeeded, nothing that knows only format 1 opens the database.
    pub(crate) fn move_to_format_2(&self) -> BoxFuture<'_, Result<&()>> {
        Box::pin(self.format_2.get_or_try_init(|| async {
            self.objects.use_format_2();
            // Any new manifest will do, and this is how a writer can be made to write one.
            let lifetime = Some(Duration::from_secs(1));
            let options = CheckpointOptions { lifetime, name: None, source: None };
            self.db.create_checkpoint(CheckpointScope::Durable, &options).await?;
            Ok(())
        }))
    }

    /// The commit `seq` has put these keys of the sample, in rows of these sizes.
    pub(crate) fn note_puts(&self, rows: Vec<(Bytes, usize)>, seq: u64) {
        if !rows.is_empty() {
            let flushed = self.status.borrow().current_manifest.last_l0_seq();
            let mut sample = self.sample.lock();
            sample.forget_up_to(flushed);
            rows.iter().for_each(|(key, bytes)| sample.note(key, seq, *bytes));
        }
    }

    /// The sequence number up to which the store has every write.
    pub(crate) fn durable_seq(&self) -> u64 {
        self.status.borrow().durable_seq
    }

    /// Why the writer has stopped, if it has.
    pub(crate) fn check_running(&self) -> Result<()> {
        self.store.check()?;
        self.status.borrow().close_reason.map_or(Ok(()), |reason| Err(reason.into()))
    }

    /// Refuses a commit that would end up waiting for a compaction that cannot succeed.
    pub(crate) fn check_room(&self) -> Result<()> {
        let damage = self.store.compaction_damage().lock().clone();
        damage.filter(|_| self.is_full(&self.status.borrow())).map_or(Ok(()), Err)
    }

    /// Whether SlateDB writes no further sorted file until a compaction has made room.
    pub(crate) fn is_full(&self, status: &DbStatus) -> bool {
        status.current_manifest.l0().len() >= self.l0_limit
    }

    /// SlateDB keeps no cause for having stopped.
    pub(crate) fn explain(&self, error: impl Into<Error>) -> Error {
        self.store.check().err().unwrap_or_else(|| error.into())
    }

    /// Waits until the store has every write up to `seq`. A failure does not mean
    /// that it never will: see [`Engine::stop`].
    pub(crate) async fn await_durable(&self, seq: u64) -> Result<()> {
        self.await_status(|status| status.durable_seq >= seq).await
    }

    /// Waits for `wanted`, and fails if the writer stops first.
    pub(crate) async fn await_status(&self, wanted: impl Fn(&DbStatus) -> bool) -> Result<()> {
        let mut updates = self.status.clone();
        let status =
            updates.wait_for(|status| wanted(status) || status.close_reason.is_some()).await;
        let status = status.map_err(|_| Error::closed())?;
        match status.close_reason {
            Some(reason) if !wanted(&status) => Err(self.explain(reason)),
            _ => Ok(()),
        }
    }

    /// Moves all that is in the WAL to a sorted file, so that no open replays it.
    pub(crate) async fn flush_memtable(&self) -> Result<()> {
        let db = &self.db;
        // Every open logs a fence, but SlateDB moves its replay point only along
        // with data. Deleting a key that cannot exist supplies some.
        if self.durable_seq() == db.manifest().last_l0_seq() {
            let marker = db.delete(reserved::BLANK).await?;
            db.flush().await?;
            marker.await_durable().await?;
        }
        Ok(db.flush_with_options(FlushOptions { flush_type: FlushType::MemTable }).await?)
    }

    /// Ends SlateDB's tasks, without a flush. A WAL write in flight runs to its
    /// outcome, so afterwards [`Engine::durable_seq`] is final.
    pub(crate) fn stop(&self) -> BoxFuture<'_, &()> {
        let stop = || async {
            let mut close = pin!(self.db.close_with_options(CloseOptions { flush_type: None }));
            let graceful = tokio::time::timeout(STOP_GRACE, &mut close).await;
            self.objects.cut_off().cancel();
            let result = match graceful {
                Ok(result) => result,
                Err(_) => close.await,
            };
            self.monitor.stop();
            if let Err(error) = result {
                log::warn!("stopping the database: {error}");
            }
        };
        Box::pin(self.stopped.get_or_init(stop))
    }
}

/// The first writes to a database that was found whole.
async fn prepare(store: &Store, requests: &Requests, inspection: &Inspection) -> Result<()> {
    if let Some(manifest) = &inspection.manifest {
        check_conditional_writes(store, requests, manifest).await?;
    }
    // They keep old writers out, and SlateDB's own search for the WAL's end needs them.
    let put_back =
        |id| async move { requests.create(&Series::Wal.path(id), Bytes::new()).await.map(drop) };
    let fences = stream::iter(inspection.missing_fences.clone());
    fences.map(put_back).buffer_unordered(16).try_collect().await
}

/// Some S3 lookalikes ignore `If-None-Match`, and there two writers would overwrite each
/// other. Creating an object again must be refused; if it is not, the same bytes do no harm.
async fn check_conditional_writes(
    store: &Store,
    requests: &Requests,
    object: &Object,
) -> Result<()> {
    // Once could mean that the object has just been collected.
    if store.folder().is_none()
        && requests.recreate(object).await?
        && requests.recreate(object).await?
    {
        return Err(Error::invalid("the store ignores conditional writes, which fencing needs"));
    }
    Ok(())
}

/// The date of the last commit in these WAL objects, in milliseconds since 1970.
async fn latest_in_wal(requests: &Requests, ids: std::ops::Range<u64>) -> Result<i64> {
    for id in ids.rev() {
        // What has been collected is in the manifest.
        let Some(object) = requests.get(&Series::Wal.path(id)).await? else { break };
        let rows = wal::decode(id, object.bytes).await?;
        if let Some(date) = rows.iter().filter_map(|row| row.create_ts).max() {
            return Ok(date);
        }
    }
    Ok(0)
}
