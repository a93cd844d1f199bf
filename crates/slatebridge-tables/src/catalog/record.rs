//! Records: what one commit changed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Result;
use crate::catalog::horizon::Sweep;
use crate::catalog::layout::Layout;
use crate::catalog::object::{Object, ObjectName};
use crate::catalog::table::{Patch, Table, TableId};
use crate::format::{self, BlobId, Stored, v1};
use crate::index::Run;
use crate::rowset::RowSet;
use crate::segment::Segment;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) version: u64,
    pub(crate) token: Uuid,
    /// Milliseconds since 1970 by the writer's clock. It is only ever a hint.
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
    Write(TableId, RowChanges),
    Merge(TableId, Merge),
    Sweep(Sweep),
    /// In milliseconds.
    Retention(u64),
    /// Takes a table away, and leaves it to the record to say what is then garbage.
    RemoveTable(TableId),
    /// Adds a table with its rows, some of which a removed table may have had.
    PutTable(TableId, Arc<Table>),
    /// Tells people what the commit was for.
    Note(String),
    /// Adds an object, or replaces the one of its name.
    PutObject(Arc<Object>),
    DropObject(ObjectName),
    /// Takes numbers of a sequence.
    Draw(ObjectName, RowSet),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RowChanges {
    /// They take the table's next row ids when the record is applied.
    pub(crate) inserted: Vec<Segment>,
    pub(crate) patches: Vec<Patch>,
    pub(crate) deleted: RowSet,
    /// This and the next two are about the inserted rows, whose ids count from 0 in them.
    pub(crate) runs: Vec<Run>,
    /// What a transaction did to rows that it had already stored.
    pub(crate) amended: Vec<Patch>,
    pub(crate) withdrawn: RowSet,
}

impl RowChanges {
    pub(crate) fn segments(&self) -> impl Iterator<Item = &Segment> {
        let patches = self.patches.iter().chain(&self.amended);
        self.inserted.iter().chain(patches.map(|patch| &*patch.segment))
    }

    /// The rows that existed before and are updated or deleted.
    pub(crate) fn touched(&self) -> RowSet {
        let mut rows = self.deleted.clone();
        self.patches.iter().for_each(|patch| rows.add(&patch.live));
        rows
    }
}

/// Replaces a table's directory without changing its rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// The blobs of the runs that go.
    pub(crate) retired: Vec<BlobId>,
    pub(crate) runs: Vec<Run>,
    /// It left work for the next merge.
    pub(crate) has_backlog: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Garbage {
    Blob(BlobId),
    /// A directory together with every segment in it.
    Directory(BlobId),
}

impl Garbage {
    pub(crate) fn blob(self) -> BlobId {
        let (Self::Blob(id) | Self::Directory(id)) = self;
        id
    }
}

impl Stored for Record {
    const NAME: &str = "log record";

    fn validate(&mut self) -> Result<()> {
        self.changes.iter().try_for_each(|change| match change {
            Change::CreateTable(_, layout) | Change::AlterTable(_, layout) => layout.check(),
            Change::PutTable(_, table) => table.check(),
            Change::Write(_, write) => {
                write.segments().try_for_each(Segment::check)?;
                write.runs.iter().try_for_each(Run::check)
            }
            Change::Merge(_, merge) => merge.runs.iter().try_for_each(Run::check),
            _ => Ok(()),
        })
    }

    fn from_format_1(payload: &[u8]) -> Result<Self> {
        format::parse::<v1::Record>(payload).map(Self::from)
    }
}

impl Change {
    /// The table whose segments it changes.
    pub(crate) fn written(&self) -> Option<TableId> {
        if let Self::Write(table, _) | Self::Merge(table, _) = self { Some(*table) } else { None }
    }

    pub(crate) fn is_definition(&self) -> bool {
        use Change::{Draw, Merge, Note, Retention, Sweep, Write};
        !matches!(self, Write(..) | Merge(..) | Sweep(_) | Retention(_) | Note(_) | Draw(..))
    }
}
