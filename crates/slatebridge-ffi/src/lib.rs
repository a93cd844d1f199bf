//! The bridge from Slatebridge's async core to hosts that speak C.
//!
//! An exported function is a few lines inside [`guard`]: convert the arguments
//! with the types of [`ptr`], run a future of the core on the instance's
//! [`Runtime`], and write the output.

mod blocking;
mod call;
mod error;
mod fork;
mod handle;
pub mod ptr;
mod runtime;

pub use blocking::Probe;
pub use call::{Call, Effect};
pub use error::{ErrorOut, OK, OwnedError, catch, guard};
pub use handle::Handle;
pub use runtime::Runtime;
