//! The table store on real SlateDB. Several opens of one place stand in for processes.

// Clippy exempts test functions from these, but not the helpers that they call.
#![allow(clippy::unwrap_used, clippy::panic)]

mod conflicts;
mod costs;
mod damage;
#[path = "../../../../tests/faulty_store.rs"]
mod faulty_store;
mod formats;
mod large;
mod maintenance;
mod model;
mod outcomes;
mod past;
mod rules;
mod sharing;
mod support;
mod transactions;
mod upgrade;
mod values;
