//! The driver for hosts that want their thread back at once.

use std::ffi::{c_int, c_void};
use std::future::{Future, poll_fn};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use slatebridge::{Error, Result};
use tokio::task::coop;
use tokio_util::sync::CancellationToken;

use crate::call::Stop;
use crate::ptr::{Out, Owned};
use crate::{Effect, ErrorOut, OK, OwnedError, Runtime, catch, guard};

/// The status of a call whose outcome comes later.
pub const PENDING: c_int = -1;

/// A poll yields after about 128 rows. This many let an ordinary batch of cached rows be
/// returned at once, and keep the caller for about a millisecond at most.
const POLLS_ON_THE_CALLER: usize = 10;

/// A host's control block: a C struct of a context and three functions.
///
/// One of the first two is called, and then the third, by the drop.
#[repr(C)]
#[derive(Debug)]
pub struct Completion {
    context: *mut c_void,
    succeeded: Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>,
    failed: Option<unsafe extern "C" fn(*mut c_void, Owned<OwnedError>)>,
    release: Option<unsafe extern "C" fn(*mut c_void)>,
}

// SAFETY: the host is told that its functions run on the library's threads.
unsafe impl Send for Completion {}

impl Completion {
    fields!(context, succeeded, failed, release);

    /// # Safety
    /// Each function must be sound to call once with `context`, on any thread.
    pub unsafe fn new(
        context: *mut c_void,
        succeeded: unsafe extern "C" fn(*mut c_void, *mut c_void),
        failed: unsafe extern "C" fn(*mut c_void, Owned<OwnedError>),
        release: unsafe extern "C" fn(*mut c_void),
    ) -> Self {
        Self { context, succeeded: Some(succeeded), failed: Some(failed), release: Some(release) }
    }

    fn fire<T>(self, outcome: Result<T>) {
        match (outcome, self.succeeded, self.failed) {
            (Ok(result), Some(succeeded), _) => {
                // The host copies the result out, and owns it from then on.
                let mut result = std::mem::ManuallyDrop::new(result);
                // SAFETY: the host's promise; `result` outlives the call.
                unsafe { succeeded(self.context, (&raw mut result).cast()) }
            }
            // SAFETY: the host's promise.
            (Err(error), _, Some(failed)) => unsafe {
                failed(self.context, Owned::new(error.into()))
            },
            _ => {}
        }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the host's promise, and this is the last use of the context.
            unsafe { release(self.context) }
        }
    }
}

/// Holds the outcome or the completion, whichever comes first, for the other.
enum Handoff {
    Empty,
    Attached(Completion),
    Finished(Box<dyn FnOnce(Completion) + Send>),
    Over,
}

/// The host's handle on a pending call. Dropping it leaves the call running.
pub struct PendingCall {
    handoff: Arc<Mutex<Handoff>>,
    cancel: CancellationToken,
    runtime: Runtime,
}

impl PendingCall {
    fn new<T: Send + 'static>(runtime: &Runtime, effect: Effect) -> (Self, Delivery<T>) {
        let handoff = Arc::new(Mutex::new(Handoff::Empty));
        let call = Self {
            handoff: handoff.clone(),
            cancel: CancellationToken::new(),
            runtime: runtime.clone(),
        };
        (call, Delivery { handoff, effect, outcome: None })
    }

    /// Has the outcome sent to `completion`, never on this thread. On failure
    /// `completion` is only released.
    pub fn attach(&self, completion: Completion) -> Result<()> {
        self.runtime.check_process()?;
        if completion.succeeded.is_none() || completion.failed.is_none() {
            return Err(Error::invalid("a completion needs both `succeeded` and `failed`"));
        }
        let mut handoff = self.handoff.lock();
        match std::mem::replace(&mut *handoff, Handoff::Over) {
            Handoff::Empty => *handoff = Handoff::Attached(completion),
            Handoff::Finished(fire) => {
                drop(handoff);
                self.runtime.dispatch(move || fire(completion))?;
            }
            taken @ (Handoff::Attached(_) | Handoff::Over) => {
                *handoff = taken;
                drop(handoff);
                return Err(Error::invalid("the call has a completion already"));
            }
        }
        Ok(())
    }

    /// Asks the call to end soon. Its one outcome still comes.
    pub fn cancel(&self) {
        if self.runtime.check_process().is_ok() {
            self.cancel.cancel();
        }
    }
}

impl Drop for PendingCall {
    fn drop(&mut self) {
        // An outcome that nobody took may be a database, or hold a lock.
        if self.runtime.check_process().is_err() {
            std::mem::forget((self.handoff.clone(), self.cancel.clone()));
        }
    }
}

