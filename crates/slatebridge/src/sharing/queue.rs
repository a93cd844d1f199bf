//! A first-come, first-served queue made of objects.
//!
//! It only saves processes from disturbing each other. Two of them may both
//! believe that they are first, and then fencing decides.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use slatedb::object_store::path::Path;
use slatedb::object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Shared;
use crate::Result;
use crate::store::Requests;

/// A ticket is rewritten this often, to show that its process runs.
const HEARTBEAT: Duration = Duration::from_millis(400);
/// A ticket that is seen unchanged for this long is removed.
const SILENCE: Duration = Duration::from_secs(2);
/// A ticket this much older than our own, by the store's clock, is removed at once.
const ABANDONED: Duration = Duration::from_secs(5);
/// The wait between two looks at the queue, for each ticket ahead.
const POLL: Duration = Duration::from_millis(15);
const SLOWEST_POLL: Duration = Duration::from_millis(200);
/// A process gives way to those who arrive with it no more often than this.
const REJOINS: u32 = 8;

/// A place in a queue. Dropping it leaves the queue.
pub(super) struct QueueEntry {
    store: Requests,
    folder: Path,
    path: Path,
    lease: Arc<Mutex<Option<Instant>>>,
    /// How many were behind it when it came first.
    pub(super) behind: u32,
    _leave: DropGuard,
}

impl QueueEntry {
    /// Joins the queue in `folder`, and waits until no one is ahead.
    pub(super) async fn wait_in(shared: &Shared, folder: &str) -> Result<Self> {
        let (store, folder) = (shared.monitored.requests(), Path::from(folder));
        let mut tickets = list(&store, &folder).await?;
        let mut rejoins = 0;
        loop {
            let mut ticket = Self::join(shared, folder.clone(), &tickets).await?;
            tickets = list(&store, &folder).await?;
            // One that took its number at the same moment and sorts later may have
            // looked before this ticket was there, and believe that it is first.
            if rejoins == REJOINS || tickets.iter().all(|meta| meta.location <= ticket.path) {
                ticket.wait(tickets).await?;
                return Ok(ticket);
            }
            rejoins += 1;
        }
    }

    async fn join(shared: &Shared, folder: Path, tickets: &[ObjectMeta]) -> Result<Self> {
        let last = tickets.iter().filter_map(number).max();
        let number = last.map_or(0, |last| last.saturating_add(1));
        let path = folder.clone().join(format!("{number:020}-{:016x}", shared.monitored.seed()));
        let left = CancellationToken::new();
        let lease = Arc::<Mutex<_>>::default();
        let ticket = Self {
            store: shared.monitored.requests(),
            folder,
            path,
            lease: lease.clone(),
            behind: 0,
            _leave: left.clone().drop_guard(),
        };
        shared.tasks.spawn(keep(
            shared.monitored.optional_objects(),
            ticket.path.clone(),
            lease,
            left,
        ));
        // Conditional, for a bucket that allows nothing else. There the heartbeats fail, which costs only speed.
        ticket.store.create(&ticket.path, "0".into()).await?;
        Ok(ticket)
    }

    async fn wait(&mut self, mut tickets: Vec<ObjectMeta>) -> Result<()> {
        let mut seen: HashMap<Path, (ObjectMeta, Instant)> = HashMap::new();
        let mut asked = Instant::now();
        loop {
            let ours = tickets.iter().find(|meta| meta.location == self.path);
            let mut ahead = HashMap::new();
            for meta in tickets.iter().filter(|meta| meta.location < self.path) {
                let unchanged = seen.get(&meta.location).filter(|(before, _)| before == meta);
                let since = unchanged.map_or_else(Instant::now, |(_, since)| *since);
                let age = ours.and_then(|o| (o.last_modified - meta.last_modified).to_std().ok());
                if asked.saturating_duration_since(since) > SILENCE || age > Some(ABANDONED) {
                    let _ = self.store.objects.delete(&meta.location).await;
                } else {
                    ahead.insert(meta.location.clone(), (meta.clone(), since));
                }
            }
            if ahead.is_empty() {
                self.behind =
                    tickets.iter().filter(|meta| meta.location > self.path).count() as u32;
                return Ok(());
            }
            sleep((POLL * ahead.len() as u32).min(SLOWEST_POLL)).await;
            (seen, asked) = (ahead, Instant::now());
            tickets = list(&self.store, &self.folder).await?;
        }
    }

    /// Leaves the queue after `time`, unless this is called again. A process whose
    /// work hangs still has a heartbeat, and must not hold the others up.
    pub(super) fn lease(&self, time: Duration) {
        *self.lease.lock() = Some(Instant::now() + time);
    }

    pub(super) fn has_lapsed(&self) -> bool {
        has_run_out(&self.lease)
    }

    /// Whether anyone else is in the queue. When in doubt, no: they can still fence.
    pub(super) async fn has_company(&self) -> bool {
        let listed = timeout(SILENCE, list(&self.store, &self.folder)).await;
        matches!(listed, Ok(Ok(tickets)) if tickets.iter().any(|meta| meta.location != self.path))
    }
}

fn has_run_out(lease: &Mutex<Option<Instant>>) -> bool {
    lease.lock().is_some_and(|end| end < Instant::now())
}

/// Keeps a ticket alive, which also puts it back if it was taken for dead.
async fn keep(
    objects: Arc<dyn ObjectStore>,
    path: Path,
    lease: Arc<Mutex<Option<Instant>>>,
    left: CancellationToken,
) {
    for beat in 1_u64.. {
        if left.run_until_cancelled(sleep(HEARTBEAT)).await.is_none() || has_run_out(&lease) {
            break;
        }
        let _ = timeout(SILENCE, objects.put(&path, beat.to_string().into())).await;
    }
    let _ = timeout(SILENCE, objects.delete(&path)).await;
}

async fn list(store: &Requests, folder: &Path) -> Result<Vec<ObjectMeta>> {
    let mut tickets = store.list(folder.as_ref()).await?;
    tickets.retain(|meta| number(meta).is_some());
    Ok(tickets)
}

fn number(ticket: &ObjectMeta) -> Option<u64> {
    ticket.location.filename()?.split_once('-')?.0.parse().ok()
}
