//! Operating a database in a bucket: looking at it, checking it, copying it and mending it.
//!
//! Each operation tells key-value databases from table stores by itself. Like the rest of
//! Slatebridge, it waits out an outage for as long as it is polled, and is safe to drop.
//! `docs/guides/operations.md` is the manual, and `docs/guides/copies.md` says how copies are made.

#![forbid(unsafe_code)]

mod backup;
mod compact;
mod copy;
mod doctor;
mod draft;
mod history;
mod insist;
mod journal;
mod lake;
mod lock;
mod meter;
mod peek;
mod place;
mod progress;
mod repair;
mod report;
mod restore;
mod status;
mod stop;
mod survey;
mod transfer;
mod verify;
mod when;

pub use backup::backup;
pub use compact::compact;
pub use doctor::{Check, Diagnosis, Verdict, doctor};
pub use history::{
    History, PastCheckpoint, PastVersion, Rollback, TouchedTable, history, retention, rollback,
};
pub use lake::{LakeCheck, LakeData, check_lake};
pub use meter::{Meter, Request, RequestLog, Totals};
pub use peek::peek;
pub use progress::Progress;
pub use repair::repair;
pub use report::*;
pub use restore::{Point, Restore, restore};
pub use status::{status, usage};
pub use survey::identify;
pub use verify::verify;
pub use when::{find_point, parse_at};
