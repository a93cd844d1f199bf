//! The bridge from Slatebridge's async core to hosts that speak C.
//!
//! An exported function is a few lines inside [`guard`]: convert the arguments
//! with the types of [`ptr`], run a future of the core on the instance's
//! [`Runtime`], and write the output.

/// Publishes where the private fields of a C struct lie, for tests of the ABI.
macro_rules! fields {
    ($($field:ident),+) => {
        /// Each field's name in C, and its offset.
        pub const FIELDS: &'static [(&'static str, usize)] =
            &[$((stringify!($field), std::mem::offset_of!(Self, $field))),+];
    };
}

mod blocking;
mod call;
mod callback;
mod error;
mod fork;
mod handle;
mod logging;
pub mod ptr;
mod runtime;

pub use blocking::Probe;
pub use call::{Call, Effect};
pub use callback::{Completion, PENDING, PendingCall, Started, guard_start};
pub use error::{ErrorOut, OK, OwnedError, catch, guard};
pub use handle::Handle;
pub use logging::{LogFunction, set_log_function};
pub use runtime::Runtime;
