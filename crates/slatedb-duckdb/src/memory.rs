//! An attach's share of DuckDB's memory.

use slatebridge_ffi::ptr::{Out, Shared};

use crate::attach::Attached;
use crate::call::{Failure, FailureOut, Result, Status, guard};

/// A write takes up to this many times the size of its values, while they are copied and packed.
const COPIES: usize = 4;
/// Smaller writes are left to the allocator.
const LARGE_WRITE: usize = 32 << 20;

#[repr(C)]
#[derive(Default)]
struct Memory {
    cached: usize,
    /// By running transactions.
    held: usize,
}

/// Gives the cache at most `cache_limit` bytes from now on, and tells what the attach then has.
#[unsafe(no_mangle)]
extern "C" fn slate_store_memory(
    store: Shared<Attached>,
    cache_limit: usize,
    out: Out<Memory>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let tables = &store.get("store")?.get()?.0.tables;
        tables.limit_cache(cache_limit);
        *out.cleared("out")? = Memory { cached: tables.cached_bytes(), held: tables.held_bytes() };
        Ok(())
    })
}

/// Refuses a write that the system has no memory for. Rust would abort the process.
pub(crate) fn check_room(bytes: usize) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    if bytes > LARGE_WRITE && trial.try_reserve_exact(bytes.saturating_mul(COPIES)).is_err() {
        let message = format!("there is no memory to write {} MiB of values at once", bytes >> 20);
        return Err(Failure { status: Status::OutOfMemory, message });
    }
    std::hint::black_box(trial);
    Ok(())
}
