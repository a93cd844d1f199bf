//! The limits of one blocking call.

use std::time::Duration;

use slatebridge_ffi::ptr::Shared;
use slatebridge_ffi::{Call, Probe};

/// `slatedb_wait_t`.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Wait {
    pub probe: Probe,
    pub timeout_ms: u64,
}

/// Zero stands for "the default" throughout the ABI.
pub(crate) fn millis(count: u64) -> Option<Duration> {
    (count > 0).then(|| Duration::from_millis(count))
}

pub(crate) fn call(wait: Shared<'_, Wait>) -> Call {
    wait.optional().map_or_else(Call::default, |wait| Call {
        timeout: millis(wait.timeout_ms),
        ..Call::with_probe(wait.probe)
    })
}
