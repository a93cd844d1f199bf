//! The panic guard, and errors that the host owns.

use std::any::Any;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

use slatebridge::{Error, Result};

use crate::ptr::{Out, Owned};

/// The status of success. The others are [`slatebridge::Code`]'s.
pub const OK: c_int = 0;

/// Where a call leaves its error. The host may pass NULL.
pub type ErrorOut<'a> = Out<'a, Owned<OwnedError>>;

/// An error on its way to the host, which frees it.
#[derive(Debug)]
pub struct OwnedError {
    status: c_int,
    kind: c_int,
    message: CString,
}

impl From<Error> for OwnedError {
    fn from(error: Error) -> Self {
        let message = CString::new(error.message().replace('\0', "\\0")).unwrap_or_default();
        Self { status: error.code() as c_int, kind: error.kind() as c_int, message }
    }
}

impl OwnedError {
    /// The status that the failed call returned.
    pub fn status(&self) -> c_int {
        self.status
    }

    /// The number of its [`slatebridge::Kind`].
    pub fn kind(&self) -> c_int {
        self.kind
    }

    /// Its message, which lasts as long as the error.
    pub fn message(&self) -> *const c_char {
        self.message.as_ptr()
    }
}

fn panicked(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    Error::internal(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic"))
}

/// Runs `body`, and turns a panic into an internal error.
///
/// Unwinding leaves nothing half-changed that matters: the core's locks do not
/// poison, and its state must already survive any future being dropped.
pub fn catch<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(panicked(&*payload)))
}

/// The body of an exported function. Returns its status, and gives the host
/// either its error or NULL.
pub fn guard(out_err: ErrorOut<'_>, body: impl FnOnce() -> Result<()>) -> c_int {
    let error = catch(body).err();
    let status = error.as_ref().map_or(OK, |error| error.code() as c_int);
    if let Some(out_err) = out_err.optional() {
        out_err.write(error.map_or(Owned::null(), |error| Owned::new(error.into())));
    }
    status
}
