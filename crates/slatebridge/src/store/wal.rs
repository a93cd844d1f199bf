//! Writes of the write-ahead log, driven to a certain outcome.
//!
//! SlateDB takes "already exists" for a rival's fence and stops. But the object
//! may be our own, from an attempt whose reply was lost, and S3 gives the same
//! answer while an earlier attempt is still in flight. Reading the object back
//! tells these apart: a new writer starts with an empty fence object, which is
//! never deleted, so data under our next id can only be ours.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use slatedb::object_store::path::Path;
use slatedb::object_store::{
    Error, ObjectStore, ObjectStoreExt, PutMode, PutOptions, PutPayload, PutResult, Result,
};

/// What is known of one writer's log. SlateDB writes its objects one at a time.
#[derive(Debug, Default)]
pub(crate) struct WalState {
    in_doubt: AtomicBool,
    last_id: AtomicU64,
    bytes: AtomicU64,
}

/// The id of the WAL object at `location`.
pub(crate) fn object_id(location: &Path) -> Option<u64> {
    location.as_ref().strip_prefix("wal/")?.strip_suffix(".sst")?.parse().ok()
}

pub(crate) fn object_path(id: u64) -> Path {
    format!("wal/{id:020}.sst").into()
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

    pub(crate) fn last_path(&self) -> Path {
        object_path(self.last_id())
    }

    /// How much this writer has logged.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(SeqCst)
    }

    pub(super) fn stored(&self, id: u64, bytes: usize) {
        self.last_id.fetch_max(id, SeqCst);
        self.bytes.fetch_add(bytes as u64, SeqCst);
    }

    /// One attempt at an object that holds data.
    pub(super) async fn put(
        &self,
        objects: &dyn ObjectStore,
        location: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let was_in_doubt = self.in_doubt.swap(true, SeqCst);
        let result = match objects.put_opts(location, payload.clone(), options).await {
            Err(taken @ Error::AlreadyExists { .. }) => {
                resolve(objects, location, payload, taken).await
            }
            result => result,
        };
        match &result {
            Ok(_) | Err(Error::AlreadyExists { .. }) => self.in_doubt.store(false, SeqCst),
            // A local store turns down SlateDB's first form of the request unsent.
            Err(Error::NotImplemented { .. }) => self.in_doubt.store(was_in_doubt, SeqCst),
            Err(_) => {}
        }
        result
    }
}

async fn resolve(
    objects: &dyn ObjectStore,
    location: &Path,
    payload: PutPayload,
    taken: Error,
) -> Result<PutResult> {
    let found = match objects.get(location).await {
        // Our earlier attempt is in flight, or was collected long since. SlateDB
        // retries a generic error.
        Err(Error::NotFound { source, .. }) => return Err(Error::Generic { store: "WAL", source }),
        found => found?.bytes().await?,
    };
    if !found.iter().eq(payload.iter().flatten()) {
        return Err(taken);
    }
    // Ours. A local write may have failed between its link and its last fsync,
    // so only a write that succeeds proves it durable.
    objects.put_opts(location, payload, PutMode::Overwrite.into()).await
}
