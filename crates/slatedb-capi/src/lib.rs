//! `libslatedb_capi.so`. The headers in `include/` are the manual of every
//! function here, its safety contract included; this crate only marshals.

#![expect(missing_docs, clippy::missing_safety_doc, reason = "the headers document each item")]

mod batch;
mod callbacks;
mod checkpoint;
mod db;
mod error;
mod instance;
mod log;
mod scan;
mod txn;
mod wait;

pub use batch::*;
pub use callbacks::*;
pub use checkpoint::*;
pub use db::*;
pub use error::*;
pub use instance::*;
pub use log::*;
pub use scan::*;
pub use txn::*;
pub use wait::*;

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_capi_version() -> u32 {
    1
}
