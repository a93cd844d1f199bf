//! The log on real stores, with faults injected beneath it. `slatebridge-sim` explores
//! what happens when they combine.

mod appends;
mod damage;
mod folds;
mod support;
mod turns;
