//! What reads are served from.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use slatedb::config::{DurabilityLevel, ReadOptions, ScanOptions};
use slatedb::{Db, DbIterator, DbReader, DbSnapshot, KeyValue};

use crate::commit::Committer;
use crate::dropped::{Dropped, Record};
use crate::range::Bounds;
use crate::{Error, KeyRange, Kind, Result, reserved};

/// A stored row that no drop hides. It may have expired.
#[derive(Clone, Debug)]
pub(crate) struct Version {
    pub(crate) value: Bytes,
    pub(crate) seq: u64,
    /// In milliseconds since 1970.
    pub(crate) expires: Option<i64>,
}

impl Version {
    fn unless_hidden(row: Option<KeyValue>, dropped: &Dropped) -> Option<Self> {
        let row = row.filter(|row| !reserved::is_reserved(&row.key));
        let row = row.filter(|row| !dropped.hides(&row.key, row.seq))?;
        Some(Self { value: row.value, seq: row.seq, expires: row.expire_ts })
    }
}

/// SlateDB's rows, the hidden ones too.
#[derive(Clone)]
pub(crate) enum Rows {
    /// It has what is still on its way to the store. Conflicts are checked against that
    /// state, so a transaction that read less would lose updates.
    Snapshot(Arc<DbSnapshot>),
    /// The writer's latest state that the store has.
    Durable(Db),
    Reader(Arc<DbReader>),
}

impl Rows {
    fn get<'a>(&'a self, key: &'a [u8]) -> BoxFuture<'a, Result<Option<KeyValue>>> {
        Box::pin(async move {
            let options = ReadOptions::new().with_durability_filter(self.level());
            Ok(match self {
                Self::Snapshot(rows) => rows.get_key_value_with_options(key, &options).await?,
                Self::Durable(rows) => rows.get_key_value_with_options(key, &options).await?,
                Self::Reader(rows) => rows.get_key_value_with_options(key, &options).await?,
            })
        })
    }

    /// SlateDB panics on a range without keys.
    fn scan(&self, range: Bounds, options: ScanOptions) -> BoxFuture<'_, Result<DbIterator>> {
        Box::pin(async move {
            let options = options.with_durability_filter(self.level());
            Ok(match self {
                Self::Snapshot(rows) => rows.scan_with_options(range, &options).await?,
                Self::Durable(rows) => rows.scan_with_options(range, &options).await?,
                Self::Reader(rows) => rows.scan_with_options(range, &options).await?,
            })
        })
    }

    fn level(&self) -> DurabilityLevel {
        match self {
            Self::Durable(_) => DurabilityLevel::Remote,
            Self::Snapshot(_) | Self::Reader(_) => DurabilityLevel::Memory,
        }
    }

    /// The last commit that wrote the record of a dropped range, or 0.
    async fn drops_changed_at(&self) -> Result<u64> {
        Ok(self.get(reserved::DROPS_CHANGED).await?.map_or(0, |row| row.seq))
    }

    async fn records(&self) -> Result<Dropped> {
        let mut dropped = Dropped::default();
        let Some(range) = KeyRange::prefix(reserved::DROP).bounds() else { return Ok(dropped) };
        let options = ScanOptions::new().with_read_ahead_bytes(1 << 20).with_cache_blocks(true);
        let mut rows = self.scan(range, options).await?;
        while let Some(row) = rows.next().await? {
            dropped.push(Record::decode(&row.key, &row.value)?.0);
        }
        Ok(dropped)
    }

    pub(crate) async fn dropped(&self) -> Result<Dropped> {
        if self.drops_changed_at().await? == 0 {
            Ok(Dropped::default())
        } else {
            self.records().await
        }
    }
}

/// The database as one commit left it.
pub(crate) struct Snapshot {
    pub(crate) rows: Rows,
    pub(crate) seq: u64,
    pub(crate) dropped: Arc<Dropped>,
}

