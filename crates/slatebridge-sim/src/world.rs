//! What one run shares: its randomness, its time, its faults, its bucket and its trace.

use std::fmt::{Arguments, Display};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use crate::bucket::Bucket;
use crate::ledger::Ledger;
use crate::plant::Plant;

/// Where the bucket's clock starts, in seconds since 1970.
const START: u64 = 1_800_000_000;

/// Ends the run, and with it the process, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($why:tt)+) => {
        if !$condition {
            $crate::world::fail(format_args!($($why)+))
        }
    };
}
pub(crate) use require;

pub fn fail(why: impl Display) -> ! {
    println!("FAILED: {why}");
    std::process::exit(1)
}

/// For results that no fault may spoil.
pub fn must<T, E: Display>(result: Result<T, E>) -> T {
    result.unwrap_or_else(|error| fail(format_args!("unexpected error: {error}")))
}

/// How often each thing goes wrong. Every run leaves some out, so that the rest go deep.
#[derive(Debug)]
pub struct Faults {
    /// A request fails and does nothing.
    pub failure: f64,
    /// A PUT is answered "already exists" and does nothing, as with a 409.
    pub conflict: f64,
    pub lost_reply: f64,
    /// A PUT is carried out, and then again, as by a client that saw no reply.
    pub repeat: f64,
    /// A write fails, and is carried out much later.
    pub late: f64,
    /// A request or its reply takes long.
    pub slow: f64,
    /// The process stops at a request for long.
    pub stop: f64,
    pub kill: f64,
    /// An entry is stored with another line, or a knock is lost.
    pub garble: f64,
    pub wild_clock: f64,
    /// A caller stops waiting for its commit.
    pub impatience: f64,
}

pub struct World {
    pub ring: u64,
    pub plant: Option<Plant>,
    pub faults: Faults,
    /// The longest that a request takes each way, when it is not slow.
    pub latency: Duration,
    pub bucket: Mutex<Bucket>,
    pub ledger: Mutex<Ledger>,
    random: Mutex<fastrand::Rng>,
    calm_since: OnceLock<Instant>,
    began: Instant,
    trace: Mutex<DefaultHasher>,
    prints_trace: bool,
}

impl World {
    pub fn new(seed: u64, rings: &[u64], plant: Option<Plant>, prints_trace: bool) -> Arc<Self> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rate = |most: f64| if random.bool() { most * random.f64() } else { 0.0 };
        let faults = Faults {
            failure: rate(0.1),
            conflict: rate(0.15),
            lost_reply: rate(0.15),
            repeat: rate(0.15),
            late: rate(0.15),
            slow: rate(0.08),
            stop: rate(0.02),
            kill: rate(0.01),
            garble: rate(0.2),
            wild_clock: rate(1.0),
            impatience: rate(0.5),
        };
        let ring = rings[random.usize(..rings.len())];
        let world = Self {
            ring,
            plant,
            faults,
            latency: Duration::from_millis([1, 4, 20, 60][random.usize(..4)]),
            bucket: Mutex::new(Bucket::new(ring, plant, random.bool())),
            ledger: Mutex::default(),
            random: Mutex::new(random),
            calm_since: OnceLock::new(),
            began: Instant::now(),
            trace: Mutex::default(),
            prints_trace,
        };
        world.note(format_args!("ring {ring}, latency {:?}, {:?}", world.latency, world.faults));
        Arc::new(world)
    }

    pub fn number(&self, range: Range<u64>) -> u64 {
        self.random.lock().u64(range)
    }

    pub fn seed(&self) -> u64 {
        self.number(0..u64::MAX)
    }

    pub fn chance(&self, probability: f64) -> bool {
        self.random.lock().f64() < probability
    }

    /// A chance that is gone once faults have ended.
    pub fn strikes(&self, probability: f64) -> bool {
        self.calm_since.get().is_none() && self.chance(probability)
    }

    /// A time up to `longest`, of any order of magnitude from a millisecond on.
    pub fn span(&self, longest: Duration) -> Duration {
        let millis = (longest.as_millis() as f64 + 1.0).powf(self.random.lock().f64());
        Duration::from_millis(millis as u64)
    }

    pub async fn pause(&self, longest: Duration) {
        sleep(self.span(longest)).await;
    }

    pub fn had_faults_since(&self, since: Instant) -> bool {
        self.calm_since.get().is_none_or(|calm| since <= *calm)
    }

    pub fn end_faults(&self) {
        self.note(format_args!("faults end"));
        self.calm_since.get_or_init(Instant::now);
    }

    /// The true time, which is the bucket's.
    pub fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(START) + self.began.elapsed()
    }

    pub fn note(&self, event: Arguments) {
        let line = format!("{:>9.3} {event}", self.began.elapsed().as_secs_f64());
        line.hash(&mut *self.trace.lock());
        if self.prints_trace {
            println!("{line}");
        }
    }

    /// Stands for all that was noted.
    pub fn digest(&self) -> u64 {
        self.trace.lock().finish()
    }
}
