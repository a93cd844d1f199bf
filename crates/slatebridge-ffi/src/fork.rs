//! Tells a handle that it was inherited through `fork`.
//!
//! The child has the handle's memory but none of its threads, so any use would
//! wait for ever, and so might any destructor. A counter is far cheaper to read
//! on every call than the process id.

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

static FORKS: AtomicU64 = AtomicU64::new(0);

extern "C" fn in_child() {
    FORKS.fetch_add(1, Ordering::Relaxed);
}

/// The process that something was made in.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Process(u64);

impl Process {
    pub(crate) fn current() -> Self {
        static REGISTER: Once = Once::new();
        // SAFETY: the handler only touches an atomic, which is allowed after a fork.
        REGISTER.call_once(|| unsafe {
            libc::pthread_atfork(None, None, Some(in_child));
        });
        Self(FORKS.load(Ordering::Relaxed))
    }

    pub(crate) fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}
