//! `libslatedb_capi.so`. The headers in `include/` are the manual of every
//! function here, its safety contract included; this crate only marshals.

#![expect(missing_docs, clippy::missing_safety_doc, reason = "the headers document each item")]

mod admin;
mod batch;
mod callbacks;
mod checkpoint;
mod conflict;
mod db;
mod error;
mod feed;
mod instance;
mod log;
mod rows;
mod savepoint;
mod scan;
mod txn;
mod wait;

pub use admin::*;
pub use batch::*;
pub use callbacks::*;
pub use checkpoint::*;
pub use conflict::*;
pub use db::*;
pub use error::*;
pub use feed::*;
pub use instance::*;
pub use log::*;
pub use rows::*;
pub use savepoint::*;
pub use scan::*;
pub use txn::*;
pub use wait::*;

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_capi_version() -> u32 {
    1
}
