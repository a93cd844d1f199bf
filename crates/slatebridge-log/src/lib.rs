//! An ordered log of opaque entries in an object store, to which any number of
//! processes append. `docs/internals/writers.md` explains the protocol and why it is safe.
//!
//! Entries have the positions 1, 2, 3 and so on, which have nothing to do with
//! any numbering inside their payloads. The log adds entries of its own, whose
//! payload is empty. The caller keeps a [`Mark`] with its state, and moves it over
//! every entry, empty or not.
//!
//! The entries live in a ring of objects, so the caller must *fold* them into
//! storage of its own before the ring comes round.
//!
//! Every call waits out an outage for as long as it is polled, and every future
//! is safe to drop. Once the log has found damage or a replaced store, every call
//! fails with that error, of kind `Corruption`.

#![forbid(unsafe_code)]

mod append;
mod cell;
mod entry;
mod fold;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod handle;
mod line;
mod options;
mod probe;
mod read;
mod ring;
#[doc(hidden)]
pub mod survey;
mod tail;
mod turn;
mod waiting;
mod watch;

pub use append::Appended;
pub use entry::{Entry, Mark};
pub use fold::Fold;
pub use handle::Log;
pub use options::{Bug, Clock, Options};
pub use read::Read;
pub use turn::Turn;
