//! Transactions.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use slatedb::IsolationLevel;

use crate::commit::Submission;
use crate::limits::{self, MAX_VALUE_BYTES};
use crate::source::{Lifetime, Source};
use crate::write_set::WriteSet;
use crate::{Error, KeyRange, Order, Result, Scan};

/// What a commit is checked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isolation {
    /// Another commit since the transaction began wrote a key that it writes.
    Snapshot,
    /// That, or wrote a key or into a range that it read.
    Serializable,
}

impl From<Isolation> for IsolationLevel {
    fn from(isolation: Isolation) -> Self {
        match isolation {
            Isolation::Snapshot => Self::Snapshot,
            Isolation::Serializable => Self::SerializableSnapshot,
        }
    }
}

/// Reads one snapshot plus its own writes. Dropping it rolls it back.
pub struct Transaction {
    /// Scans hold this weakly, and so notice the transaction's end.
    source: Arc<Source>,
    writes: Arc<Mutex<WriteSet>>,
    lifetime: Lifetime,
}

impl Transaction {
    pub(crate) fn new(source: Source, lifetime: Lifetime) -> Self {
        Self { source: Arc::new(source), writes: Arc::default(), lifetime }
    }

    /// The value of `key`.
    pub async fn get(&self, key: &[u8]) -> Result<Option<Bytes>> {
        self.lifetime.check()?;
        limits::check_key(key)?;
        let own = self.writes.lock().get(key).cloned();
        let found = match (own, &*self.source) {
            (Some(write), _) => Ok(write),
            // Not boxed: a future this large is slow to allocate beside a cached read.
            (None, Source::Transaction(txn, _)) => txn.get(key).await.map_err(Error::from),
            (None, source) => source.get(key).await,
        };
        found.map_err(|error| self.lifetime.explain(error))
    }

    /// Sets `key`. A refused write leaves the transaction as it was.
    pub fn put(&self, key: &[u8], value: &[u8]) -> Result<()> {
        limits::check_size("the value", value.len(), MAX_VALUE_BYTES)?;
        self.write(key, Some(value))
    }

    /// Removes `key`, if it exists.
    pub fn delete(&self, key: &[u8]) -> Result<()> {
        self.write(key, None)
    }

    fn write(&self, key: &[u8], value: Option<&[u8]>) -> Result<()> {
        self.lifetime.check()?;
        limits::check_key(key)?;
        if !matches!(*self.source, Source::Transaction(..)) {
            return Err(Error::invalid("the database was opened read-only"));
        }
        self.writes.lock().write(key, value)
    }

    /// The rows of `range`, with the writes that were made before this call.
    pub fn scan(&self, range: KeyRange, order: Order) -> Result<Scan> {
        Scan::within(&self.source, self.writes.clone(), self.lifetime.clone(), range, order)
    }

    /// Whether committing would write anything.
    pub fn has_writes(&self) -> bool {
        self.writes.lock().bytes() > 0
    }

    /// `Ok` means that the store has the writes, and all that the transaction
    /// could read. Every error but [`Code::CommitOutcomeUnknown`](crate::Code)
    /// means that the writes did not and will not land.
    ///
    /// Once polled, the commit may land even if this future is dropped, but
    /// always whole. [`Database::flush`](crate::Database::flush) waits for it.
    pub async fn commit(self) -> Result<()> {
        self.lifetime.check()?;
        let source = Arc::into_inner(self.source).ok_or_else(|| {
            Error::invalid("a scan of the transaction is in the middle of a call")
        })?;
        let Source::Transaction(txn, committer) = source else { return Ok(()) };
        let writes = std::mem::take(&mut *self.writes.lock());
        let bytes = writes.bytes();
        if bytes == 0 {
            // Without writes, a snapshot is serializable as it stands.
            return committer.await_readable(txn.seqnum()).await;
        }
        let (pending, _) =
            committer.submit(bytes, Submission::Transaction(Box::new(txn), writes)).await?;
        pending.durable().await
    }

    /// Discards the writes, as dropping the transaction does.
    pub fn rollback(self) {}
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}
