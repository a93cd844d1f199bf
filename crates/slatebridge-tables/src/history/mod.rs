//! What this process knows of the store: its newest version, its records and its blobs.

mod blobs;
mod cache;
mod chunks;
mod folded;
mod head;
mod load;
mod objects;
mod past;
mod records;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use slatebridge::sharing::Shared;
use slatebridge::{Config, Store};
use slatebridge_log::{Entry, Log, Read, Turn};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::catalog::Catalog;
use crate::environment::Environment;
use crate::format::v2::{BATCH_KEY, Batch, Checkpoint};
use crate::format1::Follower;
use crate::maintenance::PATIENCE;
use crate::{Error, Result, format};
pub(crate) use cache::{Blob, Cache, WHOLE};
pub(crate) use head::{Head, SnapshotAge};
pub(crate) use records::{PAGE, stored_records};

/// A process that is this many entries behind, and has more to read, tries the snapshot.
const FAR_BEHIND: u64 = 64;

pub(crate) struct History {
    pub(crate) store: Store,
    pub(crate) config: Config,
    pub(crate) environment: Environment,
    /// What this process was asked to keep. The store may ask for more.
    pub(crate) own_retention: Duration,
    /// It sends nothing until the store is known to have format 2.
    pub(crate) log: Log,
    /// Readers of SlateDB, which are opened only when needed.
    pub(crate) shared: Arc<Shared>,
    pub(crate) cache: Cache,
    /// The bytes that running transactions hold.
    pub(crate) held: AtomicUsize,
    /// Of what transactions stored and did not commit.
    pub(crate) deletions: TaskTracker,
    pub(crate) closed: CancellationToken,
    pub(crate) head: Mutex<Head>,
    /// Held while a store that is not known to have format 2 is read.
    follower: tokio::sync::Mutex<Follower>,
    /// The head includes every commit acknowledged before this.
    checked: Mutex<Option<Instant>>,
    /// Whether it was loaded from the snapshot, without opening SlateDB.
    skipped_database: AtomicBool,
    /// Cancelled when SlateDB is opened instead, which inspects it too.
    opens_database: CancellationToken,
    inspected: tokio::sync::OnceCell<()>,
    /// The past version that was last rebuilt.
    rebuilt: Mutex<Option<Arc<Catalog>>>,
}

impl History {
    pub(crate) fn new(
        store: Store,
        config: Config,
        cache: Cache,
        environment: Environment,
        own_retention: Duration,
    ) -> Self {
        let shared = Shared::new(store.clone(), &config);
        Self {
            log: Log::open(store.clone(), environment.log.clone()),
            follower: Follower::new(&shared).into(),
            store,
            config,
            environment,
            own_retention,
            shared,
            cache,
            held: AtomicUsize::new(0),
            deletions: TaskTracker::new(),
            closed: CancellationToken::new(),
            head: Mutex::default(),
            checked: Mutex::default(),
            skipped_database: AtomicBool::new(false),
            opens_database: CancellationToken::new(),
            inspected: Default::default(),
            rebuilt: Mutex::default(),
        }
    }

    pub(crate) fn latest(&self) -> Arc<Catalog> {
        self.head.lock().catalog.clone()
    }

    /// How long replaced data is kept.
    pub(crate) fn retention(&self) -> Duration {
        self.own_retention.max(Duration::from_millis(self.latest().retention))
    }

    /// The latest version and its place in the log, which format 1 lacks.
    pub(crate) fn checkpoint(&self) -> Result<Checkpoint> {
        self.head.lock().checkpoint()
    }

    pub(crate) fn is_anchored(&self) -> bool {
        self.head.lock().is_anchored
    }

    pub(crate) fn can_append(&self) -> bool {
        let head = self.head.lock();
        head.is_anchored && head.has_read_log
    }

    pub(crate) fn has_log(&self) -> bool {
        self.head.lock().mark.is_some()
    }

