//! Durable transactions on [SlateDB](https://slatedb.io), the database that
//! lives in an object store.
//!
//! ```
//! use slatebridge::{Config, Database, Store};
//!
//! # #[tokio::main]
//! # async fn main() -> slatebridge::Result<()> {
//! let config = Config::default();
//! let store = Store::connect("memory://", "app", &config).await?;
//! let db = Database::open(store, &config).await?;
//!
//! let txn = db.begin()?;
//! txn.put(b"key", b"value")?;
//! txn.commit().await?; // The store has it now.
//!
//! assert_eq!(db.begin()?.get(b"key").await?.as_deref(), Some(&b"value"[..]));
//! db.close().await
//! # }
//! ```
//!
//! The crate spawns tasks on the caller's tokio runtime, but creates no runtime
//! or thread. It waits out an outage for as long as it is polled, so deadlines
//! are the caller's, and every future is safe to drop.

#![forbid(unsafe_code)]

// An `async fn` is compiled again in every crate that awaits it, and SlateDB's
// are large. So they are awaited inside plain functions that return a `BoxFuture`.

mod cache;
mod changes;
mod checkpoint;
mod clock;
mod clone;
mod commit;
mod config;
mod counter;
mod database;
mod dropped;
mod engine;
mod error;
mod estimate;
mod feed;
mod flusher;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod integrity;
mod lifetime;
pub mod limits;
mod range;
mod reader;
mod reserved;
mod scan;
pub mod sharing;
mod source;
mod statistics;
mod store;
mod transaction;
pub mod upkeep;

pub use bytes::Bytes;
pub use slatedb::{self, object_store};
pub use uuid::Uuid;

pub use checkpoint::Checkpoint;
pub use commit::Pending;
pub use config::{Config, FlushPolicy};
pub use database::Database;
pub use error::{Code, Error, Kind, Result};
pub use estimate::Estimate;
pub use feed::{Change, ChangeKind, Feed};
#[doc(hidden)]
pub use integrity::image;
pub use range::{KeyRange, Order};
pub use reader::Reader;
pub use scan::{Row, Scan};
pub use statistics::Statistic;
#[doc(hidden)]
pub use store::Lookup;
pub use store::Store;
#[doc(hidden)]
pub use store::folder::swap;
pub use transaction::{Isolation, Savepoint, Transaction};

/// From the operating system, because a fork copies any generator in the process.
fn os_seed() -> u64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}
