//! Read-only access, which writes nothing and fences no one.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use slatedb::config::DbReaderOptions;
use slatedb::object_store::ObjectStore;
use slatedb::{DbReader, DbReaderMode};
use tokio_util::sync::DropGuard;
use uuid::Uuid;

use crate::source::{Lifetime, Source};
use crate::{
    Code, Config, Error, KeyRange, Order, Result, Scan, Store, Transaction, checkpoint, os_seed,
};

/// A database opened for reading. It needs no write access.
pub struct Reader {
    store: Store,
    pub(crate) reader: Arc<DbReader>,
    pub(crate) lifetime: Lifetime,
    /// Ends SlateDB's polling if the reader is dropped without `close`.
    polling: DropGuard,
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
        let options = DbReaderOptions {
            manifest_poll_interval: settings.manifest_poll_interval,
            object_store_cache_options: settings.object_store_cache_options,
            ..Default::default()
        };
        let objects = store.watch();
        let polling = objects.cut_off().clone().drop_guard();
        let builder = DbReader::builder(store.root(), objects.clone())
            .with_reader_mode(mode)
            .with_options(options)
            .with_db_cache(config.new_cache(), 0)
            .with_seed(os_seed());
        let opening = async {
            let error = match builder.build().await {
                Ok(reader) => return Ok(Arc::new(reader)),
                Err(error) => error,
            };
            // SlateDB calls a missing database or checkpoint damaged.
            if objects.list(Some(&"manifest".into())).try_next().await?.is_none() {
                return Err(Error::new(Code::NotFound, "there is no database there"));
            }
            if let DbReaderMode::Checkpoint(id) = mode {
                checkpoint::check_exists(&store, id).await?;
            }
            Err(error.into())
        };
        let reader = store.fail_fast(opening).await?;
        Ok(Self { store, lifetime: Lifetime::new(reader.subscribe()), reader, polling })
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
        self.lifetime.check()?;
        self.lifetime.end();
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
