//! The log callback.

use std::ffi::{c_int, c_void};

use slatebridge_ffi::{ErrorOut, LogFunction, guard, set_log_function};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_set_log_callback(
    max_level: c_int,
    callback: Option<LogFunction>,
    context: *mut c_void,
    out_err: ErrorOut<'_>,
) -> c_int {
    // SAFETY: the header asks the same of the host.
    guard(out_err, || unsafe { set_log_function(max_level, callback, context) })
}
