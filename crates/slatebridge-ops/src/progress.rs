//! How far a long operation has come.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Counts bytes for whoever draws a bar. Clones share the counts.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<(AtomicU64, AtomicU64)>);

impl Progress {
    /// The bytes that are done, and all that are known of so far.
    pub fn bytes(&self) -> (u64, u64) {
        (self.0.0.load(Relaxed), self.0.1.load(Relaxed))
    }

    pub(crate) fn expect_more(&self, bytes: u64) {
        self.0.1.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn advance(&self, bytes: u64) {
        self.0.0.fetch_add(bytes, Relaxed);
    }
}
