//! The committed rows of a scan, from cached pages where there are any, and else from SlateDB.

use std::ops::Range;
use std::sync::Arc;

use slatedb::config::ScanOptions;
use slatedb::{DbIterator, IterationOrder};
use tokio::task::coop::consume_budget;

use crate::cache::{Front, Page, PageBuilder, PageCache};
use crate::dropped::Dropped;
use crate::lifetime::Lifetime;
use crate::source::Source;
use crate::{KeyRange, Order, Result, Row, reserved};

/// How far a scan reads ahead, once it has taken `after_bytes` from SlateDB.
struct Gear {
    after_bytes: usize,
    read_ahead_bytes: usize,
    fetch_tasks: usize,
    caches: bool,
}

/// A short scan fetches single blocks. A long one earns larger requests, and a
/// very long one stops caching, so that it does not evict everything else.
const GEARS: [Gear; 4] = [
    Gear { after_bytes: 0, read_ahead_bytes: 1, fetch_tasks: 1, caches: true },
    Gear { after_bytes: 8 << 10, read_ahead_bytes: 128 << 10, fetch_tasks: 1, caches: true },
    Gear { after_bytes: 128 << 10, read_ahead_bytes: 1 << 20, fetch_tasks: 2, caches: true },
    Gear { after_bytes: 64 << 20, read_ahead_bytes: 4 << 20, fetch_tasks: 2, caches: false },
];
/// In a higher gear, a scan reads on past cached pages: each gap between them may cost a request.
const LAST_GEAR_TO_FILL_GAPS: usize = 1;
/// What reaching the end of a gap counts for.
const GAP_BYTES: usize = 4 << 10;

/// Makes pages of what an iterator yields, and keeps the last one when it is dropped.
struct Filler {
    cache: Arc<PageCache>,
    seq: u64,
    order: Order,
    /// What is left of the iterator's range after the last page.
    rest: KeyRange,
    builder: PageBuilder,
}

impl Filler {
    /// False if it can take no more.
    fn push(&mut self, key: &[u8], value: &[u8], expires: Option<i64>) -> bool {
        if self.builder.is_full() {
            self.cut();
        }
        self.builder.push(key, value, expires)
    }

    /// Ends a page at the last row.
    fn cut(&mut self) {
        let Some(last) = self.builder.last_key() else { return };
        let (rest, order) = (self.rest.rest(last, self.order, false), self.order);
        let passed = self.rest.rest(last, order.reversed(), true);
        self.cache.insert(self.builder.finish(passed, order), self.seq);
        self.rest = rest;
    }

    /// The iterator has ended.
    fn finish(mut self) {
        self.cache.insert(self.builder.finish(self.rest.clone(), self.order), self.seq);
    }
}

impl Drop for Filler {
    fn drop(&mut self) {
        self.cut();
    }
}

/// An iterator of SlateDB's.
struct Reading {
    rows: DbIterator,
    range: KeyRange,
    /// They hide some of those rows.
    dropped: Arc<Dropped>,
    filler: Option<Filler>,
    /// The count of bytes at which the next gear takes over.
    shift_at: usize,
}

enum Part {
    Cached(Arc<Page>, Range<usize>),
    Reading(Box<Reading>),
}

/// It is of no use after a call that was dropped or has failed.
pub(super) struct Stored {
    order: Order,
    /// What was left when the present part began, or `None` at the end.
    left: Option<KeyRange>,
    part: Option<Part>,
}

impl Stored {
    pub(super) fn new(range: KeyRange, order: Order) -> Self {
        Self { order, left: (!range.is_empty()).then_some(range), part: None }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.left.is_none()
    }

    /// Goes on from the far side of `range`.
    pub(super) fn leap(&mut self, range: &KeyRange) {
        self.left = self.left.take().and_then(|left| left.beyond(range, self.order));
        self.part = None;
    }

