//! Reading and freeing errors.

use std::ffi::{c_char, c_int};

use slatebridge::Kind;
use slatebridge_ffi::ptr::{Owned, Shared};
use slatebridge_ffi::{OK, OwnedError};

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_error_code(err: Shared<'_, OwnedError>) -> c_int {
    err.optional().map_or(OK, OwnedError::status)
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_error_kind(err: Shared<'_, OwnedError>) -> c_int {
    err.optional().map_or(Kind::Other as c_int, OwnedError::kind)
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_error_message(err: Shared<'_, OwnedError>) -> *const c_char {
    err.optional().map_or(c"".as_ptr(), OwnedError::message)
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_error_free(err: Owned<OwnedError>) {
    drop(err);
}
