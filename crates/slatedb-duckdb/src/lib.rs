//! The private interface between the DuckDB extension's Rust and C++ halves. Both are linked into
//! one file, so it has no version and may change freely. Its names are safe to export unmangled
//! because that file hides every one of them.
//!
//! An exported function converts its arguments, calls the table store, and hands the result to a
//! visitor.
//!
//! - Every call is synchronous, and every handle may be used from many threads at once.
//! - Arguments are borrowed for the call, unless their type says that they are owned. A visitor
//!   runs on the calling thread before the call returns, with no lock held, and borrows its item
//!   for as long as it runs.
//! - A call that may wait for the store takes a probe, and ends at the attach's timeout; one that
//!   may be long, only after that much time without headway. The others do no I/O.
//! - On any status but `SLATE_OK`, `*failure` is set and the caller frees it.
//! - Handles may be freed in any order.

mod answer;
mod attach;
mod call;
mod catalog;
mod column;
mod entries;
mod location;
mod lookup;
mod memory;
mod operate;
mod operations;
mod options;
mod past;
mod requests;
mod retry_words;
mod rows;
mod secret;
mod transaction;
