//! One process's access to a log: its state, its background tasks, opening and closing.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use slatebridge::{Error, Kind, Result, Store};
use tokio::runtime::Handle;
use tokio::sync::{Notify, OnceCell};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::cell::{Header, Link};
use crate::fold::Folding;
use crate::line::Standing;
use crate::read::Freshness;
use crate::ring::Ring;
use crate::tail::Tail;
use crate::turn::Callers;
use crate::watch::Unverified;
use crate::{Bug, Mark, Options};

/// How long a close tries to leave the line. Others drop a silent process anyway.
const CLOSE_PATIENCE: Duration = Duration::from_secs(3);

/// One process's access to a log. Clones share it. It keeps the objects under `log/`.
#[derive(Clone)]
pub struct Log {
    pub(crate) process: Arc<Process>,
    _stop_on_drop: Arc<DropGuard>,
}

pub(crate) struct Process {
    /// Names it in the line.
    pub(crate) id: u64,
    pub(crate) options: Options,
    pub(crate) ring: Ring,
    pub(crate) state: Mutex<State>,
    /// Wakes all who wait for something in `state`.
    pub(crate) changed: Notify,
    /// Held while reading on from the head, so that callers share requests.
    pub(crate) reading: tokio::sync::Mutex<()>,
    /// Held by the caller who is next to get a turn.
    pub(crate) next_caller: tokio::sync::Mutex<()>,
    /// Set once the store has been seen to honour conditions.
    pub(crate) probed: OnceCell<()>,
    stopped: CancellationToken,
    runtime: Handle,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) tail: Tail,
    pub(crate) freshness: Freshness,
    pub(crate) folding: Folding,
    pub(crate) standing: Standing,
    pub(crate) callers: Callers,
    pub(crate) unverified: Unverified,
    /// Damage, or the close. Every call fails with it.
    ended: Option<Error>,
}

impl Log {
    /// Sends nothing. From the first read on, tasks on the current tokio runtime check
    /// that the store has not been deleted or restored, and unless read-only that it
    /// honours conditional writes.
    pub fn open(store: Store, options: Options) -> Self {
        let ring = Ring::new(store, options.ring.max(2), options.seed);
        let stopped = CancellationToken::new();
        let process = Process {
            id: ring.random(),
            options,
            ring,
            state: Mutex::default(),
            changed: Notify::new(),
            reading: Default::default(),
            next_caller: Default::default(),
            probed: OnceCell::new(),
            stopped: stopped.clone(),
            runtime: Handle::current(),
        };
        Self { process: Arc::new(process), _stop_on_drop: Arc::new(stopped.drop_guard()) }
    }

    /// The newest place that this process knows of.
    pub fn head(&self) -> Mark {
        self.process.state.lock().tail.head.mark
    }

    /// Fails if damage or a replaced store has been found. It sends nothing.
    pub fn check(&self) -> Result<()> {
        self.process.check()
    }

    /// Checks now that what this process has appended, and the entries that it built on, are
    /// still in the store. It does so by itself about once a second.
    pub async fn verify(&self) -> Result<()> {
        self.process.guarded(self.process.verify()).await
    }

    /// Makes the entries that have been read durable. In a folder, another process's
    /// entry shows just before it is synced; in a bucket this does nothing. Call it
    /// before storing a mark, and before reporting that such an entry has landed.
    pub async fn sync(&self) -> Result<()> {
        self.process.ring.sync().await
    }

    /// Leaves the line, announces what is left to announce and stops the background
    /// work, within a few seconds. With nothing to tell, it sends nothing.
    pub async fn close(&self) {
        let process = &self.process;
        process.stopped.cancel();
        if !process.options.read_only {
            let _ = timeout(CLOSE_PATIENCE, async {
                process.leave_line().await?;
                self.announce().await
            })
            .await;
        }
        process.end(Error::closed());
    }
}

impl Process {
    pub(crate) fn check(&self) -> Result<()> {
        self.state.lock().ended.clone().map_or(Ok(()), Err)
    }

    pub(crate) fn check_writable(&self) -> Result<()> {
        self.check()?;
        if self.options.read_only {
            return Err(Error::invalid("the log was opened read-only"));
        }
        if !self.state.lock().freshness.has_seen_end() {
            return Err(Error::invalid("the log must be read to its end before it is written"));
        }
        Ok(())
    }

    fn end(&self, error: Error) {
        self.update(|state| _ = state.ended.get_or_insert(error));
    }

    /// Runs `work` until the log ends. Damage that it finds ends the log.
    pub(crate) async fn guarded<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let result = tokio::select! {
            biased;
            error = self.until(|state| state.ended.clone()) => Err(error),
            result = work => result,
        };
        if let Err(error) = &result
            && error.kind() == Kind::Corruption
        {
            self.end(Error::io(Kind::Corruption, error.message()));
        }
        result
    }

    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state.lock());
        self.changed.notify_waiters();
        result
    }

    /// Waits until `look` gives something.
    pub(crate) async fn until<T>(&self, mut look: impl FnMut(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&mut self.state.lock()) {
                return found;
            }
            changed.await;
        }
    }

    /// Takes note of an entry that has been read or written.
    pub(crate) fn absorb(&self, header: Header, payload: Bytes) -> Result<()> {
        self.update(|state| {
            let position = header.mark.position;
            if !state.tail.fits(&header) {
                return Err(self.ring.forked(position));
            }
            if position > state.tail.head.mark.position {
                let is_own = header.author == self.id;
                state.folding.observe(&state.tail.head, &header, is_own);
                let is_skipped =
                    |link: &&Link| link.entry.mark.position > state.tail.head.mark.position;
                let skipped =
                    header.recap.iter().filter(is_skipped).map(|link| &link.entry.payload);
                let has_payload = skipped.chain([&payload]).any(|payload| !payload.is_empty());
                state.standing.observe(self.id, &state.tail.head, &header, has_payload);
                if is_own {
                    state.unverified.add(header.mark);
                }
                state.tail.push(header, payload);
            }
            Ok(())
        })
    }

    /// Starts the background work, once the log has been found whole.
    pub(crate) fn start_tasks(self: &Arc<Self>) {
        self.spawn(|process| async move { process.watch().await });
        if !self.options.read_only {
            self.spawn(|process| async move { process.wait_in_line().await });
            // A failure here is met again by the first write, which reports it.
            self.spawn(|process| async move { _ = process.probe().await });
        }
    }

    fn spawn<F>(self: &Arc<Self>, task: impl FnOnce(Arc<Self>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.runtime.spawn(self.stopped.clone().run_until_cancelled_owned(task(self.clone())));
    }

    pub(crate) fn has_bug(&self, bug: Bug) -> bool {
        self.options.planted == Some(bug)
    }
}
