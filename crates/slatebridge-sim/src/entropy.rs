//! Takes the operating system's place as this process's source of randomness.
//!
//! Our own code is given its seeds, but tokio's `select!`, SlateDB and the standard
//! hash maps ask the system. Tokio also counts the runtimes that a process has made,
//! which is why each seed runs in a process of its own.

use std::ffi::{c_uint, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static STATE: AtomicU64 = AtomicU64::new(0);

pub fn seed(seed: u64) {
    STATE.store(seed, Relaxed);
}

/// # Safety
///
/// As for the C library's function: `buffer` is valid for writing `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut c_void, length: usize, _flags: c_uint) -> isize {
    let mut random = fastrand::Rng::with_seed(STATE.load(Relaxed));
    for at in 0..length {
        // SAFETY: the caller vouches for `length` bytes.
        unsafe { buffer.cast::<u8>().add(at).write(random.u8(..)) };
    }
    STATE.store(random.get_seed(), Relaxed);
    length as isize
}
