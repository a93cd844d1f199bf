//! The driver for hosts that wait on their own thread.

use std::ffi::{c_int, c_void};
use std::future::Future;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use slatebridge::Result;

use crate::call::Stop;
use crate::{Call, Runtime, catch};

const PROBE_INTERVAL: Duration = Duration::from_millis(100);

/// A host's way to say "give up": a C struct of a function, which may be NULL,
/// and its argument. It is only ever asked on the thread of its own call.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Probe {
    interrupted: Option<unsafe extern "C" fn(*mut c_void) -> c_int>,
    context: *mut c_void,
}

impl Probe {
    fields!(interrupted, context);

    /// A probe that fires when `interrupted(context)` is not zero.
    ///
    /// # Safety
    /// That call must be sound for as long as the probe is in use.
    pub unsafe fn new(
        interrupted: Option<unsafe extern "C" fn(*mut c_void) -> c_int>,
        context: *mut c_void,
    ) -> Self {
        Self { interrupted, context }
    }

    fn fires(self) -> bool {
        // SAFETY: promised to `new`, or by the host that passed the struct.
        self.interrupted.is_some_and(|interrupted| unsafe { interrupted(self.context) } != 0)
    }
}

impl Default for Probe {
    fn default() -> Self {
        Self { interrupted: None, context: std::ptr::null_mut() }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Runtime {
    /// Polls `future` on this thread until it is ready or `call` ends it.
    ///
    /// The thread does its own timing, so a deadline holds however busy the
    /// workers are. A future that is ready at once costs no allocation, clock
    /// reading or thread switch.
    pub fn block_on<T>(&self, call: Call, future: impl Future<Output = Result<T>>) -> Result<T> {
        Self::check_may_block()?;
        let _admission = self.admit()?;
        if call.probe.fires() {
            return Err(Stop::Interrupted.error(self));
        }
        let driven = catch(|| {
            // Declared first, so that a future that is abandoned is dropped within it.
            let _context;
            let mut future = pin!(future);
            match self.budgeted(|| future.as_mut().poll(&mut Context::from_waker(Waker::noop()))) {
                Poll::Ready(result) => Ok(result),
                Poll::Pending => {
                    let result = self.wait(call, future).map_err(|stop| stop.error(self));
                    _context = self.tokio().enter();
                    result
                }
            }
        });
        driven.unwrap_or_else(|cause| call.effect.abandoned(cause))
    }

    fn wait<T>(&self, call: Call, mut future: Pin<&mut dyn Future<Output = T>>) -> Result<T, Stop> {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        let mut context = Context::from_waker(&waker);
        let mut stopping = pin!(self.stopping().cancelled());
        let timeout = call.timeout.unwrap_or(self.timeout());
        let began = Instant::now();
        let mut next_probe = PROBE_INTERVAL;
        loop {
            let elapsed = began.elapsed();
            let probe_due = elapsed >= next_probe;
            if probe_due {
                next_probe = elapsed + PROBE_INTERVAL;
            }
            let stop = if probe_due && call.probe.fires() {
                Some(Stop::Interrupted)
            } else if elapsed >= timeout {
                Some(Stop::TimedOut(timeout))
            } else {
                stopping.as_mut().poll(&mut context).is_ready().then_some(Stop::Closed)
            };
            // Polled after the checks, so that a result that is there wins.
            if let Poll::Ready(result) = self.budgeted(|| future.as_mut().poll(&mut context)) {
                return Ok(result);
            }
            if let Some(stop) = stop {
                return Err(stop);
            }
            thread::park_timeout(next_probe.min(timeout).saturating_sub(began.elapsed()));
        }
    }
}
