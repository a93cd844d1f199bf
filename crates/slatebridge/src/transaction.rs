//! Transactions.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::{Mutex, MutexGuard};
use slatedb::IsolationLevel;
use slatedb::config::Ttl;
use tokio::task::coop::consume_budget;

use crate::changes::{Changes, Observed, Write};
use crate::commit::{Registration, Submission};
use crate::lifetime::Lifetime;
use crate::limits::{self, MAX_VALUE_BYTES};
use crate::source::{Source, Version};
use crate::{Error, KeyRange, Order, Result, Scan, counter, reserved};

/// How many keys of one `get_many` wait for the store at a time.
const CONCURRENT_READS: usize = 32;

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

/// A state of one transaction that it can go back to. Its number is never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Savepoint(pub u64);

/// Reads one snapshot plus its own writes. Dropping it rolls it back.
pub struct Transaction {
    /// Scans hold this weakly, and so notice the transaction's end.
    source: Arc<Source>,
    changes: Arc<Mutex<Changes>>,
    /// `None` if it may not write.
    registration: Option<Registration>,
    lifetime: Lifetime,
}

impl Transaction {
    pub(crate) fn new(
        source: Source,
        lifetime: Lifetime,
        writing: Option<(Registration, Isolation)>,
    ) -> Self {
        let (registration, isolation) = writing.unzip();
        let mut changes = Changes::default();
        changes.reads.is_serializable = isolation == Some(Isolation::Serializable);
        Self { source: Arc::new(source), changes: Arc::new(changes.into()), registration, lifetime }
    }

    /// The sequence number of its snapshot: it sees the commits up to this one. A
    /// transaction of a [`Reader`](crate::Reader) has none.
    pub fn sequence(&self) -> Result<u64> {
        self.lifetime.check()?;
        match &*self.source {
            Source::Snapshot(snapshot, _) => Ok(snapshot.seq),
            Source::Moving(_) => {
                Err(Error::invalid("a transaction of a read-only handle has no sequence number"))
            }
        }
    }

    /// The value of `key`.
    pub async fn get(&self, key: &[u8]) -> Result<Option<Bytes>> {
        self.read(key, async {
            self.changes.lock().reads.note_key(key);
            self.source.get(key).await
        })
        .await
    }

    /// The values of `keys`, in their order. Those that are not cached are fetched together.
    pub async fn get_many<K: AsRef<[u8]> + Sync>(&self, keys: &[K]) -> Result<Vec<Option<Bytes>>> {
        limits::check_count(keys.len())?;
        let (mut values, mut reads) = (vec![None; keys.len()], FuturesUnordered::new());
        let mut unread = keys.iter().enumerate();
        loop {
            for (at, key) in unread.by_ref().take(CONCURRENT_READS - reads.len()) {
                reads.push(async move { self.get(key.as_ref()).await.map(|value| (at, value)) });
            }
            let Some((at, value)) = reads.try_next().await? else { return Ok(values) };
            values[at] = value;
            consume_budget().await;
        }
    }

    /// The value of `key` as the latest commit left it, under the transaction's own writes.
    /// From now on only later commits conflict with its write or claim of `key`, unless it
    /// has written or claimed it already. This is for callers with locks of their own.
    pub async fn get_latest(&self, key: &[u8]) -> Result<Option<Bytes>> {
        let Source::Snapshot(_, committer) = &*self.source else { return self.get(key).await };
        self.read(key, async {
            let latest = committer.latest.snapshot();
            let seq = latest.seq;
            let found = committer.source(latest).get(key).await?;
            let mut changes = self.changes.lock();
            changes.reads.newest = changes.reads.newest.max(seq);
            let is_guarded = changes.claims.contains(key)
                || changes.writes.get(key).is_some_and(|entry| entry.is_checked)
                || changes.reads.is_serializable && changes.reads.observed.contains_key(key);
            if self.registration.is_some() && !is_guarded {
                let observed = Observed { seq, written_by: found.as_ref().map(|row| row.seq) };
                changes.reads.observed.insert(Bytes::copy_from_slice(key), observed);
            }
            Ok(found)
        })
        .await
    }

    /// Lays the transaction's own changes over what is `stored`, which it reads only if need be.
    async fn read(
        &self,
        key: &[u8],
        stored: impl Future<Output = Result<Option<Version>>>,
    ) -> Result<Option<Bytes>> {
        self.lifetime.check()?;
        limits::check_key(key)?;
        let delta = {
            let changes = self.changes.lock();
            match changes.writes.get(key).map(|entry| &entry.write) {
                Some(Write::Put(value, _)) => return Ok(Some(value.clone())),
                Some(Write::Delete) => return Ok(None),
                Some(Write::Add(delta)) => Some(*delta),
                None if changes.has_dropped(key) => return Ok(None),
                None => None,
            }
        };
        // The row cache would go on answering for a writer that is fenced.
        self.lifetime.check_running()?;
        let found = stored.await.map_err(|error| self.lifetime.explain(error))?;
        let value = self.lifetime.unless_expired(found).map(|row| row.value);
        match delta {
            Some(delta) => counter::add(value.as_deref(), delta).map(Some),
            None => Ok(value),
        }
    }

    /// Sets `key`. A refused write leaves the transaction as it was.
    pub fn put(&self, key: &[u8], value: &[u8]) -> Result<()> {
        self.put_as(key, value, Ttl::Default, true)
    }

