//! Read-only access, which writes nothing and fences no one.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use slatedb::config::DbReaderOptions;
use slatedb::{DbReader, DbReaderMode};
use tokio_util::sync::DropGuard;
use uuid::Uuid;

use crate::clock::{Clock, Moment};
use crate::integrity::{Monitor, inspect};
use crate::source::{Lifetime, Source};
use crate::{Code, Config, Error, KeyRange, Order, Result, Scan, Store, Transaction};

/// A database opened for reading. It needs no write access.
pub struct Reader {
    store: Store,
    reader: Arc<DbReader>,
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
        let settings = config.engine_settings()?;
        let (monitored, monitor) = Monitor::start(&store);
        let objects =
            monitored.watch_sorted_files(settings.object_store_cache_options.root_folder.is_some());
        let polling = objects.cut_off().clone().drop_guard();
        let options = DbReaderOptions {
            manifest_poll_interval: settings.manifest_poll_interval,
            object_store_cache_options: settings.object_store_cache_options,
            ..Default::default()
        };
        let builder = DbReader::builder(store.root(), objects.clone())
            .with_reader_mode(mode)
            .with_options(options)
            .with_db_cache(config.new_cache(), 0)
            .with_system_clock(Arc::new(Clock::starting_at(store.now())))
            .with_seed(store.seed());
        let opening = async {
            let checkpoint = if let DbReaderMode::Checkpoint(id) = mode { Some(id) } else { None };
            let inspection = inspect(&monitored, checkpoint).await?;
            if inspection.manifest.is_none() {
                return Err(Error::new(Code::NotFound, "there is no database there"));
            }
            let replayed = (inspection.wal_end.last, inspection.began);
            Ok((Arc::new(inspection.serve(&objects, builder.build()).await?), replayed))
        };
        let (reader, replayed) = store.fail_fast(opening).await?;
        let lifetime = Lifetime::new(reader.subscribe(), monitored);
        Ok(Self { store, reader, lifetime, polling, monitor, replayed })
    }

    /// Where the database lives.
    pub fn store(&self) -> &Store {
        &self.store
    }

    fn source(&self) -> Source {
        Source::Reader(self.reader.clone())
    }

    /// A transaction that refuses writes, for code that serves writers too.
    pub fn begin(&self) -> Result<Transaction> {
        self.lifetime.check()?;
        Ok(Transaction::new(self.source(), self.lifetime.clone()))
    }

    /// The value of `key`.
    pub async fn get(&self, key: &[u8]) -> Result<Option<Bytes>> {
        self.begin()?.get(key).await
    }

    /// The rows of `range`.
    pub fn scan(&self, range: KeyRange, order: Order) -> Result<Scan> {
        Scan::owning(self.source(), self.lifetime.clone(), range, order)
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
