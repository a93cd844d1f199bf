//! The commit path: admission, the shield and the truthful outcome.

mod conflicts;
mod history;
mod latest;
mod order;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use slatedb::ErrorKind;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, oneshot, watch};
use tokio::task::JoinHandle;

use crate::cache::RowCache;
use crate::engine::Engine;
use crate::flusher::{self, Demand};
use crate::lifetime::Lifetime;
use crate::source::Snapshot;
use crate::{Code, Config, Error, FlushPolicy, Result};
use history::History;
use latest::Latest;
pub(crate) use latest::Registration;
pub(crate) use order::Submission;

/// A commit outlives a caller that gave up on it, so during an outage only this
/// bounds their memory. A larger commit takes all of it and goes alone.
const IN_FLIGHT_BYTES: u32 = 128 << 20;
/// What a commit is charged for its task and bookkeeping.
const OVERHEAD_BYTES: usize = 8 << 10;

#[derive(Default)]
struct InFlight {
    next_id: u64,
    ids: BTreeSet<u64>,
    closed: bool,
}

pub(crate) struct Committer {
    pub(crate) engine: Arc<Engine>,
    pub(crate) lifetime: Lifetime,
    policy: FlushPolicy,
    budget: Arc<Semaphore>,
    in_flight: watch::Sender<InFlight>,
    /// The highest sequence number that SlateDB has handed to a commit.
    accepted: AtomicU64,
    wanted: watch::Sender<Demand>,
    /// Whoever holds this is the one commit that is being ordered.
    history: Mutex<History>,
    /// The last commit whose writes the history has forgotten, for those who do not hold it.
    forgotten: AtomicU64,
    pub(crate) latest: Arc<Latest>,
    pub(crate) row_cache: RowCache,
    /// The last commit of this writer that dropped a range.
    pub(crate) last_drop: watch::Sender<u64>,
    pub(crate) history_bytes: AtomicUsize,
    pub(crate) commits: AtomicU64,
    pub(crate) conflicts: AtomicU64,
}

/// A write that is on its way. Dropping this does not stop it.
#[must_use = "only `durable` tells whether the write landed"]
#[derive(Debug)]
pub struct Pending(JoinHandle<Result<u64>>);

impl Pending {
    /// `Ok` means that the store has the write. Every error but
    /// [`Code::CommitOutcomeUnknown`](crate::Code) means that it never will.
    pub async fn durable(self) -> Result<()> {
        self.sequence().await.map(drop)
    }

    /// The same, giving the write's sequence number.
    pub async fn sequence(self) -> Result<u64> {
        self.0.await.map_err(|lost| Error::from(lost).into_unknown_outcome())?
    }
}

/// Marks a commit as in flight until its task ends, however it ends.
struct InFlightGuard(Arc<Committer>, u64);

impl Drop for InFlightGuard {
    fn drop(&mut self) {
        self.0.in_flight.send_if_modified(|in_flight| in_flight.ids.remove(&self.1));
    }
}

impl Committer {
    pub(crate) fn start(engine: Arc<Engine>, snapshot: Snapshot, config: &Config) -> Arc<Self> {
        let policy = config.flush;
        let interval = config.engine.flush_interval.filter(|_| policy == FlushPolicy::Timer);
        let (wanted, demand) = watch::channel(Demand::default());
        tokio::spawn(flusher::run(engine.clone(), demand, interval));
        Arc::new(Self {
            accepted: AtomicU64::new(engine.durable_seq()),
            lifetime: Lifetime::new(
                engine.db.subscribe(),
                engine.store.clone(),
                engine.clock.clone(),
            ),
            row_cache: RowCache::new(engine.cache.clone()),
            engine,
            policy,
            budget: Arc::new(Semaphore::new(IN_FLIGHT_BYTES as usize)),
            in_flight: watch::Sender::default(),
            wanted,
            history: Mutex::default(),
            forgotten: AtomicU64::new(0),
            latest: Latest::new(snapshot),
            last_drop: watch::Sender::new(0),
            history_bytes: AtomicUsize::new(0),
            commits: AtomicU64::new(0),
            conflicts: AtomicU64::new(0),
        })
    }

    /// Runs `write` in a task, which the caller's cancellation cannot reach. The
    /// receiver resolves once SlateDB has ordered the write, and fails if it did
    /// not. Until this returns, nothing has been written.
    pub(crate) async fn submit(
        self: &Arc<Self>,
        bytes: usize,
        write: Submission,
    ) -> Result<(Pending, oneshot::Receiver<()>)> {
        let charge = u32::try_from(bytes.saturating_add(OVERHEAD_BYTES))
            .map_or(IN_FLIGHT_BYTES, |bytes| bytes.min(IN_FLIGHT_BYTES));
        let permit =
            self.budget.clone().acquire_many_owned(charge).await.map_err(|_| Error::closed())?;
        self.spawn(permit, write)
    }