    /// Sets a key that expires `ttl` after the commit, or with `None` never, whatever
    /// `default_ttl_millis` says. Once expired it is absent to every read, in any snapshot.
    pub fn put_with_ttl(&self, key: &[u8], value: &[u8], ttl: Option<Duration>) -> Result<()> {
        // SlateDB adds this to the time without a check for overflow.
        let millis = |ttl: Duration| ttl.as_nanos().div_ceil(1_000_000).min(1 << 62) as u64;
        self.put_as(key, value, ttl.map(millis).map_or(Ttl::NoExpiry, Ttl::ExpireAfterMillis), true)
    }

    /// Sets `key` without a check for conflicts: the last commit wins. Others conflict with
    /// this as with any write, and a key that is also written with a check stays checked.
    pub fn put_unchecked(&self, key: &[u8], value: &[u8]) -> Result<()> {
        self.put_as(key, value, Ttl::Default, false)
    }

    fn put_as(&self, key: &[u8], value: &[u8], ttl: Ttl, is_checked: bool) -> Result<()> {
        limits::check_size("the value", value.len(), MAX_VALUE_BYTES)?;
        self.changing(key)?.put(key, value, ttl, is_checked)
    }

    /// Removes `key`, if it exists.
    pub fn delete(&self, key: &[u8]) -> Result<()> {
        self.changing(key)?.write(key, Write::Delete, true)
    }

    /// Removes `key` as [`put_unchecked`](Self::put_unchecked) sets it.
    pub fn delete_unchecked(&self, key: &[u8]) -> Result<()> {
        self.changing(key)?.write(key, Write::Delete, false)
    }

    /// Adds to a counter: a value of eight bytes, a signed little-endian integer, which is 0
    /// while the key is absent. The commit adds to the latest value, so adds never conflict.
    /// Another length, or an overflow, fails whichever call meets it.
    pub fn add(&self, key: &[u8], delta: i64) -> Result<()> {
        self.changing(key)?.add(key, delta)
    }

    /// Claims `key` without writing it. Any number of transactions that claim it commit, but
    /// of one that claims it and one that writes it, the later to commit has a conflict.
    pub fn claim(&self, key: &[u8]) -> Result<()> {
        self.changing(key)?.claim(key)
    }

    /// Removes every key of `range`, at a cost that does not depend on how many there are.
    /// The first such commit moves the database to key-value format 2.
    pub fn drop_range(&self, range: KeyRange) -> Result<()> {
        self.writable()?.drop_range(range)
    }

    fn changing(&self, key: &[u8]) -> Result<MutexGuard<'_, Changes>> {
        self.lifetime.check()?;
        limits::check_key(key)?;
        if reserved::is_reserved(key) {
            return Err(Error::invalid("the key has the prefix that the library keeps for itself"));
        }
        self.writable()
    }

    fn writable(&self) -> Result<MutexGuard<'_, Changes>> {
        self.lifetime.check()?;
        match (&self.registration, &*self.source) {
            (Some(_), _) => Ok(self.changes.lock()),
            (None, Source::Snapshot(..)) => Err(Error::invalid("the transaction is read-only")),
            (None, Source::Moving(_)) => Err(Error::invalid("the database was opened read-only")),
        }
    }

    /// Marks the present state. Savepoints nest.
    pub fn savepoint(&self) -> Result<Savepoint> {
        self.lifetime.check()?;
        Ok(Savepoint(self.changes.lock().savepoint()))
    }

    /// Undoes every write, claim and range drop since `savepoint`, so that they cause no
    /// conflict either. It remains, and later ones are gone. Open scans show what they showed.
    pub fn rollback_to(&self, savepoint: Savepoint) -> Result<()> {
        self.lifetime.check()?;
        self.changes.lock().rollback_to(savepoint.0)
    }

    /// Forgets `savepoint` and all later ones, and keeps the writes.
    pub fn release(&self, savepoint: Savepoint) -> Result<()> {
        self.lifetime.check()?;
        self.changes.lock().release(savepoint.0)
    }

    /// The rows of `range`, with the writes that were made before this call.
    pub fn scan(&self, range: KeyRange, order: Order) -> Result<Scan> {
        Scan::within(&self.source, self.changes.clone(), self.lifetime.clone(), range, order)
    }

    /// Whether committing would write anything.
    pub fn has_writes(&self) -> bool {
        self.changes.lock().has_writes()
    }

    /// `Ok` means that the store has the writes, and all that the transaction
    /// could read. Every error but [`Code::CommitOutcomeUnknown`](crate::Code)
    /// means that the writes did not and will not land.
    ///
    /// Once polled, the commit may land even if this future is dropped, but
    /// always whole. [`Database::flush`](crate::Database::flush) waits for it.
    pub async fn commit(self) -> Result<()> {
        self.commit_sequence().await.map(drop)
    }

    /// The same, giving the commit's sequence number unless it wrote nothing.
    pub async fn commit_sequence(self) -> Result<Option<u64>> {
        self.lifetime.check()?;
        let source = Arc::into_inner(self.source).ok_or_else(|| {
            Error::invalid("a scan of the transaction is in the middle of a call")
        })?;
        let Source::Snapshot(snapshot, committer) = source else { return Ok(None) };
        let changes = Box::new(std::mem::take(&mut *self.changes.lock()));
        let Some(registration) = self.registration.filter(|_| changes.has_writes()) else {
            // Without writes, a snapshot is serializable as it stands.
            committer.await_readable(snapshot.seq.max(changes.reads.newest)).await?;
            return Ok(None);
        };
        let bytes = changes.bytes();
        let submission = Submission::Transaction(changes, snapshot, registration);
        committer.submit(bytes, submission).await?.0.sequence().await.map(Some)
    }

    /// Discards the writes, as dropping the transaction does.
    pub fn rollback(self) {}
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}
