//! Whether a store holds the whole database: checked before each open, and
//! monitored afterwards. `docs/reference/guarantees.md` says what is caught and what cannot be.

pub mod image;
mod inspection;
pub(crate) mod manifests;
mod monitor;
mod salvage;
mod sorted_file;
mod wal;

pub(crate) use inspection::{Inspection, inspect, no_checkpoint};
pub(crate) use monitor::Monitor;

impl crate::Store {
    /// Checks for damage as an open does, without opening. False if there is no database.
    #[doc(hidden)]
    pub async fn inspect(&self) -> crate::Result<bool> {
        Ok(inspect(self, None).await?.manifest.is_some())
    }
}
