//! Records that maintenance wants in the log.

use crate::catalog::Catalog;
use crate::catalog::horizon::{Horizon, Sweep};
use crate::catalog::record::{Change, Garbage};
use crate::commit::Staged;
use crate::history::History;

/// A change that alters no row.
pub(crate) struct Chore {
    pub(crate) change: Change,
    pub(crate) staged: Staged,
    /// Beyond the garbage that applying the change finds.
    pub(crate) garbage: Vec<Garbage>,
    /// If it claims a sweep, the horizon by which that was due.
    pub(crate) claims: Option<Horizon>,
}

impl Chore {
    pub(super) fn sweep(history: &History, sweep: Sweep, claims: Option<Horizon>) -> Self {
        Self {
            change: Change::Sweep(sweep),
            staged: Staged::new(history),
            garbage: Vec::new(),
            claims,
        }
    }

    /// False if it has been overtaken.
    pub(crate) fn fits(&self, tip: &Catalog) -> bool {
        let dates = |horizon: Horizon| [horizon.any, horizon.bulky].map(|u| u.map(|u| u.since));
        match &self.change {
            Change::Merge(id, merge) => {
                self.staged.outlasts(tip.horizon)
                    && tip
                        .tables
                        .get(id)
                        .is_some_and(|table| table.directory == merge.old_directory)
            }
            _ => self.claims.is_none_or(|due| dates(due) == dates(tip.horizon)),
        }
    }
}
