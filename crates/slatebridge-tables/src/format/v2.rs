//! The values that format 2 adds: log entries, the snapshot, and what a fold keeps.
//!
//! The catalog and its records are stored as `crate::catalog` declares them.
//! `fixtures/stored/tables-2` holds them all to their encoding.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use slatebridge_log::Mark;

use super::{BlobId, Stored};
use crate::catalog::Catalog;
use crate::catalog::record::Record;
use crate::{Error, Result};

/// The name of an object, and the key in its checksum.
pub(crate) const SNAPSHOT: &str = "snapshot";
/// The key in the checksum of every log entry.
pub(crate) const BATCH_KEY: &[u8] = b"batch";
pub(crate) const FOLD_KEY: &[u8] = b"fold";

/// The payload of a log entry: the commits that were stored together.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub(crate) commits: Vec<Commit>,
    /// Its writer is rewriting the snapshot, so no one else need.
    pub(crate) claims_snapshot: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Commit {
    pub(crate) record: Record,
    /// Its blobs, each in its envelope. An external one has no bytes here.
    pub(crate) blobs: Vec<(BlobId, Bytes)>,
}

impl Stored for Batch {
    const NAME: &str = "log entry";

    fn validate(&mut self) -> Result<()> {
        self.commits.iter_mut().try_for_each(|commit| commit.record.validate())
    }
}

/// The catalog as of a place in the log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub(crate) mark: Mark,
    pub(crate) catalog: Arc<Catalog>,
}

impl Stored for Checkpoint {
    const NAME: &str = "checkpoint";

    fn validate(&mut self) -> Result<()> {
        if self.mark.position > u64::MAX >> 1 {
            return Err(Error::invalid("its place in the log is out of range"));
        }
        Arc::make_mut(&mut self.catalog).validate()
    }
}

/// Which entry holds a version's record and blobs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Placement {
    pub(crate) version: u64,
    pub(crate) position: u64,
    pub(crate) series: Option<u64>,
}

/// All that an attach needs, in one object. It is only a cache.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) checkpoint: Checkpoint,
    /// By its writer's clock. It decides only when the next is written.
    pub(crate) time: u64,
    /// Of the last versions, among them all that are not folded.
    pub(crate) placements: VecDeque<Placement>,
    pub(crate) blobs: Vec<(BlobId, Bytes)>,
}

impl Stored for Snapshot {
    const NAME: &str = "object";

    fn validate(&mut self) -> Result<()> {
        let positions = 1..=self.checkpoint.mark.position;
        if !self.placements.iter().all(|placement| positions.contains(&placement.position)) {
            return Err(Error::invalid("it places a version outside the log"));
        }
        self.checkpoint.validate()
    }
}

/// How far folds and sweeps have come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FoldState {
    /// That of the checkpoint.
    pub(crate) mark: Mark,
    /// The garbage of records up to here is gone, so older versions may be unreadable.
    pub(crate) swept: u64,
    /// Records up to here are gone.
    pub(crate) trimmed: u64,
    /// Of some unswept versions, oldest first.
    pub(crate) stamps: Vec<Stamp>,
    /// External blobs that nothing needs, and that may not be deleted yet.
    pub(crate) doomed: Vec<BlobId>,
    /// The search for orphans goes on after this blob.
    pub(crate) searched: Option<BlobId>,
    /// The versions whose catalogs are kept, oldest first. Later ones are rebuilt from them.
    pub(crate) bases: Vec<u64>,
}

/// A version, and its entry, were stored no later than `time` by the store's clock.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) version: u64,
    pub(crate) position: u64,
    pub(crate) time: u64,
}

impl Stored for FoldState {
    const NAME: &str = "key";

    fn validate(&mut self) -> Result<()> {
        if self.mark.position.max(self.swept) > u64::MAX >> 1 || self.trimmed > self.swept {
            return Err(Error::invalid("its numbers are out of range"));
        }
        Ok(())
    }
}
