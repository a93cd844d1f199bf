//! The feed of committed changes, read from the WAL.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures::future::{BoxFuture, try_join_all};
use slatedb::{RowEntry, ValueDeletable};

use crate::dropped::Record;
use crate::integrity::manifests::newest_manifest;
use crate::lifetime::Lifetime;
use crate::store::names::Series;
use crate::store::{Requests, Watched, wal};
use crate::{Database, Error, KeyRange, Reader, Result, reserved};

const BATCH_BYTES: u64 = 1 << 20;
/// The most WAL objects that one batch is read from, all at the same time.
const BATCH_OBJECTS: u64 = 32;

/// One change of one commit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The commit's sequence number.
    pub sequence: u64,
    /// What it changed.
    pub kind: ChangeKind,
}

/// What a commit can do. An add to a counter comes as a put of the sum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// It set a key.
    Put {
        /// The key.
        key: Bytes,
        /// Its value.
        value: Bytes,
        /// When it expires, which is no change of its own.
        expires: Option<SystemTime>,
    },
    /// It removed this key.
    Delete(Bytes),
    /// It removed every key of this range.
    DropRange(KeyRange),
}

impl Change {
    fn of(row: RowEntry) -> Result<Option<Self>> {
        let kind = match row.value {
            ValueDeletable::Value(value) if row.key.starts_with(reserved::DROP) => {
                let (record, is_first_version) = Record::decode(&row.key, &value)?;
                is_first_version.then_some(ChangeKind::DropRange(record.range))
            }
            _ if reserved::is_reserved(&row.key) => None,
            ValueDeletable::Value(value) | ValueDeletable::Merge(value) => {
                let date =
                    |at: i64| SystemTime::UNIX_EPOCH + Duration::from_millis(at.max(0) as u64);
                Some(ChangeKind::Put { key: row.key, value, expires: row.expire_ts.map(date) })
            }
            ValueDeletable::Tombstone => Some(ChangeKind::Delete(row.key)),
        };
        Ok(kind.map(|kind| Self { sequence: row.seq, kind }))
    }
}

/// The commits that the store has, in order. It reaches back as far as the WAL is kept.
pub struct Feed {
    store: Requests,
    lifetime: Lifetime,
    /// The writer's own view, which knows where the WAL ends.
    writer: Option<Arc<Watched>>,
    /// Every commit up to this one has been given.
    after: u64,
    /// The last WAL object that was read to its end, once the feed has found its place.
    read: Option<u64>,
}

impl Feed {
    /// The changes of the next commits: whole, and about a mebibyte of them at most, or one that
    /// is larger. Within a commit, range drops come first. None means that there is none yet.
    /// Where the next is no longer kept, this fails. A call that fails or is dropped loses nothing.
    pub fn next_batch(&mut self) -> BoxFuture<'_, Result<Vec<Change>>> {
        Box::pin(async move {
            loop {
                self.lifetime.check()?;
                match self.advance().await.map_err(|error| self.lifetime.explain(error))? {
                    Some(changes) if changes.is_empty() => {}
                    changes => return Ok(changes.unwrap_or_default()),
                }
            }
        })
    }

    /// `None` at the end of the WAL.
    async fn advance(&mut self) -> Result<Option<Vec<Change>>> {
        let end = self.writer.as_ref().map(|writer| writer.wal.last_id());
        if self.read.zip(end).is_some_and(|(read, end)| read >= end) {
            // The successor of a fenced writer logs beyond that end.
            return self.lifetime.check_running().map(|()| None);
        }
        let Some(mut read) = self.read else { return self.find_place().await };
        let Some(first) = self.rows(read + 1).await? else { return self.find_place().await };
        // Small objects come in company, but only the writer knows how many without asking.
        let more = (BATCH_BYTES / first.0.max(1)).min(BATCH_OBJECTS - 1);
        let last = end.unwrap_or(0).min(read + 1 + more);
        let rest = try_join_all((read + 2..=last).map(|id| self.rows(id))).await?;
        let objects = [first].into_iter().chain(rest.into_iter().map_while(|rows| rows));
        let (mut changes, mut after, mut bytes) = (Vec::new(), self.after, 0);
        for (size, rows) in objects {
            if bytes > 0 && bytes + size > BATCH_BYTES {
                break;
            }
            for row in rows.into_iter().filter(|row| row.seq > self.after) {
                after = after.max(row.seq);
                changes.extend(Change::of(row)?);
            }
            (read, bytes) = (read + 1, bytes + size);
        }
        changes.sort_by_key(|one| (one.sequence, !matches!(one.kind, ChangeKind::DropRange(_))));
        (self.read, self.after) = (Some(read), after);
        Ok(Some(changes))
    }

    /// The size and the rows of a WAL object, unless it is absent.
    async fn rows(&self, id: u64) -> Result<Option<(u64, Vec<RowEntry>)>> {
        let Some(object) = self.store.get(&Series::Wal.path(id)).await? else { return Ok(None) };
        Ok(Some((object.meta.size, wal::decode(id, object.bytes).await?)))
    }

    /// Moves to just before the object that has the next commit. An absent object may be the
    /// WAL's end or may have been collected, so only sequence numbers show that none is skipped.
    async fn find_place(&mut self) -> Result<Option<Vec<Change>>> {
        // In this order, every commit that the manifest has flushed is listed, or is gone.
        let flushed = newest_manifest(&self.store).await?.map_or(0, |found| found.last_l0_seq());
        let listed = self.store.series(Series::Wal, self.read.unwrap_or(0)).await?;
        let ids =
            Vec::from_iter(listed.iter().filter(|(_, meta)| meta.size > 0).map(|(id, _)| *id));
        // The last object that starts no later than the next commit.
        let (mut low, mut high, mut found) = (0, ids.len(), None);
        while low < high {
            let middle = low.midpoint(high);
            let rows = self.rows(ids[middle]).await?.unwrap_or_default().1;
            let seqs = || rows.iter().map(|row| row.seq);
            if seqs().min().is_some_and(|first| first.saturating_sub(1) > self.after) {
                high = middle;
            } else {
                (low, found) = (middle + 1, seqs().max().map(|last| (ids[middle], last)));
            }
        }
        match found {
            Some((id, last)) => self.read = Some(if last > self.after { id - 1 } else { id }),
            None if ids.is_empty() && flushed <= self.after => return Ok(None),
            None => {
                return Err(Error::invalid(format!(
                    "the commits after sequence number {} are no longer kept. \
                     `garbage_collector_options.wal_options.min_age` says for how long they are",
                    self.after
                )));
            }
        }
        Ok(Some(Vec::new()))
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").field("after", &self.after).finish_non_exhaustive()
    }
}

impl Database {
    /// The commits after the sequence number `after`; 0 is from the first.
    pub fn feed(&self, after: u64) -> Result<Feed> {
        self.lifetime.check()?;
        let (store, writer) = (self.engine.store.requests(), Some(self.engine.objects.clone()));
        Ok(Feed { store, lifetime: self.lifetime.clone(), writer, after, read: None })
    }
}

impl Reader {
    /// As [`Database::feed`]. It reads the store as that is now, whatever state the reader has.
    pub fn feed(&self, after: u64) -> Result<Feed> {
        self.lifetime.check()?;
        let (store, lifetime) = (self.store().requests(), self.lifetime.clone());
        Ok(Feed { store, lifetime, writer: None, after, read: None })
    }
}
