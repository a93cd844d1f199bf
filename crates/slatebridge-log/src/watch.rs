//! Notices, beside the commits, that the store has been deleted, restored or replaced.
//!
//! After a restore the next cell looks free, and a PUT into it succeeds. So each round
//! checks that the entries which this process wrote since the last are still there,
//! with the head of then and of now.

use std::collections::BTreeMap;
use std::future::ready;
use std::io::Read;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use slatebridge::Result;
use tokio::time::{Instant, sleep};

use crate::Mark;
use crate::cell;
use crate::handle::{Process, State};
use crate::ring::{Slot, Vacancy};

/// From the start of one round to the next, which so do not wait for a request that hangs.
const INTERVAL: Duration = Duration::from_secs(1);
const OVERLAPPING_ROUNDS: usize = 4;
/// Unless a round has passed that began this recently, an append does one first.
const OVERDUE: Duration = Duration::from_secs(2);
/// More entries than this are checked by one listing.
const FEW: usize = 8;
/// An outage keeps rounds from ending, but also entries from landing.
const MOST: usize = 4096;

/// The entries that the next round checks.
#[derive(Default)]
pub(crate) struct Unverified {
    marks: BTreeMap<u64, Mark>,
    /// When the latest round that has passed began.
    last_round: Option<Reading>,
}

/// Of both clocks: the steady one stands still while the machine is suspended.
#[derive(Clone, Copy)]
struct Reading {
    steady: Instant,
    wall: u64,
}

impl Unverified {
    pub(crate) fn add(&mut self, mark: Mark) {
        if mark.position > 0 {
            self.marks.insert(mark.position, mark);
        }
        if self.marks.len() > MOST {
            self.marks.pop_first();
        }
    }
}

impl Process {
    fn now(&self) -> Reading {
        Reading { steady: Instant::now(), wall: (self.options.clock)() }
    }

    pub(crate) async fn watch(&self) {
        let now = self.now();
        self.update(|state| {
            state.unverified.add(state.tail.head.mark);
            state.unverified.last_round = Some(now);
        });
        let ticks = stream::repeat(()).then(|()| sleep(INTERVAL));
        let round = |()| async {
            if let Err(error) = self.guarded(self.verify()).await {
                log::debug!("checking the commit log: {error}");
            }
        };
        let ticks = ticks.take_while(|()| ready(self.check().is_ok()));
        ticks.for_each_concurrent(OVERLAPPING_ROUNDS, round).await;
    }

    /// Returns at once if the watch is keeping up.
    pub(crate) async fn verify_if_overdue(&self) -> Result<()> {
        let asked = self.now();
        let is_recent = |state: &mut State| {
            let is_recent = |began: Reading| {
                let by_the_wall = Duration::from_millis(asked.wall.abs_diff(began.wall));
                began.steady > asked.steady
                    || (asked.steady - began.steady).max(by_the_wall) <= OVERDUE
            };
            state.unverified.last_round.is_none_or(is_recent).then_some(())
        };
        tokio::select! {
            biased;
            () = self.until(is_recent) => Ok(()),
            result = self.verify() => result,
        }
    }

    pub(crate) async fn verify(&self) -> Result<()> {
        let began = self.now();
        let (head, mut marks, is_idle) = {
            let state = &mut *self.state.lock();
            let head = state.tail.head.mark;
            state.unverified.add(head);
            let marks = state.unverified.marks.clone();
            let is_idle = marks.len() <= 1 && state.tail.is_current();
            (head, marks, is_idle)
        };
        if marks.len() > FEW {
            marks = self.in_doubt(marks).await?;
        }
        let checks = stream::iter(marks.into_values()).map(|mark| self.verify_entry(mark));
        let lookahead = async { if is_idle { self.look_past(head).await } else { Ok(()) } };
        futures::try_join!(checks.buffer_unordered(FEW).try_collect::<()>(), lookahead)?;
        self.update(|State { unverified, .. }| {
            unverified.marks = unverified.marks.split_off(&head.position);
            let later = unverified.last_round.filter(|last| last.steady > began.steady);
            unverified.last_round = later.or(Some(began));
        });
        Ok(())
    }

    async fn verify_entry(&self, mark: Mark) -> Result<()> {
        match self.ring.get_unless(mark.position, self.ring.e_tag(mark.position)).await? {
            Some(Slot::Free(_)) => Err(self.ring.lost(mark.position)),
            Some(Slot::Taken(header, _)) if header.mark != mark => {
                Err(self.ring.forked(mark.position))
            }
            _ => Ok(()),
        }
    }

    /// If the cell after the next is taken, so was the next. Should that be lost before
    /// this process reads it, it is then known for a hole, and not written into.
    async fn look_past(&self, head: Mark) -> Result<()> {
        let position = head.position + 2;
        let free = self.ring.vacancy(position).and_then(Vacancy::e_tag);
        let reached = match self.ring.get_unless(position, free).await? {
            Some(Slot::Taken(..)) => position,
            Some(Slot::Gone { reached }) => reached,
            Some(Slot::Free(_)) | None => return Ok(()),
        };
        let tail = &mut self.state.lock().tail;
        tail.reached = tail.reached.max(reached);
        Ok(())
    }

    /// Those of `marks` that one look at all of them does not show to be in place.
    async fn in_doubt(&self, mut marks: BTreeMap<u64, Mark>) -> Result<BTreeMap<u64, Mark>> {
        if let Some(folder) = self.ring.store.folder() {
            // A folder's listing would look at every cell, and tell nothing of their content.
            let file = |mark: Mark| (folder.join(self.ring.path(mark.position).as_ref()), mark);
            let files: Vec<_> = marks.into_values().map(file).collect();
            let differs = |(file, mark): &(_, Mark)| {
                let mut start = [0; cell::MARK_END];
                let read =
                    std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut start));
                read.is_err() || !cell::starts_with(&start, *mark)
            };
            let others =
                move || files.into_iter().filter(differs).map(|(_, m)| (m.position, m)).collect();
            return Ok(tokio::task::spawn_blocking(others).await?);
        }
        let (Some(&first), Some(&last)) = (marks.keys().next(), marks.keys().next_back()) else {
            return Ok(marks);
        };
        let lap = (first - 1) / self.ring.size * self.ring.size;
        let mut cells = self.ring.list_from(first);
        while let Ok(Some((number, meta))) = cells.try_next().await {
            let position = lap.saturating_add(number);
            let unquoted = |e_tag: Option<String>| e_tag.map(|e_tag| e_tag.replace('"', ""));
            if meta.e_tag.is_some() && unquoted(meta.e_tag) == unquoted(self.ring.e_tag(position)) {
                marks.remove(&position);
            }
            if position >= last {
                break;
            }
        }
        Ok(marks)
    }
}
