//! What reads are served from.

use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use futures::future::BoxFuture;
use slatedb::config::{DurabilityLevel, ReadOptions, ScanOptions};
use slatedb::{Db, DbIterator, DbReader, DbStatus, DbTransaction};
use tokio::sync::watch;

use crate::commit::Committer;
use crate::{Error, Result, Store};

pub(crate) enum Source {
    /// A snapshot, which holds no writes until it commits.
    Transaction(DbTransaction, Arc<Committer>),
    /// The writer's latest state that the store has.
    Durable(Db),
    Reader(Arc<DbReader>),
}

impl Source {
    pub(crate) fn get<'a>(&'a self, key: &'a [u8]) -> BoxFuture<'a, Result<Option<Bytes>>> {
        Box::pin(async move {
            let options = ReadOptions::new().with_durability_filter(self.level());
            Ok(match self {
                Self::Transaction(txn, _) => txn.get_with_options(key, &options).await?,
                Self::Durable(db) => db.get_with_options(key, &options).await?,
                Self::Reader(reader) => reader.get_with_options(key, &options).await?,
            })
        })
    }

    /// SlateDB panics on a range without keys.
    pub(crate) fn scan(
        &self,
        range: (Bound<Bytes>, Bound<Bytes>),
        options: ScanOptions,
    ) -> BoxFuture<'_, Result<DbIterator>> {
        Box::pin(async move {
            let options = options.with_durability_filter(self.level());
            Ok(match self {
                Self::Transaction(txn, _) => txn.scan_with_options(range, &options).await?,
                Self::Durable(db) => db.scan_with_options(range, &options).await?,
                Self::Reader(reader) => reader.scan_with_options(range, &options).await?,
            })
        })
    }

    /// A transaction must read what is still on its way to the store: SlateDB
    /// checks conflicts against that state, so reading less would lose updates.
    fn level(&self) -> DurabilityLevel {
        match self {
            Self::Durable(_) => DurabilityLevel::Remote,
            Self::Transaction(..) | Self::Reader(_) => DurabilityLevel::Memory,
        }
    }
}

/// Tells transactions and scans what has become of their database.
#[derive(Clone)]
pub(crate) struct Lifetime(Arc<Signs>);

struct Signs {
    closed: AtomicBool,
    status: watch::Receiver<DbStatus>,
    store: Store,
}

impl Lifetime {
    pub(crate) fn new(status: watch::Receiver<DbStatus>, store: Store) -> Self {
        Self(Arc::new(Signs { closed: AtomicBool::new(false), status, store }))
    }

    pub(crate) fn end(&self) -> Result<()> {
        if self.0.closed.swap(true, Ordering::AcqRel) { Err(Error::closed()) } else { Ok(()) }
    }

    /// Stopping cuts off the reads in flight, which then report the wrong cause.
    pub(crate) fn explain(&self, error: Error) -> Error {
        let stopped = || self.0.status.borrow().close_reason.map(Error::from);
        self.check().err().or_else(stopped).unwrap_or(error)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.closed.load(Ordering::Acquire) {
            Err(Error::closed())
        } else {
            self.0.store.check()
        }
    }
}
