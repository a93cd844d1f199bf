//! Telling work that advances from work that only polls, or that one of its stores holds up.

use std::collections::VecDeque;
use std::time::Duration;

/// More than the distinct reads with which open databases poll.
const RECENT_READS: usize = 64;

#[derive(Default)]
pub(super) struct Headway {
    steps: u64,
    /// Hashes, the latest last.
    recent_reads: VecDeque<u64>,
    lanes: Vec<Lane>,
}

/// The requests to one store.
#[derive(Clone, Copy, Default)]
pub(super) struct Lane {
    pub(super) waiting: usize,
    pub(super) answers: u64,
    pub(super) failures: u64,
}

impl Headway {
    pub(super) fn add_lane(&mut self) -> usize {
        self.lanes.push(Lane::default());
        self.lanes.len() - 1
    }

    pub(super) fn lane(&mut self, lane: usize) -> &mut Lane {
        &mut self.lanes[lane]
    }

    /// Takes note of an answer, or of one more part of it.
    pub(super) fn hear(&mut self, lane: usize, is_poll: bool) {
        self.lane(lane).answers += 1;
        self.steps += u64::from(!is_poll);
    }

    /// Remembers a read that was answered, and returns whether it repeats a recent one.
    pub(super) fn is_repeat(&mut self, read: u64) -> bool {
        let known = self.recent_reads.iter().position(|&recent| recent == read);
        if known.is_some() || self.recent_reads.len() == RECENT_READS {
            self.recent_reads.remove(known.unwrap_or(0));
        }
        self.recent_reads.push_back(read);
        known.is_some()
    }
}

/// What one watcher last saw, and for how long that has stood.
#[derive(Default)]
pub(super) struct Silence {
    steps: (u64, Duration),
    lanes: Vec<(Lane, Duration)>,
}

impl Silence {
    /// The longest silence so far, now that one more `tick` has passed.
    pub(super) fn after(&mut self, tick: Duration, now: &Headway) -> Duration {
        let (steps, idle) = self.steps;
        self.steps = (now.steps, if now.steps == steps { idle + tick } else { Duration::ZERO });
        self.lanes.resize_with(now.lanes.len(), Default::default);
        for ((before, silent), lane) in self.lanes.iter_mut().zip(&now.lanes) {
            if lane.answers != before.answers {
                *silent = Duration::ZERO;
            } else if lane.waiting > 0 || lane.failures != before.failures {
                *silent += tick;
            }
            *before = *lane;
        }
        self.lanes.iter().map(|&(_, silent)| silent).fold(self.steps.1, Duration::max)
    }
}
