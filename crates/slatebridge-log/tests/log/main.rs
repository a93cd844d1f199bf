//! The log on real stores, with faults injected beneath it. `slatebridge-sim` explores
//! what happens when they combine.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

mod appends;
mod damage;
mod folds;
mod support;
mod turns;
