//! The Rust half of the DuckDB extension: the private C ABI of `cpp/slate.h`,
//! which also documents each function.
//!
//! An exported function converts its arguments, calls the table store, and
//! hands the result to a visitor. Its name is safe to export unmangled because
//! the linked extension hides every one of them.

mod answer;
mod attach;
mod call;
mod catalog;
mod column;
mod entries;
mod location;
mod lookup;
mod operate;
mod operations;
mod options;
mod past;
mod requests;
mod retry_words;
mod rows;
mod secret;
mod transaction;
