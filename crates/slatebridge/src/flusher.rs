//! Group commit: one flush in flight, which as many commits as possible share.
//!
//! Each flush makes a WAL object of its own, so a flush per commit would queue
//! the writers behind one another. But flushing again the moment that a flush
//! ends is not best either. The writers that it has just answered are about to
//! commit again, and would miss the next flush by a hair: they split into groups
//! that take turns, and each commit waits for two or three PUTs. So the flusher
//! waits for them briefly, for as long as that proves worth it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use crate::engine::Engine;

/// The wait is half of what the last flush took, and never more than this.
const LONGEST_WAIT: Duration = Duration::from_millis(10);
/// After waits in vain, ever more flushes go without one, up to this many.
const MAX_SKIPPED: u32 = 31;

/// What the commits ask of the flusher.
#[derive(Clone, Copy, Default)]
pub(crate) struct Demand {
    /// The sequence number to reach.
    pub(crate) seq: u64,
    /// How many times a flush has been asked for.
    pub(crate) count: u64,
}

/// The writers that the last flush answered.
struct Answered {
    writers: u64,
    /// The count of requests at that moment.
    count: u64,
    expected_by: Instant,
}

/// Waits for the writers that a flush has answered, while they keep coming straight back.
#[derive(Default)]
struct Gathering {
    next_skip: u32,
    flushes_to_skip: u32,
}

impl Gathering {
    fn is_worth_waiting(&mut self) -> bool {
        let skipping = self.flushes_to_skip > 0;
        self.flushes_to_skip -= u32::from(skipping);
        !skipping
    }

    fn note(&mut self, returned: u64, of: u64) {
        if returned * 4 >= of * 3 {
            self.next_skip = 0;
        } else {
            self.flushes_to_skip = self.next_skip;
            self.next_skip = (self.next_skip * 2 + 1).min(MAX_SKIPPED);
        }
    }

    /// A lone writer never waits here: its own commit is the one that is expected.
    async fn gather(&mut self, demand: &mut watch::Receiver<Demand>, last: Answered) {
        let all_are_back = |demand: &Demand| demand.count >= last.count + last.writers;
        if all_are_back(&demand.borrow())
            || Instant::now() >= last.expected_by
            || !self.is_worth_waiting()
        {
            return;
        }
        drop(timeout_at(last.expected_by, demand.wait_for(all_are_back)).await);
        self.note(demand.borrow().count - last.count, last.writers);
    }
}

/// Flushes when asked to, and also every `interval` if there is one.
pub(crate) async fn run(
    engine: Arc<Engine>,
    demand: watch::Receiver<Demand>,
    interval: Option<Duration>,
) {
    tokio::select! {
        () = flush_on_demand(&engine, demand) => {}
        () = flush_every(&engine, interval.unwrap_or_default()), if interval.is_some() => {}
    }
    // The writer has failed, or the committer is gone and with it every handle:
    // a database that was dropped without `close` stops polling here.
    engine.stop().await;
}

/// SlateDB's own timer also fires just after the open, which a first commit may
/// or may not catch.
async fn flush_every(engine: &Engine, interval: Duration) {
    sleep(interval).await;
    while let (Ok(()), ()) = tokio::join!(engine.db.flush(), sleep(interval)) {}
}

async fn flush_on_demand(engine: &Engine, mut demand: watch::Receiver<Demand>) {
    let (mut gathering, mut answered, mut served) = (Gathering::default(), None, 0);
    while demand.changed().await.is_ok() {
        if let Some(last) = answered.take() {
            gathering.gather(&mut demand, last).await;
        }
        let wanted = *demand.borrow_and_update();
        let writers = wanted.count - std::mem::replace(&mut served, wanted.count);
        if engine.durable_seq() >= wanted.seq {
            continue;
        }
        let began = Instant::now();
        // A flush fails only when the writer has stopped, which each commit sees for itself.
        if engine.db.flush().await.is_err() {
            break;
        }
        let expected_by = Instant::now() + (began.elapsed() / 2).min(LONGEST_WAIT);
        answered = Some(Answered { writers, count: demand.borrow().count, expected_by });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits_in(flushes: usize, gathering: &mut Gathering, returned: u64) -> usize {
        let mut wait = || gathering.is_worth_waiting().then(|| gathering.note(returned, 32));
        (0..flushes).filter_map(|_| wait()).count()
    }

    #[test]
    fn writers_that_do_not_come_back_are_seldom_waited_for_until_they_do() {
        let mut gathering = Gathering::default();
        assert_eq!(waits_in(100, &mut gathering, 30), 100);
        assert!(waits_in(1000, &mut gathering, 10) < 40);
        assert!(waits_in(100, &mut gathering, 32) > 60);
    }
}
