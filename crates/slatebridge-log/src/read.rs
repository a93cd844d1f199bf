//! Reading on from the head, in windows of parallel GETs, and serving what follows a mark.

use std::ops::Range;
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use futures::{StreamExt, TryStreamExt, stream};
use slatebridge::{Error, Result};
use tokio::time::Instant;

use crate::cell::{LARGEST_STUB, Link};
use crate::handle::Process;
use crate::ring::Slot;
use crate::tail::chain;
use crate::{Bug, Entry, Log, Mark};

/// The most GETs in flight for one call.
pub(crate) const WIDEST_WINDOW: u64 = 64;
/// A first read covers its mark, a usual tail, and enough beyond to show a hole.
const FIRST_WINDOW: u64 = 21;
/// A first read believes an end only with this many free cells after it.
const LOOKAHEAD: u64 = 3;
/// A read hands over what it has from this many entries on.
const BATCH: u64 = 128;

/// What follows a mark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Read {
    /// These entries, and then the log's end.
    End(Vec<Entry>),
    /// These entries, at least one. Apply them and read on.
    More(Vec<Entry>),
    /// The next entry has left the ring. A fold that is opened from now on holds
    /// it, so load that and read on from its mark.
    Gone,
}

/// Orders calls and requests without a clock. A request that found the log's end
/// answers every call that was made before it was sent.
#[derive(Default)]
pub(crate) struct Freshness {
    sent: u64,
    /// The number of the last request that found the end.
    found_end: u64,
    /// How many entries have been read since.
    run: u64,
    /// Whether a listing has found the log on its first lap, where it shows every entry beyond a hole.
    listed: bool,
    /// How long a GET has lately taken.
    pub(crate) round_trip: Duration,
}

impl Freshness {
    pub(crate) fn has_seen_end(&self) -> bool {
        self.found_end > 0
    }

    /// The moment of a call, among the requests.
    pub(crate) fn now(&self) -> u64 {
        self.sent
    }

    /// Numbers a request that is about to be sent.
    pub(crate) fn send(&mut self) -> u64 {
        self.sent += 1;
        self.sent
    }

    pub(crate) fn found_end(&mut self, request: u64) {
        self.found_end = self.found_end.max(request);
        self.run = 0;
    }

    /// One GET while there is no news, two after the first, and then fast growth.
    fn window(&self) -> u64 {
        match self.run {
            0 if !self.has_seen_end() => FIRST_WINDOW,
            0 => 1,
            1 => 2,
            run => run * 3,
        }
    }
}

impl Log {
    /// The entries after `after`. Once it gives [`Read::End`], the caller has every
    /// entry that was acknowledged before that call. With no news it is one GET, and
    /// the next append then needs none. The first read also checks that the log holds
    /// `after`, and looks for entries beyond a missing one. Concurrent calls share requests.
    pub fn read(&self, after: Mark) -> BoxFuture<'_, Result<Read>> {
        let asked = {
            let state = &mut *self.process.state.lock();
            state.callers.note_read(state.freshness.round_trip);
            state.freshness.now()
        };
        self.read_since(asked, after)
    }

    pub(crate) fn read_since(&self, asked: u64, after: Mark) -> BoxFuture<'_, Result<Read>> {
        let process = &self.process;
        Box::pin(process.guarded(async move {
            process.start_at(after)?;
            loop {
                if let Some(read) = process.serve(after, asked).await? {
                    return Ok(read);
                }
                if process.read_window(asked, 1..WIDEST_WINDOW).await? {
                    process.start_tasks();
                }
            }
        }))
    }

    /// The entries after `after` that this process has in memory, without a request.
    /// After [`Appended::Lost`](crate::Appended::Lost) or a wait for a turn it may be
    /// too few, even none: if their last is not [`Log::head`], call [`Log::read`].
    pub fn known(&self, after: Mark) -> Vec<Entry> {
        // If they do not continue `after`, the read that follows says so.
        chain(after, self.process.state.lock().tail.after(after.position)).unwrap_or_default()
    }

    /// Waits until this process knows of an entry with a payload after `after`. It
    /// sends nothing: race it with a wait for a turn, to report a conflict early.
    pub async fn news(&self, after: Mark) {
        self.process.until(|state| (state.tail.last_payload > after.position).then_some(())).await;
    }

    /// The entries at `positions`, none of them beyond [`Log::head`], from memory or
    /// with parallel GETs. `None` for each that has left the ring, and so is folded.
    pub fn entries(&self, positions: Range<u64>) -> BoxFuture<'_, Result<Vec<Option<Entry>>>> {
        Box::pin(self.process.guarded(async move {
            self.process.check_written(&positions)?;
            let links = self.process.links(positions).await?;
            Ok(links.into_iter().map(|link| link.map(|link| link.entry)).collect())
        }))
    }

    /// A time at or after the writing of the entry at `position`, which is not beyond
    /// [`Log::head`], in milliseconds since 1970 by the store's own clock. It is later than
    /// the entry only if the entry has left the ring. It costs one HEAD.
    pub fn written(&self, position: u64) -> BoxFuture<'_, Result<u64>> {
        Box::pin(self.process.guarded(async move {
            self.process.check_written(&(position..position.saturating_add(1)))?;
            self.process.ring.last_modified(position).await
        }))
    }
}

