//! What a log takes from its surroundings.

use std::sync::Arc;
use std::time::SystemTime;

/// Milliseconds since 1970. It may be wrong by any amount.
pub type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

/// What a log takes from its surroundings. Waits use tokio's clock.
#[derive(Clone)]
pub struct Options {
    /// Write nothing, and need no right to.
    pub read_only: bool,
    /// The number of cells, at least 2, and the same for all who use one log.
    pub ring: u64,
    /// Seeds the ids. No two open logs may share one.
    pub seed: u64,
    /// Decides only when a claim to fold has lapsed, and whether the machine was suspended.
    pub clock: Clock,
    #[doc(hidden)]
    pub planted: Option<Bug>,
}

impl Default for Options {
    /// Writable, with 4,096 cells and the operating system's randomness and time.
    fn default() -> Self {
        let (high, low) = slatebridge::Uuid::new_v4().as_u64_pair();
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        Self { read_only: false, ring: 4096, seed: high ^ low, clock: Arc::new(now), planted: None }
    }
}

/// A mistake that the simulator switches on, to show that it notices. Nothing else
/// sets one, and no setting leads here.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    OverwriteBeforeTheFold,
    RefusedMeansLost,
    GoneMeansLost,
    GoneMeansEnd,
    SettleByReading,
}