impl Snapshot {
    pub(crate) fn take(db: &Db, dropped: Arc<Dropped>) -> Result<Self> {
        let rows = db.snapshot()?;
        Ok(Self { seq: rows.seq(), rows: Rows::Snapshot(rows), dropped })
    }
}

/// Rows that change between reads, and what was last seen of their dropped ranges.
pub(crate) struct Moving {
    rows: Rows,
    known: Mutex<(u64, Arc<Dropped>)>,
}

impl Moving {
    pub(crate) fn new(rows: Rows) -> Arc<Self> {
        Arc::new(Self { rows, known: Mutex::default() })
    }

    /// Gives what `read` found, with the drops of that very state: they were known before
    /// it, and had not changed after it.
    async fn read<'a, T>(
        &'a self,
        read: impl Fn(&'a Rows) -> BoxFuture<'a, Result<T>>,
    ) -> Result<(T, Arc<Dropped>)> {
        loop {
            let (changed_at, dropped) = self.known.lock().clone();
            let found = read(&self.rows).await?;
            let now = self.rows.drops_changed_at().await?;
            if now == changed_at {
                return Ok((found, dropped));
            }
            let dropped = Arc::new(self.rows.records().await?);
            *self.known.lock() = (now, dropped);
        }
    }
}

#[derive(Clone)]
pub(crate) enum Source {
    Snapshot(Arc<Snapshot>, Arc<Committer>),
    Moving(Arc<Moving>),
}

impl Source {
    pub(crate) async fn get(&self, key: &[u8]) -> Result<Option<Version>> {
        let Self::Snapshot(snapshot, committer) = self else { return self.fetch(key).await };
        if let Some(known) = committer.row_cache.get(key, snapshot.seq) {
            return Ok(known);
        }
        let found = self.fetch(key).await?;
        committer.row_cache.insert(key, snapshot.seq, found.as_ref());
        Ok(found)
    }

    /// The same, past the row cache.
    pub(crate) fn fetch<'a>(&'a self, key: &'a [u8]) -> BoxFuture<'a, Result<Option<Version>>> {
        Box::pin(async move {
            let mut tried = None;
            loop {
                let found = match self {
                    Self::Snapshot(snapshot, _) => (snapshot.rows.get(key).await)
                        .map(|row| Version::unless_hidden(row, &snapshot.dropped)),
                    Self::Moving(moving) => (moving.read(|rows| rows.get(key)).await)
                        .map(|(row, dropped)| Version::unless_hidden(row, &dropped)),
                };
                match found {
                    Err(error) => self.recover(error, &mut tried).await?,
                    found => return found,
                }
            }
        })
    }

    /// The stored rows, and the drops that the caller must heed.
    pub(crate) async fn scan(
        &self,
        range: Bounds,
        options: ScanOptions,
    ) -> Result<(DbIterator, Arc<Dropped>)> {
        match self {
            Self::Snapshot(snapshot, _) => {
                Ok((snapshot.rows.scan(range, options).await?, snapshot.dropped.clone()))
            }
            Self::Moving(moving) => {
                moving.read(|rows| rows.scan(range.clone(), options.clone())).await
            }
        }
    }

    /// A read holds on to the sorted files that it began with, and one of those may since have
    /// been compacted and collected. So this lets a failed read be tried again, once for each
    /// manifest. `tried` is the last of those.
    pub(crate) fn recover<'a>(
        &'a self,
        error: Error,
        tried: &'a mut Option<u64>,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let writer = match self {
                Self::Snapshot(_, committer) => Some(&committer.engine.db),
                Self::Moving(moving) => match &moving.rows {
                    Rows::Durable(db) => Some(db),
                    _ => None,
                },
            };
            let may_be_gone = matches!(error.kind(), Kind::Corruption | Kind::Unavailable);
            let Some(db) = writer.filter(|_| may_be_gone) else { return Err(error) };
            // The compactor may be another process.
            if db.refresh_manifest().await.is_err() {
                return Err(error);
            }
            let manifest = db.manifest().id();
            if tried.replace(manifest) == Some(manifest) { Err(error) } else { Ok(()) }
        })
    }
}