    /// The next row, if the page at hand has it.
    pub(super) fn next_cached(&mut self, lifetime: &Lifetime) -> Option<Row> {
        let Some(Part::Cached(page, positions)) = &mut self.part else { return None };
        loop {
            let (row, expires) = page.row(match self.order {
                Order::Ascending => positions.next()?,
                Order::Descending => positions.next_back()?,
            });
            if !lifetime.has_expired(expires) {
                return Some(row);
            }
        }
    }

    /// The next row that is neither dropped nor expired. `taken` counts the bytes from SlateDB.
    pub(super) async fn next(
        &mut self,
        source: impl Fn() -> Result<Arc<Source>>,
        lifetime: &Lifetime,
        taken: &mut usize,
    ) -> Result<Option<Row>> {
        loop {
            if let Some(row) = self.next_cached(lifetime) {
                return Ok(Some(row));
            }
            let Some(left) = &self.left else { return Ok(None) };
            let reading = match &mut self.part {
                Some(Part::Reading(reading)) => reading,
                Some(Part::Cached(page, _)) => {
                    let page = page.clone();
                    self.leap(&page.range);
                    consume_budget().await;
                    continue;
                }
                None => {
                    self.part = Some(begin(&*source()?, left, self.order, *taken).await?);
                    continue;
                }
            };
            let Some(row) = reading.rows.next().await? else {
                reading.filler.take().into_iter().for_each(Filler::finish);
                let range = reading.range.clone();
                *taken = taken.saturating_add(GAP_BYTES);
                self.leap(&range);
                continue;
            };
            if let Some(vacancy) = reading.dropped.vacancy(&row.key).cloned() {
                self.leap(&vacancy);
                continue;
            }
            let is_shown = !reading.dropped.hides(&row.key, row.seq)
                && !lifetime.has_expired(row.expire_ts)
                && !reserved::is_reserved(&row.key);
            if is_shown {
                reading.filler.take_if(|filler| !filler.push(&row.key, &row.value, row.expire_ts));
            }
            *taken = taken.saturating_add(row.key.len() + row.value.len());
            if *taken >= reading.shift_at {
                *self = Self::new(left.rest(&row.key, self.order, false), self.order);
            }
            if is_shown {
                return Ok(Some(Row { key: row.key, value: row.value }));
            }
        }
    }
}

/// The first part of `range`, which is not empty.
async fn begin(source: &Source, range: &KeyRange, order: Order, taken: usize) -> Result<Part> {
    let gear = GEARS.partition_point(|gear| gear.after_bytes <= taken) - 1;
    let (mut part, mut filler) = (range.clone(), None);
    if let Source::Snapshot(snapshot, committer) = source {
        match committer.page_cache.front(range, order, snapshot.seq) {
            Front::Page(page) => {
                let positions = page.positions(range);
                return Ok(Part::Cached(page, positions));
            }
            Front::Gap(gap) if gear <= LAST_GEAR_TO_FILL_GAPS => part = gap,
            Front::Gap(_) => {}
        }
        filler = GEARS[gear].caches.then(|| Filler {
            cache: committer.page_cache.clone(),
            seq: snapshot.seq,
            order,
            rest: part.clone(),
            builder: PageBuilder::default(),
        });
    }
    let options = ScanOptions::new()
        .with_read_ahead_bytes(GEARS[gear].read_ahead_bytes)
        .with_max_fetch_tasks(GEARS[gear].fetch_tasks)
        .with_cache_blocks(GEARS[gear].caches)
        .with_order(match order {
            Order::Ascending => IterationOrder::Ascending,
            Order::Descending => IterationOrder::Descending,
        });
    let (rows, dropped) = Box::pin(source.scan(&part, options)).await?;
    let shift_at = GEARS.get(gear + 1).map_or(usize::MAX, |next| next.after_bytes);
    Ok(Part::Reading(Box::new(Reading { rows, range: part, dropped, filler, shift_at })))
}
