//! Giving a commit its place: one at a time, each is checked, handed to SlateDB and made visible.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use bytes::Bytes;
use slatedb::WriteBatch;
use slatedb::config::{PutOptions, Ttl};
use tokio::task::coop::consume_budget;

use super::history::History;
use super::{Committer, Registration, conflicts};
use crate::changes::{Changes, Write};
use crate::dropped::{Dropped, Record};
use crate::limits::MAX_DROPPED_BYTES;
use crate::source::{Snapshot, Source};
use crate::{Error, KeyRange, Result, counter, reserved};

/// What a commit stores.
pub(crate) enum Submission {
    /// SlateDB does not tell which keys a batch has.
    Batch(WriteBatch),
    /// Changes, and the snapshot that they were made on.
    Transaction(Box<Changes>, Arc<Snapshot>, Registration),
}

/// What others must learn of a commit.
#[derive(Default)]
struct Footprint {
    /// `None` if any key may have been written.
    written: Option<Vec<Bytes>>,
    claimed: Vec<Bytes>,
    dropped: Vec<KeyRange>,
    /// The keys for estimates, with the size of their rows.
    sampled: Vec<(Bytes, usize)>,
}

impl Committer {
    pub(crate) fn source(self: &Arc<Self>, snapshot: Arc<Snapshot>) -> Source {
        Source::Snapshot(snapshot, self.clone())
    }

    /// Returns the commit's sequence number.
    pub(super) async fn order(self: &Arc<Self>, submission: Submission) -> Result<u64> {
        let (changes, snapshot, registration) = match submission {
            Submission::Transaction(changes, snapshot, open) => (changes, snapshot, open),
            Submission::Batch(batch) => {
                let mut history = self.history.lock().await;
                return self.write(batch, Footprint::default(), &mut history).await;
            }
        };
        let explain = |error| self.engine.check_running().err().unwrap_or(error);
        let began = snapshot.seq;
        let then = self.source(snapshot);
        let compared = self.prepare(&changes, began, &then).await.map_err(explain)?;

        let mut history = self.history.lock().await;
        self.engine.check_running()?;
        let latest = self.latest.snapshot();
        let is_behind = latest.seq > began;
        let now = self.source(latest);
        if is_behind {
            conflicts::check(&changes, began, &history).await?;
            if history.writes.forgotten > compared {
                Box::pin(conflicts::compare(&changes, &then, &now)).await.map_err(explain)?;
            }
        }
        drop((then, registration));
        let (batch, footprint) = self.batch(*changes, now).await.map_err(explain)?;
        self.write(batch, footprint, &mut history).await
    }

    /// Does what may have to wait for the store, before other commits would wait too. Returns
    /// the last commit up to which no write conflicts.
    async fn prepare(
        self: &Arc<Self>,
        changes: &Changes,
        began: u64,
        then: &Source,
    ) -> Result<u64> {
        if changes.drops.is_some() {
            self.engine.move_to_format_2().await?;
        }
        let latest = self.latest.snapshot();
        let (seq, now) = (latest.seq, self.source(latest));
        let is_counter = |write: &Write| matches!(write, Write::Add(_));
        let counters = changes.writes.latest().filter(|(_, entry)| is_counter(&entry.write));
        for key in Vec::from_iter(counters.map(|(key, _)| key)) {
            now.get(key).await?;
        }
        if self.forgotten.load(Relaxed) <= began {
            return Ok(began);
        }
        Box::pin(conflicts::compare(changes, then, &now)).await?;
        Ok(seq)
    }

    async fn batch(&self, changes: Changes, now: Source) -> Result<(WriteBatch, Footprint)> {
        let dropped = changes.dropped_ranges().cloned().collect();
        let claimed = changes.claims.into_iter().collect();
        let (mut batch, mut written, mut sampled) = (WriteBatch::new(), Vec::new(), Vec::new());
        let writes: Box<dyn Iterator<Item = _> + Send> = Box::new(changes.writes.into_latest());
        for (key, entry) in writes {
            written.push(key.clone());
            consume_budget().await;
            let (value, ttl) = match entry.write {
                Write::Put(value, ttl) => (value, ttl),
                Write::Delete => {
                    batch.delete(key);
                    continue;
                }
                Write::Add(delta) => match self.lifetime.unless_expired(now.get(&key).await?) {
                    Some(row) => (
                        counter::add(Some(&row.value), delta)?,
                        row.expires.map_or(Ttl::NoExpiry, Ttl::ExpireAtMillis),
                    ),
                    None => (counter::add(None, delta)?, Ttl::Default),
                },
            };
            if crate::estimate::Sample::takes(&key) {
                sampled.push((key.clone(), key.len() + value.len()));
            }
            batch.put_bytes_with_options(key, value, &PutOptions { ttl });
        }
        Ok((batch, Footprint { written: Some(written), claimed, dropped, sampled }))
    }

