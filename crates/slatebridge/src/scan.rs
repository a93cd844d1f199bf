//! Scans that seek in both directions and survive cancellation.
//!
//! SlateDB's iterator seeks only forwards, and reports an early end if a `next`
//! is dropped. So a scan keeps its own position, and opens a new iterator from
//! there whenever the old one will not do.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use slatedb::config::ScanOptions;
use slatedb::{DbIterator, IterationOrder};
use tokio::task::coop::consume_budget;

use crate::changes::{Changes, Entry, Generation, Write};
use crate::dropped::Dropped;
use crate::lifetime::Lifetime;
use crate::source::Source;
use crate::{Error, KeyRange, Order, Result, counter, limits, reserved};

/// A key and its value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The key.
    pub key: Bytes,
    /// The value.
    pub value: Bytes,
}

impl Row {
    fn bytes(&self) -> usize {
        self.key.len() + self.value.len()
    }
}

/// How far a scan reads ahead, once it has yielded `after_bytes`.
struct Gear {
    after_bytes: usize,
    read_ahead_bytes: usize,
    fetch_tasks: usize,
    cache_blocks: bool,
}

/// A short scan fetches single blocks. A long one earns larger requests, and a
/// very long one stops caching, so that it does not evict everything else.
const GEARS: [Gear; 4] = [
    Gear { after_bytes: 0, read_ahead_bytes: 1, fetch_tasks: 1, cache_blocks: true },
    Gear { after_bytes: 8 << 10, read_ahead_bytes: 128 << 10, fetch_tasks: 1, cache_blocks: true },
    Gear { after_bytes: 128 << 10, read_ahead_bytes: 1 << 20, fetch_tasks: 2, cache_blocks: true },
    Gear { after_bytes: 64 << 20, read_ahead_bytes: 4 << 20, fetch_tasks: 2, cache_blocks: false },
];

const BATCH_BYTES: usize = 1 << 20;

/// The two streams that a scan merges, open at its position.
struct Cursor {
    /// With the drops that hide some of its rows. `None` once it has ended.
    stored: Option<(DbIterator, Arc<Dropped>)>,
    /// A row taken from `stored` that is not due yet.
    waiting: Option<Row>,
    own: Option<(Bytes, Entry)>,
    /// The count of yielded bytes at which the next gear takes over.
    shift_at: usize,
}

/// The rows of a range, in order.
pub struct Scan {
    source: Weak<Source>,
    /// Keeps the source of a scan that belongs to no transaction.
    _owned: Option<Arc<Source>>,
    changes: Arc<Mutex<Changes>>,
    generation: Generation,
    /// The ranges that the transaction had dropped by that generation.
    own_drops: Option<Arc<Dropped>>,
    lifetime: Lifetime,
    range: KeyRange,
    order: Order,
    /// The last key sought (and so included) or passed (and so not).
    position: Option<(Bytes, bool)>,
    yielded_bytes: usize,
    /// Absent during a call, so a call that is dropped or fails takes it along.
    cursor: Option<Box<Cursor>>,
    /// The rows of a batch that was not finished.
    gathered: VecDeque<Row>,
}

impl Scan {
    pub(crate) fn within(
        source: &Arc<Source>,
        changes: Arc<Mutex<Changes>>,
        lifetime: Lifetime,
        range: KeyRange,
        order: Order,
    ) -> Result<Self> {
        lifetime.check()?;
        let (generation, own_drops) = open_generation(&mut changes.lock());
        let source = Arc::downgrade(source);
        Ok(Self {
            source,
            _owned: None,
            changes,
            generation,
            own_drops,
            lifetime,
            range,
            order,
            position: None,
            yielded_bytes: 0,
            cursor: None,
            gathered: VecDeque::new(),
        })
    }

    pub(crate) fn owning(
        source: Source,
        lifetime: Lifetime,
        range: KeyRange,
        order: Order,
    ) -> Result<Self> {
        let source = Arc::new(source);
        let mut scan = Self::within(&source, Arc::default(), lifetime, range, order)?;
        scan._owned = Some(source);
        Ok(scan)
    }

    fn check_usable(&self) -> Result<()> {
        self.lifetime.check()?;
        if self.source.strong_count() == 0 { Err(ended()) } else { Ok(()) }
    }

    /// The next row, or `None` at the end and from then on until a seek. After a
    /// call that failed or was dropped, the scan goes on from its last row.
    pub async fn next(&mut self) -> Result<Option<Row>> {
        self.check_usable()?;
        match self.gathered.pop_front() {
            Some(row) => Ok(Some(row)),
            None => self.advance().await,
        }
    }

    /// The next rows: `max_rows` of them, or fewer at the end or once they hold a
    /// mebibyte. None means the end. Dropping this future loses no row either.
    pub async fn next_batch(&mut self, max_rows: usize) -> Result<Vec<Row>> {
        self.check_usable()?;
        if max_rows == 0 {
            return Err(Error::invalid("a batch must have room for at least one row"));
        }
        let mut bytes: usize = self.gathered.iter().map(Row::bytes).sum();
        while self.gathered.len() < max_rows && bytes < BATCH_BYTES {
            let Some(row) = self.advance().await? else { break };
            bytes += row.bytes();
            self.gathered.push_back(row);
        }
        let later = self.gathered.split_off(max_rows.min(self.gathered.len()));
        Ok(std::mem::replace(&mut self.gathered, later).into())
    }

    /// Whether the scan is known to have no row left, without asking the store.
    pub fn has_ended(&self) -> bool {
        let ended = |at: &Cursor| at.stored.is_none() && at.waiting.is_none() && at.own.is_none();
        self.gathered.is_empty() && self.cursor.as_deref().is_some_and(ended)
    }

