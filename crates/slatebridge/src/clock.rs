//! Time, as SlateDB and the monitor need it.

use std::pin::Pin;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, TimeDelta, Utc};
use slatedb::{VersionedCompactions, VersionedManifest};
use slatedb_common::{SystemClock, SystemClockTicker};
use tokio::time::Instant;

/// SlateDB refuses a commit, a sorted file or a compaction job that is dated before
/// the last, so one process whose clock ran ahead would lock out all others. This
/// clock goes on from the latest date in the store, when that is still to come.
#[derive(Debug)]
pub(crate) struct Clock {
    start: (DateTime<Utc>, Instant),
    lead_millis: AtomicI64,
}

impl Clock {
    pub(crate) fn starting_at(now: SystemTime) -> Self {
        Self { start: (now.into(), Instant::now()), lead_millis: AtomicI64::new(0) }
    }

    fn own_time(&self) -> DateTime<Utc> {
        self.start.0 + self.start.1.elapsed()
    }

    /// From now on it reads no earlier than `millis` since 1970.
    pub(crate) fn skip_to(&self, millis: i64) {
        let lead = millis.saturating_sub(self.own_time().timestamp_millis());
        self.lead_millis.fetch_max(lead, SeqCst);
    }
}

impl SystemClock for Clock {
    fn now(&self) -> DateTime<Utc> {
        let (own, lead) = (self.own_time(), TimeDelta::milliseconds(self.lead_millis.load(SeqCst)));
        own.checked_add_signed(lead).unwrap_or(own)
    }

    /// Only tests of SlateDB call this.
    fn advance<'a>(&'a self, duration: Duration) -> Pin<Box<dyn Future<Output = ()> + Send + 'a>> {
        self.sleep(duration)
    }

    fn sleep<'a>(&'a self, duration: Duration) -> Pin<Box<dyn Future<Output = ()> + Send + 'a>> {
        Box::pin(tokio::time::sleep(duration))
    }

    fn ticker(&self, duration: Duration) -> SystemClockTicker<'_> {
        SystemClockTicker::new(self, duration)
    }
}

/// The latest date in a manifest, in milliseconds since 1970.
pub(crate) fn latest_in_manifest(manifest: &VersionedManifest) -> i64 {
    let files = manifest.all_sst_views().flat_map(|view| [view.id, view.sst.id.value()]);
    let ids = files.chain(manifest.last_compacted_l0_sst_view_id());
    ids.map(|id| id.timestamp_ms() as i64).fold(manifest.last_l0_clock_tick(), i64::max)
}

/// The latest date among the compaction jobs. A dead worker's job is freed only
/// once its last heartbeat is past.
pub(crate) fn latest_in_jobs(jobs: &VersionedCompactions) -> i64 {
    let dates = jobs.recent_compactions().map(|job| {
        job.id().timestamp_ms().max(job.worker().map_or(0, |worker| worker.last_heartbeat_ms))
    });
    dates.max().map_or(0, |millis| millis as i64)
}

/// A moment by both clocks: the monotonic one stands still while the machine
/// sleeps, and the other can be set back. A simulation has only the first.
#[derive(Clone, Copy)]
pub(crate) struct Moment(Instant, Option<SystemTime>);

impl Moment {
    pub(crate) fn now(simulated: bool) -> Self {
        Self(Instant::now(), (!simulated).then(SystemTime::now))
    }

    pub(crate) fn is_within(self, age: Duration) -> bool {
        self.0.elapsed() < age
            && self.1.is_none_or(|at| at.elapsed().is_ok_and(|since| since < age))
    }

    pub(crate) fn is_no_earlier_than(self, other: Instant) -> bool {
        self.0 >= other
    }
}