    fn spawn(
        self: &Arc<Self>,
        permit: OwnedSemaphorePermit,
        write: Submission,
    ) -> Result<(Pending, oneshot::Receiver<()>)> {
        let guard = self.admit()?;
        self.engine.check_running()?;
        self.engine.check_room()?;
        let (ordered, order) = oneshot::channel();
        let task = tokio::spawn(async move {
            let _permit = permit;
            let committer = &guard.0;
            // Boxed, or its kilobytes would be copied several times on the caller's thread.
            let seq = Box::pin(committer.order(write)).await.inspect_err(|error| {
                committer.conflicts.fetch_add((error.code() == Code::Conflict).into(), Relaxed);
            })?;
            let _ = ordered.send(());
            committer.make_durable(seq).await?;
            committer.commits.fetch_add(1, Relaxed);
            Ok(seq)
        });
        Ok((Pending(task), order))
    }

    fn admit(self: &Arc<Self>) -> Result<InFlightGuard> {
        let mut number = None;
        self.in_flight.send_if_modified(|in_flight| {
            if !in_flight.closed {
                number = Some(in_flight.next_id);
                in_flight.ids.insert(in_flight.next_id);
                in_flight.next_id += 1;
            }
            false
        });
        Ok(InFlightGuard(self.clone(), number.ok_or_else(Error::closed)?))
    }

    async fn make_durable(&self, seq: u64) -> Result<()> {
        // While a flush or a close waits, nobody should wait for the timer.
        if self.policy == FlushPolicy::Immediate || self.in_flight.receiver_count() > 0 {
            self.request_flush();
        }
        let Err(error) = self.engine.await_durable(seq).await else { return self.stored() };
        // SlateDB can notice a rival while our WAL object is in flight, and that
        // object may yet win its place before the rival's fence.
        self.engine.stop().await;
        if self.engine.durable_seq() >= seq {
            self.stored()
        } else if self.engine.objects.wal.in_doubt() {
            Err(error.into_unknown_outcome())
        } else {
            Err(error)
        }
    }

    /// The outcome of a write that the store has taken, unless it is another store by now.
    fn stored(&self) -> Result<()> {
        self.engine.store.check().map_err(Error::into_unknown_outcome)
    }

    /// The outcome of a write that SlateDB answered with an error.
    async fn rejected(&self, error: slatedb::Error) -> Error {
        if self.engine.check_running().is_ok() && error.kind() == ErrorKind::Invalid {
            return error.into();
        }
        // The writer is failing, perhaps after it had logged this write. If so,
        // that was its last, and it has a number that no commit was handed.
        self.engine.stop().await;
        let unaccounted = self.engine.durable_seq() > self.accepted.load(SeqCst);
        let error = self.engine.explain(error);
        if unaccounted || self.engine.objects.wal.in_doubt() {
            error.into_unknown_outcome()
        } else {
            error
        }
    }

    /// The commit of a transaction that wrote nothing and could read up to `seq`.
    /// The commits that it read from have asked for their own flush.
    pub(crate) async fn await_readable(&self, seq: u64) -> Result<()> {
        self.engine.check_running()?;
        self.engine.await_durable(seq).await
    }

    fn request_flush(&self) {
        let accepted = self.accepted.load(SeqCst);
        self.wanted.send_modify(|wanted| {
            *wanted = Demand { seq: wanted.seq.max(accepted), count: wanted.count + 1 }
        });
    }

    /// Flushes, and waits for the outcome of every commit that has started.
    pub(crate) async fn drain(&self) {
        let mut in_flight = self.in_flight.subscribe();
        let barrier = in_flight.borrow().next_id;
        self.request_flush();
        // Cannot fail: `self` holds the sender.
        let _ = in_flight
            .wait_for(|in_flight| in_flight.ids.first().is_none_or(|&oldest| oldest >= barrier))
            .await;
    }

    /// Refuses commits from now on. Returns whether they were accepted until now.
    pub(crate) fn close(&self) -> bool {
        self.budget.close();
        self.in_flight.send_if_modified(|in_flight| !std::mem::replace(&mut in_flight.closed, true))
    }

    pub(crate) fn in_flight(&self) -> usize {
        self.in_flight.borrow().ids.len()
    }
}
