//! The threads of one open database.

use std::cell::Cell;
use std::fmt;
use std::future::{Future, poll_fn};
use std::sync::{Arc, OnceLock};
use std::task::Poll;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use slatebridge::{Error, Result, Store};
use tokio_util::sync::CancellationToken;

use crate::Call;
use crate::fork::Process;

/// Two, so that flushes and compaction advance beside a busy poll. Eight, because
/// workers mostly wait on the store.
const WORKERS: std::ops::RangeInclusive<usize> = 2..=8;
/// Threads for local file I/O and name lookups. They come and go with the load.
const BLOCKING_THREADS: usize = 16;
/// How long a shutdown waits for threads, even past its deadline. Only one that
/// is stuck in a system call needs longer.
const JOIN_GRACE: Duration = Duration::from_secs(2);

const THREAD_NAME: &str = "slatebridge";

thread_local! {
    /// Set on our own threads, and while any thread is in a host's callback.
    static MUST_NOT_BLOCK: Cell<bool> = const { Cell::new(false) };
}

/// One instance's tokio runtime. Clones share it.
#[derive(Clone)]
pub struct Runtime(Arc<Inner>);

struct Inner {
    tokio: Mutex<Option<tokio::runtime::Runtime>>,
    handle: tokio::runtime::Handle,
    process: Process,
    timeout: Duration,
    store: OnceLock<Store>,
    /// Ends the calls that are still waiting when the instance stops.
    stopping: CancellationToken,
    /// Calls that are using tokio's timers and sockets, which panic once it is gone.
    calls: Mutex<usize>,
    no_calls: Condvar,
}

/// Keeps the runtime from stopping under a call.
pub(crate) struct Admission(Arc<Inner>);

impl Drop for Admission {
    fn drop(&mut self) {
        let mut calls = self.0.calls.lock();
        *calls -= 1;
        if *calls == 0 {
            self.0.no_calls.notify_all();
        }
    }
}

