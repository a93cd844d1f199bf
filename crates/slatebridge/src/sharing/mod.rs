//! One database, shared by processes that take turns at being its writer.
//!
//! This is how tables of format 1 were committed, and it remains for them and as
//! released API. Today's tables commit to `slatebridge-log`. They use only the
//! [`View`]s, and a [`Role`] to keep format-1 writers out while they start their log.
//!
//! A process reads through [`View`]s, learns of other processes' writes from a
//! [`Tail`], and writes through its [`Role`]. Nothing here decides whether two
//! writes conflict: whoever becomes the writer must first read what it missed.
//! That is safe because its fence takes the last writer's next WAL object, and
//! is never deleted. The queue in `turns/` affects only speed.

mod queue;
mod role;
mod tail;
mod tidy;
mod view;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use crate::integrity::Monitor;
use crate::{Config, Result, Store};
pub use role::{Role, Writer};
pub use tail::{News, Tail};
use view::Frozen;
pub use view::View;

/// Every open and every cold reader replays up to this many WAL objects.
const WAL_BACKLOG: u64 = 128;
/// Flushed WAL objects only slow listings down, so they are kept no longer than this.
const WAL_MIN_AGE: Duration = Duration::from_secs(60);

/// One process's access to a shared database. Making it sends no request.
pub struct Shared {
    store: Store,
    /// The same store, for every request.
    monitored: Store,
    monitor: Monitor,
    config: Config,
    writer: Mutex<Option<Arc<Writer>>>,
    reader: Mutex<Option<Arc<Frozen>>>,
    /// Held while a reader opens, so that those who need a new one share it.
    opening: tokio::sync::Mutex<()>,
    /// The last WAL object that this process wrote and has taken note of.
    own_wal: AtomicU64,
    /// The last fence that the tail has passed, whoever wrote it.
    last_fence: AtomicU64,
    tasks: Tasks,
}

impl Shared {
    /// Must be called inside a tokio runtime, which then runs all of its tasks.
    pub fn new(store: Store, config: &Config) -> Arc<Self> {
        let mut config = config.clone();
        config.wal_backlog = config.wal_backlog.min(WAL_BACKLOG);
        let collector = config.engine.garbage_collector_options.as_mut();
        if let Some(wal) = collector.and_then(|options| options.wal_options.as_mut()) {
            wal.min_age = wal.min_age.min(WAL_MIN_AGE);
        }
        let (monitored, monitor) = Monitor::start(&store);
        Arc::new(Self {
            store,
            monitored,
            monitor,
            config,
            writer: Mutex::default(),
            reader: Mutex::default(),
            opening: Default::default(),
            own_wal: AtomicU64::new(0),
            last_fence: AtomicU64::new(0),
            tasks: Tasks { tracker: TaskTracker::new(), runtime: Handle::current() },
        })
    }

    /// Where the database lives.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The view at hand, which may be far behind.
    pub fn view(&self) -> Option<View> {
        let writer = self.live_writer().map(View::of_writer);
        writer.or_else(|| self.reader.lock().clone().map(View::of_reader))
    }

    /// A view of every write that was acknowledged before `since`. Fails with
    /// `NotFound` if there is no database.
    pub fn view_since(&self, since: Instant) -> BoxFuture<'_, Result<View>> {
        Box::pin(async move {
            let _opening = self.opening.lock().await;
            let recent = self.reader.lock().clone().filter(|reader| reader.opened > since);
            let reader = match recent {
                Some(reader) => reader,
                None => Arc::new(Frozen::open(self).await?),
            };
            *self.reader.lock() = Some(reader.clone());
            Ok(View::of_reader(reader))
        })
    }

    /// This process's writer, unless it is known to have been displaced.
    fn live_writer(&self) -> Option<Arc<Writer>> {
        self.writer.lock().clone().filter(|writer| writer.is_live(self))
    }

    /// Waits for the background tasks. Close the [`Role`] first.
    pub async fn close(&self) {
        self.reader.lock().take();
        self.tasks.tracker.close();
        self.tasks.tracker.wait().await;
        self.monitor.stop();
    }
}

/// Spawns from any thread, as handles may be dropped outside the runtime.
#[derive(Clone)]
struct Tasks {
    tracker: TaskTracker,
    runtime: Handle,
}

impl Tasks {
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tracker.spawn_on(task, &self.runtime);
    }
}

/// Jittered waits that grow to about a second.
#[derive(Debug, Default)]
pub struct Backoff {
    waits: u32,
}

impl Backoff {
    /// Sleeps for the next wait.
    pub async fn wait(&mut self) {
        let longest = 10 << self.waits.min(7);
        self.waits = self.waits.saturating_add(1);
        sleep(Duration::from_millis(longest / 2 + crate::os_seed() % (longest / 2))).await;
    }
}
