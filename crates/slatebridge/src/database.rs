//! The writer of a database.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use slatedb::WriteBatch;
use tokio::time::Instant;

use crate::commit::{Committer, Pending, Submission};
use crate::engine::Engine;
use crate::lifetime::Lifetime;
use crate::limits::{self, MAX_TRANSACTION_BYTES};
use crate::source::{Moving, Rows, Source};
use crate::upkeep::Upkeep;
use crate::{Config, Error, Isolation, KeyRange, Order, Result, Scan, Store, Transaction};

/// The one writer of a database. Opening it fences the writer before it.
pub struct Database {
    store: Store,
    pub(crate) engine: Arc<Engine>,
    pub(crate) committer: Arc<Committer>,
    durable: Source,
    upkeep: Upkeep,
    pub(crate) lifetime: Lifetime,
}

impl Database {
    /// Opens the database in `store`, or creates it.
    pub async fn open(store: Store, config: &Config) -> Result<Self> {
        Self::open_as(store, config, None).await
    }

    /// With an `expected_epoch`, fails without disturbing the present writer
    /// unless the manifest's writer epoch is still that one.
    pub(crate) fn open_as(
        store: Store,
        config: &Config,
        expected_epoch: Option<u64>,
    ) -> BoxFuture<'_, Result<Self>> {
        Box::pin(async move {
            let (engine, snapshot) =
                store.fail_fast(Box::pin(Engine::open(&store, config, expected_epoch))).await?;
            let engine = Arc::new(engine);
            let committer = Committer::start(engine.clone(), snapshot, config);
            Ok(Self {
                upkeep: Upkeep::start(committer.clone(), config),
                lifetime: committer.lifetime.clone(),
                durable: Source::Moving(Moving::new(Rows::Durable(engine.db.clone()))),
                committer,
                engine,
                store,
            })
        })
    }

    /// Where the database lives.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Begins a transaction with snapshot isolation.
    pub fn begin(&self) -> Result<Transaction> {
        self.begin_with(Isolation::Snapshot)
    }

    /// Begins a transaction.
    pub fn begin_with(&self, isolation: Isolation) -> Result<Transaction> {
        self.lifetime.check_running()?;
        let (snapshot, registration) = self.committer.latest.register();
        let source = self.committer.source(snapshot);
        Ok(Transaction::new(source, self.lifetime.clone(), Some((registration, isolation))))
    }

    /// Begins a transaction that reads one snapshot and refuses writes. However long it stays
    /// open, no commit does more work for it.
    pub fn begin_read_only(&self) -> Result<Transaction> {
        self.lifetime.check_running()?;
        let source = self.committer.source(self.committer.latest.snapshot());
        Ok(Transaction::new(source, self.lifetime.clone(), None))
    }

    /// The latest durable value of `key`.
    pub async fn get(&self, key: &[u8]) -> Result<Option<Bytes>> {
        Transaction::new(self.durable.clone(), self.lifetime.clone(), None).get(key).await
    }

    /// The durable rows of `range`. This is no snapshot: rows that the scan has
    /// not reached yet may reflect later commits.
    pub fn scan(&self, range: KeyRange, order: Order) -> Result<Scan> {
        Scan::owning(self.durable.clone(), self.lifetime.clone(), range, order)
    }

    /// Starts an atomic write that conflicts with nothing, and returns once it
    /// has its place in the order of writes. `bytes` is the size of its keys and
    /// values. If this future is dropped, the write may still land.
    pub async fn submit(&self, batch: WriteBatch, bytes: usize) -> Result<Pending> {
        limits::check_size("the write", bytes, MAX_TRANSACTION_BYTES)?;
        if batch.is_empty() {
            return Err(Error::invalid("the write is empty"));
        }
        let (pending, ordered) = self.committer.submit(bytes, Submission::Batch(batch)).await?;
        // If it got no place, `pending` holds the reason.
        let _ = ordered.await;
        Ok(pending)
    }

    /// A barrier: on success, every commit that began before the call has either
    /// landed or never will, and a new transaction sees which.
    pub async fn flush(&self) -> Result<()> {
        self.lifetime.check()?;
        self.committer.drain().await;
        self.engine.check_running()
    }

    /// Moves every acknowledged commit to a sorted file, so that no open replays it.
    #[doc(hidden)]
    pub fn flush_memtable(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.engine.flush_memtable())
    }

    /// Merges all that is committed into one sorted run, without the rows that are deleted,
    /// dropped or expired and that no open transaction can see. Commits go on meanwhile, and
    /// the work goes on if this future is dropped.
    pub async fn compact(&self) -> Result<()> {
        self.lifetime.check_running()?;
        self.upkeep.compact_now().await.map_err(|error| self.lifetime.explain(error))
    }

    /// Waits until the writer stops, and gives the reason: [`Code::Fenced`](crate::Code)
    /// within about a second of a takeover, that it was closed, or a failure.
    pub async fn stopped(&self) -> Error {
        let stopped = self.engine.await_status(|_| false);
        let condemned = async {
            match self.engine.store.seen() {
                Some(seen) => seen.condemned().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            stopped = stopped => stopped.err().unwrap_or_else(Error::closed),
            damage = condemned => damage,
        }
    }

    /// How many commits have started and have no outcome yet.
    pub fn commits_in_flight(&self) -> usize {
        self.committer.in_flight()
    }

    /// Waits for the commits in flight, does the upkeep that is due, and stops.
    /// Transactions and scans that are still open fail from now on. A writer
    /// that was fenced closes without error.
    pub async fn close(&self) -> Result<()> {
        let began = Instant::now();
        if !self.committer.close() {
            return Err(Error::closed());
        }
        self.lifetime.end()?;
        self.committer.drain().await;
        self.upkeep.finish(began).await;
        self.engine.stop().await;
        Ok(())
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Database({})", self.store)
    }
}
