//! Counting a store's requests, logging them, and giving up on work that makes no headway.

mod headway;
mod layer;

use std::collections::VecDeque;
use std::future::Future;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use slatebridge::{Error, Kind, Result, Store};

use headway::{Headway, Silence};

/// The requests that the log holds until it is drained. Older ones are dropped.
const LOG_CAPACITY: usize = 10_000;

/// Sees the requests of the stores that it wraps. Clones share what it has seen.
#[derive(Clone, Default)]
pub struct Meter(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    totals: Totals,
    headway: Headway,
    is_logging: bool,
    log: RequestLog,
}

/// The requests that have ended. A listing is one however long, and so is each object deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// How many.
    pub requests: u64,
    /// The object data that they read and wrote.
    pub bytes: u64,
}

/// One request. It has no error text, because at this depth that may hold a credential.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// `GET`, `HEAD`, `PUT`, `LIST`, `DELETE` or `COPY`.
    pub method: &'static str,
    /// The object or folder, within the database.
    pub path: String,
    /// The object data that it read or wrote.
    pub bytes: u64,
    /// When it was sent.
    pub started: SystemTime,
    /// Until its end, with the client's own retries.
    pub duration: Duration,
    /// `ok`, `not found`, `exists`, `changed`, `not modified`, `failed` or `abandoned`.
    pub outcome: &'static str,
}

/// The answer of [`Meter::drain`].
#[derive(Clone, Debug, Default)]
pub struct RequestLog {
    /// In the order of their ends.
    pub requests: VecDeque<Request>,
    /// How many earlier ones did not fit.
    pub dropped: u64,
}

impl Meter {
    /// `store`, with its requests seen by this meter.
    pub fn wrap(&self, store: Store) -> Store {
        let lane = self.0.lock().headway.add_lane();
        store.wrap(|objects| Arc::new(layer::Metered::new(objects, self.clone(), lane)))
    }

    /// Of all the wrapped stores.
    pub fn totals(&self) -> Totals {
        self.0.lock().totals
    }

    /// Starts or stops the log, which is off at first.
    pub fn set_logging(&self, on: bool) {
        self.0.lock().is_logging = on;
    }

    /// Takes what has been logged.
    pub fn drain(&self) -> RequestLog {
        std::mem::take(&mut self.0.lock().log)
    }

    /// Runs `work` for as long as it makes headway, and drops it after `timeout` without any, or
    /// once one wrapped store has left requests unanswered for that long. `stores` explain why.
    ///
    /// Every request that this meter sees counts as the work's, so other work needs another meter.
    /// A poll is no headway: that is, a read which repeats a recent one. Nor is keeping a lock.
    pub async fn watch<T>(
        &self,
        timeout: Duration,
        stores: &[&Store],
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        // Silence is counted in ticks, so time in which the work computes, or the process
        // stands still, is not held against the store.
        let tick = (timeout / 8).clamp(Duration::from_millis(1), Duration::from_millis(250));
        let (mut work, mut silence) = (pin!(work), Silence::default());
        loop {
            if let Ok(result) = tokio::time::timeout(tick, &mut work).await {
                return result;
            }
            if silence.after(tick, &self.0.lock().headway) >= timeout {
                return Err(timed_out(timeout, stores));
            }
        }
    }
}

impl State {
    fn record(&mut self, bytes: u64, request: impl FnOnce() -> Request) {
        self.totals.requests += 1;
        self.totals.bytes += bytes;
        if self.is_logging {
            if self.log.requests.len() == LOG_CAPACITY {
                self.log.requests.pop_front();
                self.log.dropped += 1;
            }
            self.log.requests.push_back(request());
        }
    }
}

fn timed_out(timeout: Duration, stores: &[&Store]) -> Error {
    let timed_out = format!("timed out after {timeout:?} without headway");
    match stores.iter().find_map(|store| Some((store, store.recent_failure()?))) {
        Some((_, damage)) if damage.kind() == Kind::Corruption => damage.context(timed_out),
        Some((store, failure)) => {
            Error::io(Kind::TimedOut, format!("{timed_out}; {store} last reported: {failure}"))
        }
        None => Error::io(Kind::TimedOut, timed_out),
    }
}

#[cfg(test)]
mod tests;
