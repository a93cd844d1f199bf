//! How much history is left, and since when garbage has been waiting for a sweep.

use serde::{Deserialize, Serialize};

use super::record::Garbage;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Horizon {
    /// The garbage of records up to here is gone. No later record brings in an
    /// external blob whose base is lower.
    pub(crate) swept: u64,
    pub(crate) any: Option<Unswept>,
    /// Dropped tables and external blobs, which are worth a fold of their own.
    pub(crate) bulky: Option<Unswept>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unswept {
    /// A hint, by any clock, of when to look at the store's.
    pub(crate) since: u64,
    /// The last version that left such garbage.
    pub(crate) last: u64,
}

/// Tells of a sweep that is done.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sweep {
    pub(crate) swept: u64,
    /// By the store's clock.
    pub(crate) time: u64,
}

impl Horizon {
    pub(super) fn apply(&mut self, sweep: Sweep) {
        self.swept = self.swept.max(sweep.swept);
        for unswept in [&mut self.any, &mut self.bulky] {
            let left = unswept.filter(|unswept| unswept.last > sweep.swept);
            *unswept = left.map(|left| Unswept { since: sweep.time, ..left });
        }
    }

    pub(super) fn note(&mut self, version: u64, time: u64, garbage: &[Garbage], drops: bool) {
        if garbage.is_empty() {
            return;
        }
        let is_bulky = drops || garbage.iter().any(|garbage| garbage.blob().is_external());
        for unswept in [&mut self.any].into_iter().chain(is_bulky.then_some(&mut self.bulky)) {
            unswept.get_or_insert(Unswept { since: time, last: version }).last = version;
        }
    }
}
