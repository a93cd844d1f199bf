//! Randomness and wall time. A simulation supplies both, so that a seed replays.

use std::time::Duration;

use parking_lot::Mutex;
use uuid::Uuid;

/// The ring for which the thresholds of this crate are given.
const FULL_RING: u64 = 4096;

pub(crate) struct Environment {
    /// Without it, ids come from the operating system, because a fork or a cloned
    /// machine copies the state of any generator in the process.
    seeded: Option<Mutex<fastrand::Rng>>,
    pub(crate) log: slatebridge_log::Options,
}

impl Environment {
    pub(crate) fn real() -> Self {
        Self { seeded: None, log: slatebridge_log::Options::default() }
    }

    pub(crate) fn simulated(log: slatebridge_log::Options) -> Self {
        let rng = fastrand::Rng::with_seed(!log.seed).fork();
        Self { seeded: Some(Mutex::new(rng)), log }
    }

    pub(crate) fn uuid(&self) -> Uuid {
        self.seeded.as_ref().map_or_else(Uuid::new_v4, |rng| Uuid::from_u128(rng.lock().u128(..)))
    }

    /// 62 random bits.
    pub(crate) fn nonce(&self) -> u64 {
        self.uuid().as_u64_pair().1 & (u64::MAX >> 2)
    }

    /// Milliseconds since 1970. It may be wrong by any amount.
    pub(crate) fn now(&self) -> u64 {
        (self.log.clock)()
    }

    /// A threshold, lowered for a tiny ring so that short simulations cross it.
    pub(crate) fn scaled(&self, threshold: u64) -> u64 {
        (threshold * self.log.ring.min(FULL_RING) / FULL_RING).max(2)
    }

    /// Sleeps after this many failures in a row, for a jittered time that grows to a second.
    pub(crate) async fn back_off(&self, failures: u32) {
        let half = 5 << failures.min(7);
        tokio::time::sleep(Duration::from_millis(half + self.nonce() % half)).await;
    }
}

pub(crate) fn millis(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}
