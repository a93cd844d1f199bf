//! Faults that `just asan-whole` and `just tsan` must catch. Each is undefined behaviour.

use std::ffi::{c_int, c_void};
use std::hint::black_box;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{env, thread};

use slatebridge::slatedb::Settings;
use slatebridge::{Error, Result};
use slatebridge_ffi::{Call, Probe, Runtime};

/// Only code that was compiled in SlateDB touches the freed memory.
fn free() -> Result<()> {
    let settings = Box::into_raw(Box::<Settings>::default());
    let validate: fn(&Settings) -> _ = black_box(Settings::validate);
    // SAFETY: none.
    unsafe {
        drop(Box::from_raw(settings));
        Ok(validate(&*black_box(settings))?)
    }
}

/// Two threads' calls share a probe that counts without a lock.
fn race() -> Result<()> {
    unsafe extern "C" fn count(calls: *mut c_void) -> c_int {
        // SAFETY: none.
        unsafe { *calls.cast::<u64>() += 1 };
        0
    }
    let runtime = Runtime::new(None, Duration::from_secs(60))?;
    let mut calls = 0u64;
    let calls = AtomicPtr::new(&raw mut calls);
    let call = || {
        // SAFETY: none.
        let probe = unsafe { Probe::new(Some(count), calls.load(Relaxed).cast()) };
        runtime.block_on(Call::with_probe(probe), async {
            tokio::time::sleep(Duration::from_secs(1)).await;
            Ok(())
        })
    };
    thread::scope(|scope| {
        scope.spawn(call);
        call()
    })
}

fn main() -> Result<()> {
    match env::args().nth(1).as_deref() {
        Some("free") => free(),
        Some("race") => race(),
        _ => Err(Error::invalid("name a fault: free or race")),
    }
}
