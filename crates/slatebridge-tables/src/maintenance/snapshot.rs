//! Rewriting the object `snapshot`, from which a process attaches without opening SlateDB.
//!
//! It is only a cache, so it is overwritten blindly, and a failure costs only speed.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{BoxFuture, join_all};
use futures::{StreamExt, stream};
use slatebridge::Kind;
use slatebridge::object_store::{self, ObjectStoreExt, PutMode, UpdateVersion};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;

use super::PATIENCE;
use crate::Result;
use crate::catalog::table::Table;
use crate::format::v2::{SNAPSHOT, Snapshot};
use crate::format::{self, BlobId};
use crate::history::{Blob, History, SnapshotAge, WHOLE};
use crate::segment::{self, Directory};

/// The snapshot is rewritten when this many entries follow it, which an attach reads in
/// one round trip. A first commit and a close do so from half as many.
const ENTRIES: u64 = 16;
/// Some stores take one write a second to a name.
const INTERVAL_MILLIS: u64 = 1000;
/// The blobs that it holds, in all and of one table.
const BYTES: u64 = 2 << 20;
const TABLE_BYTES: usize = 512 << 10;
/// Blobs that are not in memory are fetched for this long. The next snapshot adds more.
const FETCH_TIME: Duration = Duration::from_secs(1);
const PARALLEL_TABLES: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Urgency {
    Background,
    /// The process may not commit again, and its caller is waiting.
    LastChance,
}

/// Decides when this process rewrites the snapshot. It says so in its entry, so that
/// the others need not.
pub(crate) struct Snapshots {
    history: Arc<History>,
    writing: Option<AbortOnDropHandle<()>>,
    /// How many entries with commits this process has appended.
    entries: u64,
}

impl Snapshots {
    pub(super) fn new(history: Arc<History>) -> Self {
        Self { history, writing: None, entries: 0 }
    }

    /// Whether the next entry should claim the snapshot. The process may exit as soon as its
    /// first commit is answered, so that one's snapshot is written beside it.
    pub(crate) fn claim(&mut self) -> bool {
        if self.writing.as_ref().is_some_and(|writing| !writing.is_finished()) {
            return false;
        }
        let urgency = if self.entries == 0 { Urgency::LastChance } else { Urgency::Background };
        let is_due = is_due(&self.history, urgency);
        if is_due && self.entries == 0 {
            self.start(urgency);
        }
        is_due
    }

    /// Follows an entry with commits that has landed.
    pub(crate) async fn landed(&mut self, claimed: bool) {
        self.entries += 1;
        if self.entries == 1 {
            self.finish().await;
        } else if claimed {
            self.start(Urgency::Background);
        }
    }

    fn start(&mut self, urgency: Urgency) {
        let history = self.history.clone();
        let task = tokio::spawn(async move { write_snapshot(&history, urgency).await });
        self.writing = Some(AbortOnDropHandle::new(task));
    }

    pub(crate) fn begin_closing(&mut self) {
        if self.entries < 2 {
            return;
        }
        let (history, earlier) = (self.history.clone(), self.writing.take());
        let last = async move {
            if let Some(earlier) = earlier {
                let _ = earlier.await;
            }
            let is_due = || is_due(&history, Urgency::LastChance);
            // A process that has long been idle must not put an old snapshot over a new one.
            let checks = async { futures::try_join!(history.refresh(PATIENCE), verify(&history)) };
            if is_due() && checks.await.is_ok() && is_due() {
                write_snapshot(&history, Urgency::LastChance).await;
            }
        };
        self.writing = Some(AbortOnDropHandle::new(tokio::spawn(last)));
    }

    /// Waits a little for the one that is being written.
    pub(crate) async fn finish(&mut self) {
        if let Some(writing) = &mut self.writing
            && timeout(PATIENCE, writing).await.is_ok()
        {
            self.writing = None;
        }
    }
}

fn is_due(history: &History, urgency: Urgency) -> bool {
    let head = history.head.lock();
    let (Some(mark), Some(age)) = (head.mark, head.snapshot) else { return head.is_anchored };
    let (behind, most) =
        (mark.position.saturating_sub(age.position), history.environment.scaled(ENTRIES));
    let has_rested = history.environment.now().abs_diff(age.time) >= INTERVAL_MILLIS;
    match urgency {
        Urgency::LastChance => behind >= most || behind >= most / 2 && has_rested,
        Urgency::Background => behind >= most && has_rested,
    }
}

/// An attach does not look behind the snapshot, so one of entries that were appended after a
/// restore would hide their hole. A process's first commit has none before it.
async fn verify(history: &History) -> Result<()> {
    Ok(history.log.verify().await?)
}

