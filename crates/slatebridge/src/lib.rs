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

mod checkpoint;
mod clock;
mod commit;
mod config;
mod database;
mod engine;
mod error;
mod flusher;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod integrity;
pub mod limits;
mod reader;
mod scan;
pub mod sharing;
mod source;
mod store;
mod transaction;
pub mod upkeep;
mod write_set;

pub use bytes::Bytes;
pub use slatedb::{self, object_store};
pub use uuid::Uuid;

pub use checkpoint::Checkpoint;
pub use commit::Pending;
pub use config::{Config, FlushPolicy};
pub use database::Database;
pub use error::{Code, Error, Kind, Result};
#[doc(hidden)]
pub use integrity::image;
pub use reader::Reader;
pub use scan::{KeyRange, Order, Row, Scan};
#[doc(hidden)]
pub use store::Lookup;
pub use store::Store;
#[doc(hidden)]
pub use store::folder::swap;
pub use transaction::{Isolation, Transaction};

/// From the operating system, because a fork copies any generator in the process.
fn os_seed() -> u64 {
    let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
    high ^ low
}
