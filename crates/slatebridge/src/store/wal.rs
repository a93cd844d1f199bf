//! The write-ahead log: what one writer knows of it, and what its objects hold.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use bytes::Bytes;
use parking_lot::Mutex;
use slatedb::object_store::memory::InMemory;
use slatedb::object_store::path::Path;
use slatedb::object_store::{self, ObjectStoreExt};
use slatedb::{RowEntry, WalReader};
use tokio_util::task::AbortOnDropHandle;

use super::names::Series;
use super::seal::WalEnd;
use crate::{Error, Result};

/// What is known of one writer's log. SlateDB writes its objects one at a time.
#[derive(Debug, Default)]
pub(crate) struct WalState {
    in_doubt: AtomicBool,
    last_id: AtomicU64,
    bytes: AtomicU64,
    end: Mutex<WalEnd>,
}

impl WalState {
    /// Whether an object was sent that may or may not have been stored.
    pub(crate) fn in_doubt(&self) -> bool {
        self.in_doubt.load(SeqCst)
    }

    /// The id of the last object that this writer stored, its fence included.
    pub(crate) fn last_id(&self) -> u64 {
        self.last_id.load(SeqCst)
    }

    /// How much this writer has logged.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(SeqCst)
    }

    /// What the next manifest's seal may say.
    pub(super) fn end(&self) -> WalEnd {
        *self.end.lock()
    }

    /// Keeps whichever reaches further: `end`, or what was known.
    pub(crate) fn learn(&self, end: WalEnd) {
        let mut known = self.end.lock();
        if end.last > known.last {
            *known = end;
        }
    }

    pub(super) fn stored(&self, id: u64, bytes: usize) {
        self.last_id.fetch_max(id, SeqCst);
        self.bytes.fetch_add(bytes as u64, SeqCst);
        match self.end() {
            _ if bytes > 0 => self.learn(WalEnd { last_commit: id, last: id }),
            end if end.last + 1 == id => self.learn(WalEnd { last: id, ..end }),
            _ => {}
        }
    }

    /// Follows one attempt at an object that holds commits.
    pub(super) async fn attempt<T>(
        &self,
        attempt: impl Future<Output = object_store::Result<T>>,
    ) -> object_store::Result<T> {
        let was_in_doubt = self.in_doubt.swap(true, SeqCst);
        let result = attempt.await;
        match &result {
            Ok(_) => self.in_doubt.store(false, SeqCst),
            // A local store turns down SlateDB's first form of the request unsent.
            Err(object_store::Error::NotImplemented { .. }) => {
                self.in_doubt.store(was_in_doubt, SeqCst)
            }
            Err(_) => {}
        }
        result
    }
}

/// The rows of an object. A fence, which is empty, has none.
pub(crate) async fn decode(id: u64, bytes: Bytes) -> Result<Vec<RowEntry>> {
    if bytes.is_empty() {
        return Ok(Vec::new());
    }
    let damaged = |why: String| Error::damaged(Series::Wal.path(id), why);
    // In a task, because SlateDB may panic on a damaged footer.
    match AbortOnDropHandle::new(tokio::spawn(rows(id, bytes))).await {
        // SlateDB takes a few bytes for a fence.
        Ok(Ok(rows)) if rows.is_empty() => Err(damaged("is cut short".into())),
        Ok(Ok(rows)) => Ok(rows),
        Ok(Err(error)) => Err(damaged(format!("cannot be read ({error})"))),
        Err(lost) if lost.is_panic() => Err(damaged("cannot be read".into())),
        Err(lost) => Err(lost.into()),
    }
}

/// SlateDB decodes only from a store, with several requests, so it gets one in memory.
async fn rows(id: u64, bytes: Bytes) -> Result<Vec<RowEntry>> {
    let memory = InMemory::new();
    memory.put(&Series::Wal.path(id), bytes.into()).await?;
    let mut entries = WalReader::new(Path::ROOT, Arc::new(memory)).get(id).iterator().await?;
    let mut rows = Vec::new();
    while let Some(row) = entries.next().await? {
        rows.push(row);
    }
    Ok(rows)
}