impl std::fmt::Debug for PendingCall {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PendingCall").finish_non_exhaustive()
    }
}

/// Delivers by being dropped, so that even a task that is lost has one outcome.
struct Delivery<T: Send + 'static> {
    handoff: Arc<Mutex<Handoff>>,
    effect: Effect,
    outcome: Option<Result<T>>,
}

impl<T: Send + 'static> Delivery<T> {
    fn deliver(mut self, outcome: Result<T>) {
        self.outcome = Some(outcome);
    }
}

impl<T: Send + 'static> Drop for Delivery<T> {
    fn drop(&mut self) {
        let outcome = self.outcome.take().unwrap_or_else(|| self.effect.abandoned(Error::closed()));
        let mut handoff = self.handoff.lock();
        if let Handoff::Attached(completion) = std::mem::replace(&mut *handoff, Handoff::Over) {
            drop(handoff);
            completion.fire(outcome);
        } else {
            *handoff = Handoff::Finished(Box::new(|completion| completion.fire(outcome)));
        }
    }
}

/// How a call stands after its first poll.
#[derive(Debug)]
pub enum Started<T> {
    /// It has succeeded.
    Ready(T),
    /// It goes on in a task.
    Pending(PendingCall),
}

impl Runtime {
    /// Polls `future` on this thread, and moves it to a task if it has to wait or has much to do.
    pub fn start<T: Send + 'static>(
        &self,
        timeout: Option<Duration>,
        effect: Effect,
        future: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<Started<T>> {
        let admission = self.admit()?;
        let mut future: Pin<Box<dyn Future<Output = Result<T>> + Send>> = Box::pin(future);
        let mut poll = move |context: &mut Context<'_>| {
            catch(|| Ok(future.as_mut().poll(context)))
                .unwrap_or_else(|panic| Poll::Ready(effect.abandoned(panic)))
        };
        for _ in 0..POLLS_ON_THE_CALLER {
            let (polled, has_yielded) = self.budgeted(|| {
                (poll(&mut Context::from_waker(Waker::noop())), !coop::has_budget_remaining())
            });
            match polled {
                Poll::Ready(result) => return result.map(Started::Ready),
                Poll::Pending if has_yielded => {}
                Poll::Pending => break,
            }
        }

        let _context = self.tokio().enter();
        let (call, delivery) = PendingCall::new(self, effect);
        let (runtime, cancel) = (self.clone(), call.cancel.clone());
        let timeout = timeout.unwrap_or(self.timeout());
        let late = tokio::time::sleep(timeout);
        tokio::spawn(async move {
            let stopped = |stop: Stop| effect.abandoned(stop.error(&runtime));
            // The future is polled first, so that a result that is there wins. It
            // is gone before the delivery, and with it its hold on the host's handles.
            let outcome = tokio::select! {
                biased;
                result = poll_fn(poll) => result,
                () = cancel.cancelled() => stopped(Stop::Interrupted),
                () = late => stopped(Stop::TimedOut(timeout)),
                () = runtime.stopping().cancelled() => stopped(Stop::Closed),
            };
            delivery.deliver(outcome);
            drop(admission);
        });
        Ok(Started::Pending(call))
    }

    /// Runs `close`, which may block, on a thread of its own. It cannot be cancelled.
    pub fn start_closing(
        &self,
        close: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<PendingCall> {
        let (call, delivery) = PendingCall::new(self, Effect::None);
        Self::spawn_thread(move || {
            let outcome = catch(close);
            Self::forbid_blocking(|| delivery.deliver(outcome));
        })?;
        Ok(call)
    }
}

/// The body of an exported function that starts a call. Returns its status, or
/// [`PENDING`] with the call in `out_call`. `out_result` is `None` for a call
/// that yields nothing.
pub fn guard_start<T: Default>(
    out_result: Option<Out<'_, T>>,
    out_call: Out<'_, Owned<PendingCall>>,
    out_err: ErrorOut<'_>,
    body: impl FnOnce() -> Result<Started<T>>,
) -> c_int {
    let mut success = OK;
    let status = guard(out_err, || {
        let out_result = out_result.map(|out| out.cleared("out_result")).transpose();
        let (out_call, out_result) = (out_call.cleared("out_call")?, out_result?);
        match (body()?, out_result) {
            (Started::Ready(result), Some(out_result)) => *out_result = result,
            (Started::Ready(_), None) => {}
            (Started::Pending(call), _) => (*out_call, success) = (Owned::new(call), PENDING),
        }
        Ok(())
    });
    if status == OK { success } else { status }
}
