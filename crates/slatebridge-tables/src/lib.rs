//! Typed, transactional tables in a bucket, which many processes may write.
//!
//! A [`TableStore`] hands out [`Transaction`]s. Each reads one immutable
//! version plus its own writes, and commits with one entry of a shared log. Values
//! cross the boundary as [`Column`]s of a few physical [`Shape`]s; what they
//! mean is the host's business.
//!
//! Every future here is safe to drop, and none has a deadline of its own.
//! `docs/internals/format.md` describes what is stored, `docs/internals/writers.md` how processes
//! share the log.

#![forbid(unsafe_code)]

mod catalog;
mod coded;
mod column;
mod commit;
mod environment;
mod error;
mod format;
mod format1;
mod frame;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod history;
mod index;
mod keys;
mod maintenance;
mod operate;
mod pack;
mod rowset;
mod scan;
mod segment;
mod store;
mod transaction;

pub use catalog::layout::{ColumnDef, TableDef};
pub use catalog::object::{Object, ObjectKind, ObjectName};
pub use catalog::rules::{ForeignKey, Rules};
pub use catalog::table::{TableId, TableInfo};
/// The earlier name of [`Interpretation`].
pub use column::Interpretation as Order;
pub use column::{Column, Interpretation, Shape, Values};
pub use commit::token::{Fate, Outcome, Token};
pub use error::{Error, Result};
pub use operate::{At, RolledBack, TableChange, Version};
#[doc(hidden)]
pub use operate::{audit, stored};
pub use scan::filter::{Comparison, Filter, Test};
pub use scan::summary::Summary;
pub use scan::{Rows, Scan, ScanRequest};
pub use store::{Options, TableStore};
pub use transaction::Transaction;