    async fn advance(&mut self) -> Result<Option<Row>> {
        let mut tried = None;
        loop {
            let error = match self.merge().await {
                Err(error) => error,
                row => return row,
            };
            let recovered = self.source()?.recover(error, &mut tried).await;
            recovered.map_err(|error| self.lifetime.explain(error))?;
        }
    }

    /// The next row of the stored ones and the transaction's own.
    async fn merge(&mut self) -> Result<Option<Row>> {
        let mut cursor = match self.cursor.take() {
            Some(cursor) if self.yielded_bytes < cursor.shift_at => cursor,
            _ => Box::pin(self.open()).await?,
        };
        let row = loop {
            if cursor.waiting.is_none() {
                cursor.waiting = self.next_stored(&mut cursor.stored).await?;
            }
            let own_against_stored = match (&cursor.own, &cursor.waiting) {
                (Some((own, _)), Some(stored)) if self.order == Order::Ascending => {
                    own.cmp(&stored.key)
                }
                (Some((own, _)), Some(stored)) => stored.key.cmp(own),
                _ => Ordering::Less,
            };
            let Some((key, own)) = cursor.own.take_if(|_| own_against_stored.is_le()) else {
                break cursor.waiting.take();
            };
            consume_budget().await;
            let beneath = cursor.waiting.take_if(|_| own_against_stored.is_eq());
            let value = match own.write {
                Write::Put(value, _) => Some(value),
                Write::Delete => None,
                Write::Add(delta) => {
                    Some(counter::add(beneath.as_ref().map(|row| &row.value[..]), delta)?)
                }
            };
            self.position = Some((key.clone(), false));
            cursor.own = self.first_own();
            if let Some(value) = value {
                break Some(Row { key, value });
            }
        };
        if let Some(row) = &row {
            self.position = Some((row.key.clone(), false));
            self.yielded_bytes = self.yielded_bytes.saturating_add(row.bytes());
        }
        self.cursor = Some(cursor);
        Ok(row)
    }

    /// The next stored row that is neither dropped nor expired.
    async fn next_stored(
        &mut self,
        stored: &mut Option<(DbIterator, Arc<Dropped>)>,
    ) -> Result<Option<Row>> {
        while let Some((rows, dropped)) = stored {
            let Some(row) = rows.next().await? else { break };
            let own = self.own_drops.as_ref().and_then(|drops| drops.vacancy(&row.key));
            if let Some(vacancy) = own.or_else(|| dropped.vacancy(&row.key)) {
                let rest = self.range.beyond(vacancy, self.order);
                *stored = Box::pin(self.open_stored(rest.as_ref())).await?;
            } else if !dropped.hides(&row.key, row.seq)
                && !self.lifetime.has_expired(row.expire_ts)
                && !reserved::is_reserved(&row.key)
            {
                return Ok(Some(Row { key: row.key, value: row.value }));
            }
        }
        *stored = None;
        Ok(None)
    }

    /// Moves to the first row of the range at or after `key` in the scan's order,
    /// wherever `key` lies. From here on the scan also sees the writes that its
    /// transaction has made so far.
    pub fn seek(&mut self, key: &[u8]) -> Result<()> {
        self.check_usable()?;
        limits::check_key(key)?;
        let mut changes = self.changes.lock();
        changes.writes.close_scan(self.generation);
        (self.generation, self.own_drops) = open_generation(&mut changes);
        self.position = Some((Bytes::copy_from_slice(key), true));
        self.yielded_bytes = 0;
        self.cursor = None;
        self.gathered.clear();
        Ok(())
    }

    fn source(&self) -> Result<Arc<Source>> {
        self.source.upgrade().ok_or_else(ended)
    }

    fn remaining(&self) -> KeyRange {
        match &self.position {
            Some((key, included)) => self.range.rest(key, self.order, *included),
            None => self.range.clone(),
        }
    }

    fn first_own(&self) -> Option<(Bytes, Entry)> {
        self.changes.lock().writes.first(self.remaining().bounds()?, self.order, self.generation)
    }

    /// How many gears the scan has reached.
    fn gears(&self) -> usize {
        GEARS.partition_point(|gear| gear.after_bytes <= self.yielded_bytes)
    }

    async fn open(&mut self) -> Result<Box<Cursor>> {
        let range = self.remaining();
        if !range.is_empty() {
            self.changes.lock().reads.note_range(&range);
        }
        let stored = self.open_stored(Some(&range)).await?;
        let shift_at = GEARS.get(self.gears()).map_or(usize::MAX, |next| next.after_bytes);
        Ok(Box::new(Cursor { stored, waiting: None, own: self.first_own(), shift_at }))
    }

    async fn open_stored(
        &mut self,
        range: Option<&KeyRange>,
    ) -> Result<Option<(DbIterator, Arc<Dropped>)>> {
        let Some(bounds) = range.cloned().and_then(KeyRange::bounds) else { return Ok(None) };
        let gear = &GEARS[self.gears() - 1];
        let options = ScanOptions::new()
            .with_read_ahead_bytes(gear.read_ahead_bytes)
            .with_max_fetch_tasks(gear.fetch_tasks)
            .with_cache_blocks(gear.cache_blocks)
            .with_order(match self.order {
                Order::Ascending => IterationOrder::Ascending,
                Order::Descending => IterationOrder::Descending,
            });
        self.source()?.scan(bounds, options).await.map(Some)
    }
}

fn open_generation(changes: &mut Changes) -> (Generation, Option<Arc<Dropped>>) {
    (changes.writes.open_scan(), changes.drops.clone())
}

fn ended() -> Error {
    Error::invalid("the scan's transaction has ended")
}

impl Drop for Scan {
    fn drop(&mut self) {
        self.changes.lock().writes.close_scan(self.generation);
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("order", &self.order).finish_non_exhaustive()
    }
}