impl Runtime {
    /// Starts `threads` workers (`None`: one per core), clamped to 2..=8. Calls
    /// that bring no timeout get `timeout`.
    pub fn new(threads: Option<usize>, timeout: Duration) -> Result<Self> {
        let threads =
            threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let tokio = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads.clamp(*WORKERS.start(), *WORKERS.end()))
            .max_blocking_threads(BLOCKING_THREADS)
            .thread_name(THREAD_NAME)
            .on_thread_start(prepare_thread)
            .enable_all()
            .build()?;
        Ok(Self(Arc::new(Inner {
            handle: tokio.handle().clone(),
            tokio: Mutex::new(Some(tokio)),
            process: Process::current(),
            timeout,
            store: OnceLock::new(),
            stopping: CancellationToken::new(),
            calls: Mutex::new(0),
            no_calls: Condvar::new(),
        })))
    }

    /// From now on, a call that times out also says how `store` was failing.
    pub fn explain_timeouts(&self, store: &Store) {
        self.0.store.get_or_init(|| store.clone());
    }

    /// The store that was given to [`explain_timeouts`](Self::explain_timeouts).
    pub fn store(&self) -> Option<&Store> {
        self.0.store.get()
    }

    pub(crate) fn store_failure(&self) -> Option<Error> {
        self.store()?.recent_failure()
    }

    /// The timeout of a call that brings none.
    pub fn timeout(&self) -> Duration {
        self.0.timeout
    }

    pub(crate) fn tokio(&self) -> &tokio::runtime::Handle {
        &self.0.handle
    }

    /// Runs one poll on this thread, within the runtime and with a task's budget. Tokio gives
    /// none to a poll outside its own, and a read of cached data would then never yield.
    pub(crate) fn budgeted<T>(&self, mut poll: impl FnMut() -> T) -> T {
        // Tokio refuses to nest, and a task that calls us has brought its budget.
        if tokio::runtime::Handle::try_current().is_ok() {
            let _context = self.tokio().enter();
            return poll();
        }
        self.tokio().block_on(poll_fn(|_| Poll::Ready(poll())))
    }

    pub(crate) fn stopping(&self) -> &CancellationToken {
        &self.0.stopping
    }

    /// Fails in a forked child of the process that made the runtime.
    pub fn check_process(&self) -> Result<()> {
        if !self.0.process.is_current() {
            return Err(Error::invalid(
                "the handle was inherited through fork; the child must open its own",
            ));
        }
        Ok(())
    }

    /// Fails on a thread of any runtime of ours, where waiting could deadlock.
    pub fn check_may_block() -> Result<()> {
        if MUST_NOT_BLOCK.get() {
            return Err(Error::invalid(
                "a blocking call was made inside a callback of the library",
            ));
        }
        Ok(())
    }

    pub(crate) fn forbid_blocking(callback: impl FnOnce()) {
        let before = MUST_NOT_BLOCK.replace(true);
        callback();
        MUST_NOT_BLOCK.set(before);
    }

    pub(crate) fn spawn_thread(work: impl FnOnce() + Send + 'static) -> Result<()> {
        std::thread::Builder::new().name(THREAD_NAME.into()).spawn(work)?;
        Ok(())
    }

    /// Runs a host's callback on a worker, or if none is left on a thread of its own.
    pub(crate) fn dispatch(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        let Ok(admission) = self.admit() else {
            return Self::spawn_thread(|| Self::forbid_blocking(callback));
        };
        self.tokio().spawn(async move {
            callback();
            drop(admission);
        });
        Ok(())
    }

    pub(crate) fn admit(&self) -> Result<Admission> {
        self.check_process()?;
        *self.0.calls.lock() += 1;
        let admission = Admission(self.0.clone());
        if self.0.stopping.is_cancelled() { Err(Error::closed()) } else { Ok(admission) }
    }

    /// Runs the instance's last future, for at most the timeout, and then stops
    /// whatever came of it. No thread or task is left.
    ///
    /// Inside a callback this cannot wait: it fails at once, and another
    /// thread does the closing.
    pub fn close<T>(&self, closing: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        self.check_process()?;
        if let Err(refusal) = Self::check_may_block() {
            let runtime = self.clone();
            Self::spawn_thread(move || drop(runtime.close(closing)))?;
            return Err(refusal);
        }
        let result = self.block_on(Call::default(), closing);
        self.stop();
        result
    }

    /// Ends the calls that are waiting, and every thread and task. Later calls
    /// fail. Without this the threads end soon after the last clone is dropped.
    pub fn stop(&self) {
        if self.check_process().is_err() {
            return;
        }
        self.0.stopping.cancel();
        // Each leaves at once, unless it is inside a probe or a callback of the host's.
        self.0.no_calls.wait_while_for(
            &mut self.0.calls.lock(),
            |calls| *calls > 0,
            self.timeout().max(JOIN_GRACE),
        );
        let tokio = self.0.tokio.lock().take();
        match tokio {
            // Tokio refuses to wait inside any runtime, such as a Rust host's own.
            Some(tokio) if tokio::runtime::Handle::try_current().is_ok() => {
                tokio.shutdown_background()
            }
            Some(tokio) => tokio.shutdown_timeout(JOIN_GRACE),
            None => {}
        }
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        match self.tokio.get_mut().take() {
            Some(tokio) if self.process.is_current() => tokio.shutdown_background(),
            inherited => std::mem::forget(inherited),
        }
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").field("timeout", &self.0.timeout).finish_non_exhaustive()
    }
}

fn prepare_thread() {
    MUST_NOT_BLOCK.set(true);
    // A Rust program ignores SIGPIPE, but a C host dies of it, and a write to a
    // connection that the store has reset raises it on the writing thread.
    let mut signals = std::mem::MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before the other two read it.
    unsafe {
        libc::sigemptyset(signals.as_mut_ptr());
        libc::sigaddset(signals.as_mut_ptr(), libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, signals.as_ptr(), std::ptr::null_mut());
    }
}
