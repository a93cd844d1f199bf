//! Log records: what one commit changed.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Result;
use crate::format::{BlobId, Stored};
use crate::layout::Layout;
use crate::rowset::RowSet;
use crate::segment::Segment;
use crate::table::{Patch, TableId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) version: u64,
    pub(crate) token: Uuid,
    /// Milliseconds since 1970 by the writer's clock. It decides only when
    /// garbage goes.
    pub(crate) time: u64,
    pub(crate) changes: Arc<Vec<Change>>,
    /// What older versions need and this one does not.
    pub(crate) garbage: Vec<Garbage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Change {
    CreateSchema(String),
    DropSchema(String),
    CreateTable(TableId, Arc<Layout>),
    AlterTable(TableId, Arc<Layout>),
    DropTable(TableId),
    Write(TableId, Write),
    Merge(TableId, Merge),
    Sweep(Horizon),
    /// The same batch stores the catalog as of this record.
    Checkpoint,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Write {
    /// They take the table's next row ids when the record is applied.
    pub(crate) inserted: Vec<Segment>,
    pub(crate) patches: Vec<Patch>,
    pub(crate) deleted: RowSet,
}

impl Write {
    /// The rows that existed before and are updated or deleted.
    pub(crate) fn touched(&self) -> RowSet {
        let mut rows = self.deleted.clone();
        self.patches.iter().for_each(|patch| rows.add(&patch.live));
        rows
    }
}

/// Replaces a table's directory without changing its rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Merge {
    /// The version that was merged.
    pub(crate) as_of: u64,
    pub(crate) old_directory: Option<BlobId>,
    pub(crate) directory: BlobId,
    /// How many of the table's recent segments the new directory covers.
    pub(crate) absorbed: usize,
    /// Below this row id, the new directory includes all patches up to `as_of`.
    pub(crate) clean_below: u64,
    /// Deleted rows that no segment holds any longer.
    pub(crate) purged: RowSet,
}

/// How much history is left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Horizon {
    /// The garbage of records up to here is gone, so older versions may be unreadable.
    pub(crate) swept: u64,
    /// The time of the record after `swept`, if there is one.
    pub(crate) unswept_since: Option<u64>,
    /// Records up to here are gone.
    pub(crate) trimmed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Garbage {
    Blob(BlobId),
    /// A directory together with every segment in it.
    Directory(BlobId),
}

impl Stored for Record {
    const NAME: &str = "log record";

    fn validate(&mut self) -> Result<()> {
        self.changes.iter().try_for_each(|change| match change {
            Change::CreateTable(_, layout) | Change::AlterTable(_, layout) => layout.check(),
            Change::Write(_, write) => {
                let patches = write.patches.iter().map(|patch| &*patch.segment);
                write.inserted.iter().chain(patches).try_for_each(Segment::check)
            }
            _ => Ok(()),
        })
    }
}

/// The record time of `ago` before now.
pub(crate) fn time_before(ago: Duration) -> u64 {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    now.saturating_sub(ago).as_millis() as u64
}

impl Change {
    pub(crate) fn is_definition(&self) -> bool {
        !matches!(self, Self::Write(..) | Self::Merge(..) | Self::Sweep(_) | Self::Checkpoint)
    }
}
