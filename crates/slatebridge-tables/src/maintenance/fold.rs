//! Folding: copying the log's entries into SlateDB, so that their cells can be used again.
//!
//! A fold that dies loses nothing, and rivals fence each other. So all that a fold
//! goes by is read from the writer that it has just opened, never from memory.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use slatebridge::Database;
use slatebridge::slatedb::WriteBatch;

use super::{Urgency, sweep, write_snapshot};
use crate::catalog::horizon::Sweep;
use crate::commit::Retry;
use crate::format::v2::{Checkpoint, FOLD_KEY, FoldState};
use crate::format::{self, CHECKPOINT_KEY, MARKER_KEY, Stored};
use crate::history::{History, decode_entry};
use crate::{Error, Result};

/// Entries are read this many at a time,
const ENTRIES: u64 = 64;
/// and written once they have this size.
const BATCH_BYTES: usize = 32 << 20;
/// A past version is rebuilt from about this many records at most.
const BASE_EVERY: u64 = 2048;

/// Runs one fold at a time. Clones share it.
#[derive(Clone)]
pub(crate) struct FoldRunner {
    history: Arc<History>,
    running: Arc<tokio::sync::Mutex<()>>,
}

/// SlateDB's writer, with the writes that it has yet to store.
pub(super) struct FoldWriter {
    pub(super) db: Database,
    batch: WriteBatch,
    bytes: usize,
}

impl FoldWriter {
    fn put(&mut self, key: Bytes, value: Bytes) {
        self.bytes += key.len() + value.len();
        self.batch.put_bytes(key, value);
    }

    pub(super) fn put_value<T: Stored>(&mut self, key: &[u8], value: &T) -> Result<()> {
        self.put(Bytes::copy_from_slice(key), format::encode(key, value)?);
        Ok(())
    }

    pub(super) fn delete(&mut self, key: Bytes) {
        self.bytes += key.len();
        self.batch.delete(key);
    }

    /// Stores them, all or none.
    pub(super) async fn store(&mut self) -> Result<()> {
        let batch = std::mem::replace(&mut self.batch, WriteBatch::new());
        Ok(self.db.submit(batch, std::mem::take(&mut self.bytes)).await?.durable().await?)
    }

    pub(super) async fn required(&self, key: &[u8]) -> Result<Bytes> {
        let missing = || Error::damaged(format!("SlateDB lacks the key {}", key.escape_ascii()));
        self.db.get(key).await?.ok_or_else(missing)
    }
}

impl FoldRunner {
    pub(crate) fn new(history: Arc<History>) -> Self {
        Self { history, running: Arc::default() }
    }

    /// Folds, unless a rival does so first.
    pub(crate) async fn make_room(&self) -> Result<Option<Sweep>> {
        let (history, mut retry) = (&self.history, Retry::default());
        let folded = history.log.folded();
        loop {
            match self.fold().await {
                Err(error) => retry.after(history, error).await?,
                done => return done,
            }
            history.refresh(Duration::ZERO).await?;
            if history.log.folded() > folded {
                return Ok(None);
            }
        }
    }

    /// Folds all that the log holds, sweeps, and compacts if that is due. Returns what
    /// the log should be told.
    pub(crate) fn fold(&self) -> BoxFuture<'_, Result<Option<Sweep>>> {
        Box::pin(async move {
            let _running = self.running.lock().await;
            let history = &self.history;
            history.log.check()?;
            // Opening would create what is missing.
            if !history.has_numbered("manifest").await? {
                return Err(Error::no_manifest());
            }
            let db = Database::open(history.store.clone(), &history.config).await?;
            let mut writer = FoldWriter { db, batch: WriteBatch::new(), bytes: 0 };
            let result = self.fold_into(&mut writer).await;
            let (closed, expired) = futures::join!(writer.db.close(), async {
                match result {
                    Ok((_, Some(position))) => self.expire(position).await,
                    _ => Ok(()),
                }
            });
            let (sweep, _) = result?;
            closed.map_err(Error::from).and(expired).map(|()| sweep)
        })
    }

    /// Also returns the position up to which entries have outlived the retention window.
    async fn fold_into(&self, writer: &mut FoldWriter) -> Result<(Option<Sweep>, Option<u64>)> {
        let (history, log) = (&self.history, &self.history.log);
        format::read_marker(&writer.required(MARKER_KEY).await?)?;
        let mut state: FoldState = format::decode(FOLD_KEY, &writer.required(FOLD_KEY).await?)?;
        history.refresh(Duration::ZERO).await?;
        let checkpoint = history.checkpoint()?;
        let Checkpoint { mark, catalog } = &checkpoint;
        if state.mark.log != mark.log || state.mark.position > mark.position {
            return Err(Error::damaged(format!(
                "SlateDB holds entries up to {} of a log that log/ does not continue",
                state.mark.position
            )));
        }
        let copied = self.copy(writer, state.mark.position + 1..mark.position + 1).await?;
        state.mark = *mark;
        let retention = history.retention();
        let now = sweep::stamp(log, &mut state, catalog.version, &copied, retention).await?;
        let last_base = state.bases.last().copied().unwrap_or(0);
        if catalog.version.saturating_sub(last_base) >= history.environment.scaled(BASE_EVERY) {
            writer.put_value(&format::base_key(catalog.version), &**catalog)?;
            state.bases.push(catalog.version);
        }
        writer.put_value(CHECKPOINT_KEY, &checkpoint)?;
        writer.put_value(FOLD_KEY, &state)?;
        log.sync().await?;
        log.check()?;
        writer.store().await?;
        log.note_folded(mark.position);

        let horizon = catalog.horizon;
        let expired = sweep::sweep(history, writer, &mut state, horizon, now, retention).await?;
        // Readers would otherwise replay the WAL of many folds.
        writer.db.flush_memtable().await?;
        let has_news = state.swept > horizon.swept || sweep::is_due(horizon, now, retention);
        Ok((has_news.then_some(Sweep { swept: state.swept, time: now }), expired))
    }

    /// Returns the position and the last version of each entry that has records.
    async fn copy(
        &self,
        writer: &mut FoldWriter,
        positions: std::ops::Range<u64>,
    ) -> Result<Vec<(u64, u64)>> {
        let mut copied = Vec::new();
        for first in positions.clone().step_by(ENTRIES as usize) {
            let entries =
                self.history.log.entries(first..positions.end.min(first + ENTRIES)).await?;
            for (position, entry) in (first..).zip(entries) {
                let Some(entry) = entry else {
                    // A rival that has folded it has fenced this writer, which a write shows.
                    writer.put(MARKER_KEY.into(), format::marker());
                    writer.store().await?;
                    return Err(Error::not_folded(position));
                };
                let commits = decode_entry(&entry)?.commits;
                copied.extend(commits.last().map(|commit| (position, commit.record.version)));
                for commit in commits {
                    writer.put_value(&format::record_key(commit.record.version), &commit.record)?;
                    // An external blob gets an empty value, which tells it from an orphan.
                    commit.blobs.into_iter().for_each(|(id, bytes)| writer.put(id.key(), bytes));
                }
            }
            if writer.bytes >= BATCH_BYTES {
                self.history.log.sync().await?;
                writer.store().await?;
            }
        }
        Ok(copied)
    }

    /// Erases the copies of swept blobs that the log and the snapshot hold.
    async fn expire(&self, position: u64) -> Result<()> {
        let is_stale = self.history.head.lock().snapshot.is_none_or(|age| age.position <= position);
        if is_stale {
            write_snapshot(&self.history, Urgency::Background).await;
        }
        Ok(self.history.log.expire(position).await?)
    }
}
