//! What single objects of a table store say, for one that may not open as a whole.

use bytes::Bytes;
use slatebridge::Reader;
use slatebridge::object_store::path::Path;
use slatebridge_log::{Entry, Mark};

pub use super::tidy::Standing;
use crate::format::v2::{self, Checkpoint, Snapshot};
use crate::format::{self, BlobId, CHECKPOINT_KEY, Format, MARKER_KEY};
use crate::history::decode_entry;
use crate::{Error, Result};

/// The name of the object that caches the catalog.
pub const SNAPSHOT: &str = v2::SNAPSHOT;
/// The folder of the large blobs.
pub const BLOBS: &str = format::BLOBS_FOLDER;

/// A version, and its place in the log.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The version.
    pub version: u64,
    /// The place.
    pub mark: Mark,
}

impl From<Checkpoint> for Place {
    fn from(checkpoint: Checkpoint) -> Self {
        Self { version: checkpoint.catalog.version, mark: checkpoint.mark }
    }
}

/// What a SlateDB database is to the tables.
#[derive(Clone, Copy, Debug)]
pub enum Folded {
    /// It is no table store.
    Foreign,
    /// A store of format 1, which has no log.
    Format1,
    /// A store of format 2, whose log is folded up to here.
    Format2(Place),
}

/// Reads the marker and the checkpoint.
pub async fn folded(reader: &Reader) -> Result<Folded> {
    match reader.get(MARKER_KEY).await?.filter(|value| format::is_marker(value)) {
        None => Ok(Folded::Foreign),
        Some(marker) if format::read_marker(&marker)? == Format::One => Ok(Folded::Format1),
        Some(_) => {
            let stored = reader.get(CHECKPOINT_KEY).await?;
            let stored = stored.ok_or_else(|| Error::damaged("the key checkpoint is missing"))?;
            Ok(Folded::Format2(format::decode::<Checkpoint>(CHECKPOINT_KEY, &stored)?.into()))
        }
    }
}

/// How far a snapshot reaches.
pub fn snapshot(bytes: &[u8]) -> Result<Place> {
    Ok(format::decode::<Snapshot>(SNAPSHOT.as_bytes(), bytes)?.checkpoint.into())
}

/// The last version in a log entry, unless that is one of the log's own.
pub fn last_version(entry: &Entry) -> Result<Option<u64>> {
    Ok(decode_entry(entry)?.commits.last().map(|commit| commit.record.version))
}

/// The key that starts the checksum of the blob at `path`. `None` if that is no blob's name.
pub fn blob_key(path: &Path) -> Option<Bytes> {
    BlobId::from_path(path).map(BlobId::key)
}