impl Process {
    /// A free cell is damage only at a position that is known to have been written.
    fn check_written(&self, positions: &Range<u64>) -> Result<()> {
        let reached = self.state.lock().tail.reached;
        if !positions.is_empty() && (positions.start == 0 || positions.end - 1 > reached) {
            return Err(Error::invalid(format!("the log has no entries {positions:?}")));
        }
        Ok(())
    }

    /// Makes reading go on from `after`, if that is beyond what has been read.
    fn start_at(&self, after: Mark) -> Result<()> {
        let tail = &mut self.state.lock().tail;
        if self.ring.log.set(after.log).is_ok() {
            tail.head.mark = Mark::origin(after.log);
        }
        if tail.head.mark.log != after.log {
            return Err(self.ring.damaged(after.position + 1, "now belongs to another store"));
        }
        if after.position > tail.passed {
            // The mark's own entry is read too: it must be there, and it holds the line.
            tail.skip_to(after.position - 1);
        }
        Ok(())
    }

    /// The answer to a read, unless more of the log must be read first.
    async fn serve(&self, after: Mark, asked: u64) -> Result<Option<Read>> {
        let forked = |position| self.ring.forked(position);
        let passed = {
            let state = self.state.lock();
            let tail = &state.tail;
            if tail.link(after.position).is_some_and(|link| link.entry.mark != after) {
                return Err(forked(after.position));
            }
            if tail.passed < after.position {
                return Ok(None);
            }
            let entries = chain(after, tail.after(after.position)).map_err(forked)?;
            let last = after.position + entries.len() as u64;
            if last == tail.passed {
                let is_fresh = state.freshness.found_end > asked && tail.is_current();
                let is_batch = entries.len() as u64 >= BATCH;
                let read = if is_fresh { Read::End(entries) } else { Read::More(entries) };
                return Ok((is_fresh || is_batch).then_some(read));
            }
            if !entries.is_empty() {
                return Ok(Some(Read::More(entries)));
            }
            tail.passed
        };
        // Memory has let the next entry go, or never had it. One GET shows whether more are worth it.
        let next = after.position + 1;
        let mut links = self.links(next..next + 1).await?;
        if matches!(links[..], [None]) {
            let blind = self.has_bug(Bug::GoneMeansEnd);
            return Ok(Some(if blind { Read::End(Vec::new()) } else { Read::Gone }));
        }
        links.extend(self.links(next + 1..passed.min(next + WIDEST_WINDOW) + 1).await?);
        let entries = chain(after, links.iter().map_while(Option::as_ref)).map_err(forked)?;
        Ok(Some(Read::More(entries)))
    }

    /// The entries at positions that have been written. `None` for those that are gone.
    pub(crate) async fn links(&self, positions: Range<u64>) -> Result<Vec<Option<Link>>> {
        let link = |position| async move {
            if let Some(link) = self.state.lock().tail.link(position) {
                return Ok(Some(link.clone()));
            }
            match self.ring.get(position).await? {
                Slot::Taken(header, payload) => {
                    Ok(Some(Link { previous: header.previous, entry: header.entry(payload) }))
                }
                Slot::Gone { .. } => Ok(None),
                Slot::Free(_) => Err(self.ring.lost(position)),
            }
        };
        stream::iter(positions).map(link).buffered(WIDEST_WINDOW as usize).try_collect().await
    }

