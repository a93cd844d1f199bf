//! When dropped ranges are worth a compaction of their own.

use crate::Result;
use crate::commit::Committer;
use crate::estimate::Files;
use crate::limits::MAX_DROPPED_BYTES;

/// Fewer dropped bytes than this, or than a third of all, wait for ordinary compactions.
const MIN_BYTES: u64 = 4 << 20;
/// Well before commits would be refused for too many records.
const RECORD_BYTES: usize = MAX_DROPPED_BYTES / 16;

/// What the standing drops take.
#[derive(Clone, Copy, Default)]
pub(super) struct Burden {
    hidden_bytes: u64,
    record_bytes: usize,
    stored_bytes: u64,
}

impl Burden {
    pub(super) async fn of(committer: &Committer) -> Result<Self> {
        let dropped = committer.latest.snapshot().dropped.clone();
        let files = Files::of_writer(&committer.engine);
        let mut hidden_bytes = 0;
        for range in dropped.ranges() {
            hidden_bytes += files.stored_bytes(range).await?;
        }
        let stored_bytes = files.manifest.all_sst_views().map(|view| view.estimate_size()).sum();
        Ok(Self { hidden_bytes, record_bytes: dropped.bytes(), stored_bytes })
    }

    /// `left` is what the last such compaction could not remove, because of open transactions.
    pub(super) fn is_due(self, left: Self) -> bool {
        self.hidden_bytes.saturating_sub(left.hidden_bytes) >= MIN_BYTES.max(self.stored_bytes / 3)
            || self.record_bytes >= left.record_bytes + RECORD_BYTES
    }
}