    /// Learns of every commit acknowledged more than `staleness` ago.
    pub(crate) fn refresh(&self, staleness: Duration) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let asked = Instant::now();
            let is_fresh = || {
                self.checked.lock().is_some_and(|checked| {
                    checked.checked_add(staleness).is_none_or(|until| until > asked)
                })
            };
            if !is_fresh() && !self.has_log() {
                let mut follower = self.follower.lock().await;
                let began = Instant::now();
                if !is_fresh() && !self.has_log() {
                    if !follower.poll(self).await? && !self.load_database(&mut follower).await? {
                        return Err(Error::damaged(
                            "manifest/ is missing, or the store was replaced",
                        ));
                    }
                    if !self.has_log() {
                        self.note_checked(began);
                        return Ok(());
                    }
                }
            }
            if is_fresh() { Ok(self.log.check()?) } else { self.read_log(None).await }
        })
    }

    fn note_checked(&self, at: Instant) {
        let mut checked = self.checked.lock();
        *checked = checked.max(Some(at));
    }

    /// Applies the log up to its end: as of now, or as of the call that gave `turn`.
    pub(crate) async fn read_log(&self, turn: Option<&Turn>) -> Result<()> {
        let asked = Instant::now();
        let mut behind = Some(0);
        loop {
            let mark = self.checkpoint()?.mark;
            match turn.map_or_else(|| self.log.read(mark), |turn| turn.read(mark)).await? {
                Read::End(entries) => break self.apply(&entries)?,
                Read::More(entries) => {
                    self.apply(&entries)?;
                    behind = behind.map(|behind| behind + entries.len() as u64);
                    if behind.take_if(|behind| *behind >= FAR_BEHIND).is_some() {
                        self.load_snapshot().await?;
                    }
                }
                Read::Gone => self.skip_past(mark).await?,
            }
        }
        self.head.lock().has_read_log = true;
        if turn.is_none() {
            self.note_checked(asked);
        }
        Ok(())
    }

    /// Applies what the log has come across, mostly without a request.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let known = self.log.head().position;
        self.apply(&self.log.known(self.checkpoint()?.mark))?;
        // A snapshot can take the catalog past the log, whose reader may then be cancelled.
        let applied = self.checkpoint()?.mark.position;
        if applied < known || applied > self.log.head().position {
            self.read_log(None).await?;
        }
        Ok(())
    }

    /// Applies those of `entries` that no other caller has. The catalog is copied once.
    fn apply(&self, entries: &[Entry]) -> Result<()> {
        let mut head = self.head.lock();
        let applied = head.mark.map_or(0, |mark| mark.position);
        let (mut catalog, mut batches) = (head.catalog.clone(), Vec::new());
        for entry in entries.iter().filter(|entry| entry.mark.position > applied) {
            let batch = decode_entry(entry)?;
            for commit in &batch.commits {
                Arc::make_mut(&mut catalog).replay(&commit.record)?;
            }
            batches.push((entry.mark, batch));
        }
        head.catalog = catalog;
        for (mark, batch) in batches {
            self.pass(&mut head, mark, &batch);
            self.cache_blobs(batch);
        }
        Ok(())
    }

    /// Takes note of an entry that this process has appended, which gave `after`.
    pub(crate) fn publish(&self, after: Checkpoint, batch: &Batch) {
        let mut head = self.head.lock();
        if head.mark.is_some_and(|mark| mark.position + 1 == after.mark.position) {
            head.catalog = after.catalog;
            self.pass(&mut head, after.mark, batch);
        }
    }

    fn pass(&self, head: &mut Head, mark: slatebridge_log::Mark, batch: &Batch) {
        // Reading an entry is quicker than opening SlateDB, even after its fold.
        let forgettable = self.log.folded().saturating_sub(self.environment.scaled(256));
        head.pass(mark, batch, forgettable);
        batch.commits.iter().for_each(|commit| self.cache.note_garbage(&commit.record.garbage));
    }

    fn cache_blobs(&self, batch: Batch) {
        for (id, bytes) in batch.commits.into_iter().flat_map(|commit| commit.blobs) {
            self.cache.offer(id, bytes);
        }
    }

    pub(crate) async fn close(&self) {
        self.closed.cancel();
        self.deletions.close();
        let deletions = tokio::time::timeout(PATIENCE, self.deletions.wait());
        let _ = futures::join!(self.log.close(), self.shared.close(), deletions);
    }
}

pub(crate) fn decode_entry(entry: &Entry) -> Result<Batch> {
    match entry.payload.is_empty() {
        true => Ok(Batch::default()),
        false => format::decode_at(&entry.mark.position, BATCH_KEY, &entry.payload),
    }
}