    /// Reads to the log's end as of this call, in windows of the given sizes.
    pub(crate) async fn catch_up(&self, windows: Range<u64>) -> Result<()> {
        let asked = self.state.lock().freshness.now();
        while !self.is_fresh(asked) {
            self.read_window(asked, windows.clone()).await?;
        }
        Ok(())
    }

    fn is_fresh(&self, asked: u64) -> bool {
        let state = self.state.lock();
        state.freshness.found_end > asked && state.tail.is_current()
    }

    /// Reads the next few cells, unless another caller has meanwhile found the end.
    /// True for the one call that first finds it.
    async fn read_window(&self, asked: u64, sizes: Range<u64>) -> Result<bool> {
        let _reading = self.reading.lock().await;
        if self.is_fresh(asked) {
            return Ok(false);
        }
        let (request, positions, reached, is_first, listed) = {
            let state = &mut *self.state.lock();
            let (tail, freshness) = (&state.tail, &mut state.freshness);
            let known = tail.reached - tail.passed + 1;
            let size = if freshness.listed && !freshness.has_seen_end() {
                known
            } else {
                freshness.window().max(known)
            };
            let size = size.clamp(sizes.start, sizes.end).min(self.ring.size);
            let positions = tail.passed + 1..tail.passed + 1 + size;
            (freshness.send(), positions, tail.reached, !freshness.has_seen_end(), freshness.listed)
        };
        let began = Instant::now();
        let listing = async {
            let wanted = is_first && !listed && positions.start <= self.ring.size;
            if wanted { self.last_listed(positions.start).await } else { None }
        };
        let slots = join_all(positions.clone().map(|position| self.ring.get(position)));
        let (slots, last_listed) = futures::join!(slots, listing);

        let mut end = None;
        for (position, slot) in positions.clone().zip(slots) {
            let reach = |reached: u64| {
                let tail = &mut self.state.lock().tail;
                tail.reached = tail.reached.max(reached);
            };
            match slot? {
                Slot::Free(_) if position <= reached => return Err(self.ring.lost(position)),
                Slot::Free(_) => end = end.or(Some(position)),
                // The free cell may have been read first. The next window tells.
                Slot::Taken(..) if end.is_some() => reach(position),
                Slot::Gone { reached } if end.is_some() => reach(reached),
                Slot::Taken(header, payload) => self.absorb(header, payload)?,
                Slot::Gone { reached } => {
                    let lapped = reached.saturating_sub(self.ring.size);
                    self.state.lock().tail.skip_to(position.max(lapped));
                    reach(reached);
                }
            }
        }

        let state = &mut *self.state.lock();
        let (tail, freshness) = (&mut state.tail, &mut state.freshness);
        tail.reached = tail.reached.max(last_listed.unwrap_or(0));
        freshness.listed |= last_listed.is_some_and(|last| last < self.ring.size);
        freshness.run += end.unwrap_or(positions.end) - positions.start;
        if positions.end - positions.start <= 2 {
            freshness.round_trip = (freshness.round_trip * 3 + began.elapsed()) / 4;
        } else if freshness.round_trip.is_zero() {
            freshness.round_trip = began.elapsed() / 2;
        }
        let Some(end) = end.filter(|_| tail.is_current()) else { return Ok(false) };
        let looked_ahead = freshness.listed && end <= self.ring.size
            || end + LOOKAHEAD < positions.end
            || end == positions.start;
        if is_first && !looked_ahead {
            (freshness.run, freshness.listed) = (1 + LOOKAHEAD / 2, false);
            return Ok(false);
        }
        freshness.found_end(request);
        Ok(is_first)
    }

    /// The last entry of the first lap from `position` on, or 0. `None` if the store will
    /// not list from an offset: the cells that are read ahead must then do.
    async fn last_listed(&self, position: u64) -> Option<u64> {
        let cells = self.ring.list_from(position);
        let last = cells.try_fold(0, |last, (number, meta)| {
            let is_entry = meta.size > LARGEST_STUB && number <= self.ring.size;
            std::future::ready(Ok(if is_entry { last.max(number) } else { last }))
        });
        last.await.inspect_err(|error| log::debug!("cannot list the log: {error}")).ok()
    }
}
