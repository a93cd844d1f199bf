//! What an operator asks of a table store: its past, a rollback, an audit, and all upkeep at once.

pub mod audit;
mod mend;
mod rewrite;
mod rollback;
pub mod stored;
mod tidy;
mod versions;

pub use rollback::RolledBack;
pub use versions::{At, TableChange, Version};