pub(crate) fn write_snapshot(history: &History, urgency: Urgency) -> BoxFuture<'_, ()> {
    Box::pin(async move {
        if let Err(error) = write(history, urgency).await {
            log::warn!("writing the snapshot failed, so attaches may be slower: {error}");
        }
    })
}

async fn write(history: &History, urgency: Urgency) -> Result<()> {
    let (checkpoint, placements) = {
        let head = history.head.lock();
        (head.checkpoint()?, head.placements.clone())
    };
    let mut tables: Vec<_> = checkpoint.catalog.tables.values().filter(|t| t.rows > 0).collect();
    tables.sort_by_key(|table| table.rows);
    // The blobs of the last snapshot are in memory, as are all that came since.
    let fetches = urgency == Urgency::Background || history.head.lock().snapshot.is_none();
    let deadline = Instant::now() + if fetches { FETCH_TIME } else { Duration::ZERO };
    let loads: Vec<_> =
        tables.into_iter().map(|table| blobs_of(history, table, deadline)).collect();
    let mut loads = stream::iter(loads).buffered(PARALLEL_TABLES).flat_map(stream::iter);
    let (mut blobs, mut room) = (Vec::new(), history.environment.scaled(BYTES) as usize);
    while let Some((id, bytes)) = loads.next().await
        && let Some(left) = room.checked_sub(bytes.len())
    {
        room = left;
        blobs.push((id, bytes));
    }
    drop(loads);
    let age = SnapshotAge { position: checkpoint.mark.position, time: history.environment.now() };
    let snapshot = Snapshot { checkpoint, time: age.time, placements, blobs };
    let bytes = format::encode(SNAPSHOT.as_bytes(), &snapshot)?;
    history.log.sync().await?;
    if urgency == Urgency::Background {
        verify(history).await?;
    }
    history.log.check()?;
    overwrite(history, bytes).await?;
    let known = &mut history.head.lock().snapshot;
    *known = known.filter(|known| known.position > age.position).or(Some(age));
    Ok(())
}

async fn overwrite(history: &History, bytes: Bytes) -> Result<()> {
    let (objects, path) = (history.store.optional_objects(), SNAPSHOT.into());
    match objects.put(&path, bytes.clone().into()).await.map_err(crate::Error::from) {
        // A bucket's policy may allow only conditional writes.
        Err(error) if error.kind() == Some(Kind::Permission) => {}
        result => return result.map(drop),
    }
    let mode = match objects.head(&path).await {
        Err(object_store::Error::NotFound { .. }) => PutMode::Create,
        found => found
            .map(|old| PutMode::Update(UpdateVersion { e_tag: old.e_tag, version: old.version }))?,
    };
    Ok(objects.put_opts(&path, bytes.into(), mode.into()).await.map(drop)?)
}

/// A table's directory, and its newest segments.
async fn blobs_of(history: &History, table: &Table, deadline: Instant) -> Vec<(BlobId, Bytes)> {
    let (mut blobs, mut merged) = (Vec::new(), Vec::new());
    if let Some(id) = table.directory
        && let Some((id, bytes)) = encoded(history, id, deadline).await
    {
        merged = format::decode::<Directory>(&id.key(), &bytes).unwrap_or_default().0;
        blobs.push((id, bytes));
    }
    let segments: Vec<_> = merged.iter().chain(table.loose_segments()).collect();
    let mut room = TABLE_BYTES;
    let newest = segments.into_iter().rev().take_while(|segment| {
        room = room.saturating_sub(segment.bytes as usize);
        room > 0
    });
    let loads = segment::blobs_of(newest).into_iter().map(|id| encoded(history, id, deadline));
    let loads = Vec::from_iter(loads);
    blobs.extend(join_all(loads).await.into_iter().flatten());
    blobs
}

/// An external blob is left out: it takes one request, and no open of SlateDB.
async fn encoded(history: &History, id: BlobId, deadline: Instant) -> Option<(BlobId, Bytes)> {
    let bytes = match history.cache.get((id, WHOLE)) {
        _ if id.is_external() => return None,
        Some(Blob::Encoded(bytes)) => bytes,
        Some(Blob::Segment(data)) => format::encode(&id.key(), &*data).ok()?,
        Some(Blob::Directory(directory)) => format::encode(&id.key(), &*directory).ok()?,
        _ if Instant::now() >= deadline => return None,
        _ => {
            let bytes = timeout_at(deadline, history.stored_blob(id)).await.ok()?.ok()??;
            history.cache.offer(id, Bytes::copy_from_slice(&bytes));
            bytes
        }
    };
    Some((id, bytes))
}
