//! Typed, transactional tables in a bucket, which many processes may write.
//!
//! A [`TableStore`] hands out [`Transaction`]s. Each reads one immutable
//! version plus its own writes, and commits as one atomic SlateDB batch. Values
//! cross the boundary as [`Column`]s of a few physical [`Shape`]s; what they
//! mean is the host's business.
//!
//! Every future here is safe to drop, and none has a deadline of its own.
//! `docs/format.md` describes what is stored, `docs/writers.md` how processes
//! take turns.

#![forbid(unsafe_code)]

mod blobs;
mod catalog;
mod column;
mod commit;
mod error;
mod filter;
mod format;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod history;
mod keys;
mod layout;
mod record;
mod rowset;
mod scan;
mod segment;
mod stats;
mod store;
mod table;
mod token;
mod transaction;
mod upkeep;

pub use column::{Column, Order, Shape, Values};
pub use error::{Error, Result};
pub use filter::{Comparison, Filter, Test};
pub use layout::{ColumnDef, TableDef};
pub use scan::{Rows, Scan, ScanRequest};
pub use store::{Options, TableStore};
pub use table::{TableId, TableInfo};
pub use token::{Fate, Outcome, Token};
pub use transaction::Transaction;
