//! `libslatedb_capi.so`. The headers in `include/` are the manual of every
//! function here, its safety contract included; this crate only marshals.

#![expect(missing_docs, clippy::missing_safety_doc, reason = "the headers document each item")]

mod db;
mod error;
mod scan;
mod txn;
mod wait;

pub use db::*;
pub use error::*;
pub use scan::*;
pub use txn::*;
pub use wait::*;

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_capi_version() -> u32 {
    1
}
