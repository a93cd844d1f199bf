//! Backups, restores and repairs of real databases in memory. Time is simulated.

// Clippy exempts test functions from these, but not the helpers that they call.
#![allow(clippy::unwrap_used, clippy::panic)]

mod backups;
mod damage;
#[path = "../../../../tests/faulty_store.rs"]
mod faulty_store;
mod interruptions;
mod support;
