//! Read-only access, which writes nothing and fences no one.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use slatedb::config::DbReaderOptions;
use slatedb::{DbReader, DbReaderMode};
use slatedb_common::metrics::DefaultMetricsRecorder;
use tokio_util::sync::DropGuard;
use uuid::Uuid;

use crate::cache::Cache;
use crate::clock::{Clock, Moment};
use crate::estimate::Sample;
use crate::integrity::{Monitor, inspect};
use crate::lifetime::Lifetime;
use crate::source::{Moving, Rows, Source};
use crate::store::Watched;
use crate::{Code, Config, Error, KeyRange, Order, Result, Scan, Store, Transaction};

/// A database opened for reading. It needs no write access.
pub struct Reader {
    store: Store,
    pub(crate) reader: Arc<DbReader>,
    pub(crate) source: Source,
    pub(crate) objects: Arc<Watched>,
    pub(crate) cache: Arc<Cache>,
    pub(crate) metrics: Arc<DefaultMetricsRecorder>,
    /// Of the rows that were in no sorted file when it opened.
    pub(crate) sample: Sample,
    pub(crate) lifetime: Lifetime,
    /// Ends SlateDB's polling if the reader is dropped without `close`.
    polling: DropGuard,
    monitor: Monitor,
    /// The WAL ended at this object, at or after this moment.
    pub(crate) replayed: (u64, Moment),
}

impl Reader {
    /// Follows the writer, looking for news every `manifest_poll_interval`. This
    /// promises no snapshot: two reads may see different commits, and a scan that
    /// outlasts garbage collection fails.
    pub async fn follow(store: Store, config: &Config) -> Result<Self> {
        Self::open(store, config, DbReaderMode::FollowLatest).await
    }

    /// Reads the database as it was at a checkpoint.
    pub async fn at_checkpoint(store: Store, config: &Config, checkpoint: Uuid) -> Result<Self> {
        Self::open(store, config, DbReaderMode::Checkpoint(checkpoint)).await
    }

    fn open(store: Store, config: &Config, mode: DbReaderMode) -> BoxFuture<'_, Result<Self>> {
        Box::pin(Self::start(store, config, mode))
    }

    async fn start(store: Store, config: &Config, mode: DbReaderMode) -> Result<Self> {
        let (settings, cache) = (config.engine_settings()?, Cache::new(config)?);
        let clock = Arc::new(Clock::starting_at(store.now()));
        let metrics = Arc::new(DefaultMetricsRecorder::new());
        let (monitored, monitor) = Monitor::start(&store);
        let objects =
            monitored.watch_for_slatedb(settings.object_store_cache_options.root_folder.is_some());
        let polling = objects.cut_off().clone().drop_guard();
        let options = DbReaderOptions {
            manifest_poll_interval: settings.manifest_poll_interval,
            object_store_cache_options: settings.object_store_cache_options,
            ..Default::default()
        };
        let builder = DbReader::builder(store.root(), objects.clone())
            .with_reader_mode(mode)
            .with_options(options)
            .with_db_cache(cache.clone(), 0)
            .with_metrics_recorder(metrics.clone())
            .with_system_clock(clock.clone())
            .with_seed(store.seed());
        let opening = async {
            let checkpoint = if let DbReaderMode::Checkpoint(id) = mode { Some(id) } else { None };
            let mut inspection = inspect(&monitored, checkpoint).await?;
            if inspection.manifest.is_none() {
                return Err(Error::new(Code::NotFound, "there is no database there"));
            }
            let replayed = (inspection.wal_end.last, inspection.began);
            // As the writer's does, so that they agree on what has expired.
            clock.skip_to(inspection.latest_date);
            let sample = inspection.take_sample();
            let reader = inspection.serve(&objects, Box::pin(builder.build())).await?;
            Ok((Arc::new(reader), replayed, sample))
        };
        let (reader, replayed, sample) = store.fail_fast(Box::pin(opening)).await?;
        Ok(Self {
            lifetime: Lifetime::new(reader.subscribe(), monitored, clock),
            source: Source::Moving(Moving::new(Rows::Reader(reader.clone()))),
            store,
            reader,
            objects,
            cache,
            metrics,
            sample,
            polling,
            monitor,
            replayed,
        })
    }

    /// Where the database lives.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// A transaction that refuses writes, for code that serves writers too.
    pub fn begin(&self) -> Result<Transaction> {
        self.lifetime.check()?;
        Ok(Transaction::new(self.source.clone(), self.lifetime.clone(), None))
    }

    /// The value of `key`.
    pub async fn get(&self, key: &[u8]) -> Result<Option<Bytes>> {
        self.begin()?.get(key).await
    }

    /// The rows of `range`.
    pub fn scan(&self, range: KeyRange, order: Order) -> Result<Scan> {
        Scan::owning(self.source.clone(), self.lifetime.clone(), range, order)
    }

    /// Stops following. Transactions and scans that are still open fail from now on.
    pub async fn close(&self) -> Result<()> {
        self.lifetime.end()?;
        self.monitor.stop();
        // A reader has nothing to finish, so it need not wait out an outage.
        self.polling.token().cancel();
        if let Err(error) = self.reader.close().await {
            log::debug!("stopping the reader: {error}");
        }
        Ok(())
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reader({})", self.store)
    }
}