    async fn write(
        &self,
        mut batch: WriteBatch,
        footprint: Footprint,
        history: &mut History,
    ) -> Result<u64> {
        let dropped = record_drops(&self.latest.snapshot(), &footprint, &mut batch)?;
        let seq = match self.engine.db.write(batch).await {
            Ok(handle) => handle.seqnum(),
            Err(error) => return Err(Box::pin(self.rejected(error)).await),
        };
        self.accepted.fetch_max(seq, SeqCst);

        let Footprint { written, claimed, dropped: ranges, sampled } = footprint;
        match written.as_ref().filter(|_| ranges.is_empty()) {
            Some(keys) => keys.iter().for_each(|key| self.row_cache.invalidate(key, seq)),
            None => self.row_cache.clear(seq),
        }
        self.engine.note_puts(sampled, seq);
        // Without a snapshot the writer has stopped, and nothing begins or commits any more.
        let Ok(snapshot) = Snapshot::take(&self.engine.db, dropped) else { return Ok(seq) };
        let oldest = self.latest.publish(snapshot);
        if !ranges.is_empty() {
            self.last_drop.send_replace(seq);
        }
        if oldest.is_some() {
            match &written {
                Some(keys) => history.writes.note(keys, seq),
                None => history.writes.forget_all(seq),
            }
            history.claims.note(&claimed, seq);
            ranges.into_iter().for_each(|range| history.note_drop(range, seq));
        }
        history.trim(oldest.unwrap_or(seq));
        self.forgotten.store(history.writes.forgotten, Relaxed);
        self.history_bytes.store(history.bytes(), Relaxed);
        Ok(seq)
    }

    /// Lets go of the records of dropped ranges that compaction has removed.
    pub(crate) async fn forget_compacted_drops(&self) -> Result<()> {
        let before = self.latest.snapshot();
        if before.dropped.is_empty() {
            return Ok(());
        }
        let stored = before.rows.dropped().await?;
        let is_kept = |record: &&Record| {
            record.up_to >= before.seq
                || stored.records().binary_search_by_key(&record.id(), Record::id).is_ok()
        };
        let _history = self.history.lock().await;
        let latest = self.latest.snapshot();
        let dropped = Arc::new(latest.dropped.records().iter().filter(is_kept).cloned().collect());
        self.latest.publish(Snapshot { rows: latest.rows.clone(), seq: latest.seq, dropped });
        Ok(())
    }
}

/// Adds to `batch` the records that the commit makes or changes, and returns all that then stand.
fn record_drops(
    before: &Snapshot,
    footprint: &Footprint,
    batch: &mut WriteBatch,
) -> Result<Arc<Dropped>> {
    let mut dropped = before.dropped.clone();
    for (range, index) in footprint.dropped.iter().cloned().zip(0..) {
        let record = Record { range, up_to: before.seq, index, is_vacant: true };
        Arc::make_mut(&mut dropped).push(record);
    }
    if !footprint.dropped.is_empty() && dropped.bytes() > MAX_DROPPED_BYTES {
        return Err(Error::invalid(format!(
            "{} dropped ranges would await compaction, and take more than {} MiB. End the \
             transactions that began before them, and compact",
            dropped.records().len(),
            MAX_DROPPED_BYTES >> 20
        )));
    }
    match &footprint.written {
        _ if dropped.is_empty() => {}
        Some(keys) => {
            for key in keys {
                if dropped.vacancy(key).is_some() {
                    Arc::make_mut(&mut dropped).occupy(key);
                }
            }
        }
        None => {
            let occupied = |record: &Record| Record { is_vacant: false, ..record.clone() };
            dropped = Arc::new(dropped.records().iter().map(occupied).collect());
        }
    }
    if Arc::ptr_eq(&dropped, &before.dropped) {
        return Ok(dropped);
    }
    let mut rows = BTreeMap::new();
    for (at, record) in dropped.records().iter().enumerate() {
        let earlier = before.dropped.records().get(at);
        if earlier.is_none_or(|earlier| earlier.is_vacant != record.is_vacant) {
            rows.extend([record.encode(earlier.is_none())]);
            rows.insert(reserved::DROPS_CHANGED.into(), Bytes::new());
        }
    }
    for (key, value) in rows {
        batch.put_bytes_with_options(key, value, &PutOptions { ttl: Ttl::NoExpiry });
    }
    Ok(dropped)
}
