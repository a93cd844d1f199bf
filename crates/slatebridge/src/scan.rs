//! Scans that seek in both directions and survive cancellation.
//!
//! SlateDB's iterator seeks only forwards, and reports an early end if a `next`
//! is dropped. So a scan keeps its own position, and opens a new iterator from
//! there whenever the old one will not do.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::fmt;
use std::ops::Bound;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use parking_lot::Mutex;
use slatedb::config::ScanOptions;
use slatedb::{DbIterator, IterationOrder};

use crate::limits::{self, MAX_KEY_BYTES};
use crate::source::{Lifetime, Source};
use crate::write_set::{Generation, Write, WriteSet};
use crate::{Error, Result};

/// The direction of a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Smallest key first.
    Ascending,
    /// Largest key first.
    Descending,
}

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

/// The keys from a start up to, but not including, an end. The default is all keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyRange {
    start: Bytes,
    end: Option<Bytes>,
}

/// The smallest key after `key`.
fn successor(key: &[u8]) -> Bytes {
    [key, &[0]].concat().into()
}

impl KeyRange {
    /// `None` leaves a side open. An inverted range is empty.
    pub fn new(start: Option<&[u8]>, end: Option<&[u8]>) -> Result<Self> {
        for bound in [start, end].into_iter().flatten() {
            limits::check_size("a bound of the range", bound.len(), MAX_KEY_BYTES)?;
        }
        Ok(Self {
            start: Bytes::copy_from_slice(start.unwrap_or_default()),
            end: end.map(Bytes::copy_from_slice),
        })
    }

    /// The keys that start with `prefix`.
    pub fn prefix(prefix: &[u8]) -> Self {
        let end = prefix
            .iter()
            .rposition(|&byte| byte < u8::MAX)
            .map(|last| [&prefix[..last], &[prefix[last] + 1]].concat().into());
        Self { start: Bytes::copy_from_slice(prefix), end }
    }

    /// The part of the range that a scan in `order` has left at `key`, which
    /// itself is still to come or not.
    fn rest(&self, key: &[u8], order: Order, included: bool) -> Self {
        let Self { start, end } = self.clone();
        let cut = if included == (order == Order::Ascending) {
            Bytes::copy_from_slice(key)
        } else {
            successor(key)
        };
        match order {
            Order::Ascending => Self { start: start.max(cut), end },
            Order::Descending => Self { start, end: end.into_iter().chain([cut]).min() },
        }
    }

    /// `None` if the range holds no key.
    fn bounds(self) -> Option<(Bound<Bytes>, Bound<Bytes>)> {
        // No key is empty, so none is smaller than one zero byte.
        let start = self.start.max(Bytes::from_static(&[0]));
        match self.end {
            Some(end) if end <= start => None,
            end => Some((Bound::Included(start), end.map_or(Bound::Unbounded, Bound::Excluded))),
        }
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
    /// `None` once it has ended.
    stored: Option<DbIterator>,
    /// A row taken from `stored` that is not due yet.
    waiting: Option<Row>,
    own: Option<(Bytes, Write)>,
    /// The count of yielded bytes at which the next gear takes over.
    shift_at: usize,
}

/// The rows of a range, in order.
pub struct Scan {
    source: Weak<Source>,
    /// Keeps the source of a scan that belongs to no transaction.
    _owned: Option<Arc<Source>>,
    writes: Arc<Mutex<WriteSet>>,
    generation: Generation,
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
        writes: Arc<Mutex<WriteSet>>,
        lifetime: Lifetime,
        range: KeyRange,
        order: Order,
    ) -> Result<Self> {
        lifetime.check()?;
        let generation = writes.lock().open_scan();
        let source = Arc::downgrade(source);
        Ok(Self {
            source,
            _owned: None,
            writes,
            generation,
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
        let mut cursor = match self.cursor.take() {
            Some(cursor) if self.yielded_bytes < cursor.shift_at => cursor,
            _ => self.open().await.map_err(|error| self.lifetime.explain(error))?,
        };
        let row = loop {
            if cursor.waiting.is_none()
                && let Some(stored) = &mut cursor.stored
            {
                match stored.next().await.map_err(|error| self.lifetime.explain(error.into()))? {
                    Some(entry) => {
                        cursor.waiting = Some(Row { key: entry.key, value: entry.value })
                    }
                    None => cursor.stored = None,
                }
            }
            let own_against_stored = match (&cursor.own, &cursor.waiting) {
                (Some((own, _)), Some(stored)) if self.order == Order::Ascending => {
                    own.cmp(&stored.key)
                }
                (Some((own, _)), Some(stored)) => stored.key.cmp(own),
                _ => Ordering::Less,
            };
            let Some((key, write)) = cursor.own.take_if(|_| own_against_stored.is_le()) else {
                break cursor.waiting.take();
            };
            cursor.waiting.take_if(|_| own_against_stored.is_eq());
            self.position = Some((key.clone(), false));
            cursor.own = self.first_own();
            if let Some(value) = write {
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

    /// Moves to the first row of the range at or after `key` in the scan's order,
    /// wherever `key` lies. From here on the scan also sees the writes that its
    /// transaction has made so far.
    pub fn seek(&mut self, key: &[u8]) -> Result<()> {
        self.check_usable()?;
        limits::check_key(key)?;
        let mut writes = self.writes.lock();
        writes.close_scan(self.generation);
        self.generation = writes.open_scan();
        self.position = Some((Bytes::copy_from_slice(key), true));
        self.yielded_bytes = 0;
        self.cursor = None;
        self.gathered.clear();
        Ok(())
    }

    fn remaining(&self) -> Option<(Bound<Bytes>, Bound<Bytes>)> {
        match &self.position {
            Some((key, included)) => self.range.rest(key, self.order, *included).bounds(),
            None => self.range.clone().bounds(),
        }
    }

    fn first_own(&self) -> Option<(Bytes, Write)> {
        self.writes.lock().first(self.remaining()?, self.order, self.generation)
    }

    async fn open(&self) -> Result<Box<Cursor>> {
        let reached = GEARS.partition_point(|gear| gear.after_bytes <= self.yielded_bytes);
        let gear = &GEARS[reached - 1];
        let options = ScanOptions::new()
            .with_read_ahead_bytes(gear.read_ahead_bytes)
            .with_max_fetch_tasks(gear.fetch_tasks)
            .with_cache_blocks(gear.cache_blocks)
            .with_order(match self.order {
                Order::Ascending => IterationOrder::Ascending,
                Order::Descending => IterationOrder::Descending,
            });
        let source = self.source.upgrade().ok_or_else(ended)?;
        let stored = match self.remaining() {
            Some(bounds) => Some(source.scan(bounds, options).await?),
            None => None,
        };
        let shift_at = GEARS.get(reached).map_or(usize::MAX, |next| next.after_bytes);
        Ok(Box::new(Cursor { stored, waiting: None, own: self.first_own(), shift_at }))
    }
}

fn ended() -> Error {
    Error::invalid("the scan's transaction has ended")
}

impl Drop for Scan {
    fn drop(&mut self) {
        self.writes.lock().close_scan(self.generation);
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan").field("order", &self.order).finish_non_exhaustive()
    }
}
