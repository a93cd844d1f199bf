//! The records, directories and checkpoint of format 1, frozen, and what they mean today.
//!
//! The blobs of rows, and so columns, shapes and row sets, are shared with format 2.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_bytes::ByteBuf;
use uuid::Uuid;

use super::BlobId;
use crate::catalog::{self, horizon, layout, record, table};
use crate::column::{Column, Shape};
use crate::rowset::RowSet;
use crate::scan::stats;
use crate::segment;

#[derive(Deserialize)]
pub(crate) struct Record {
    version: u64,
    token: Uuid,
    time: u64,
    changes: Vec<Change>,
    garbage: Vec<Garbage>,
}

#[derive(Deserialize)]
enum Change {
    CreateSchema(String),
    DropSchema(String),
    CreateTable(u64, Layout),
    AlterTable(u64, Layout),
    DropTable(u64),
    Write {
        table: u64,
        inserted: Vec<Segment>,
        patches: Vec<Patch>,
        deleted: RowSet,
    },
    Merge {
        table: u64,
        as_of: u64,
        old_directory: Option<BlobId>,
        directory: BlobId,
        absorbed: usize,
        clean_below: u64,
        purged: RowSet,
    },
    Sweep(Horizon),
    Checkpoint,
}

#[derive(Deserialize)]
enum Garbage {
    Blob(BlobId),
    Directory(BlobId),
}

#[derive(Deserialize)]
struct Horizon {
    swept: u64,
    unswept_since: Option<u64>,
    _trimmed: u64,
}

#[derive(Deserialize)]
pub(crate) struct Catalog {
    version: u64,
    token: Uuid,
    revision: u64,
    _checkpointed: u64,
    horizon: Horizon,
    schemas: BTreeMap<String, String>,
    tables: BTreeMap<u64, Table>,
}

#[derive(Deserialize)]
struct Table {
    layout: Layout,
    rows: u64,
    next_row: u64,
    altered: u64,
    written: u64,
    directory: Option<BlobId>,
    recent: Vec<Segment>,
    patches: Vec<(u64, Patch)>,
    deleted: RowSet,
}

#[derive(Deserialize)]
pub(crate) struct Segment {
    blob: BlobId,
    first: u64,
    extent: u64,
    rows: u32,
    bytes: u32,
    stats: Vec<(u32, Stats)>,
}

#[derive(Deserialize)]
struct Stats {
    has_nulls: bool,
    has_values: bool,
    bounds: Option<(ByteBuf, ByteBuf)>,
}

#[derive(Deserialize)]
struct Patch {
    segment: Segment,
    live: RowSet,
}

#[derive(Deserialize)]
struct Layout {
    schema: String,
    name: String,
    columns: Vec<ColumnDef>,
    primary_key: Vec<usize>,
    slots: Vec<(u32, Option<Column>)>,
    next_id: u32,
    revision: u64,
}

#[derive(Deserialize)]
struct ColumnDef {
    name: String,
    shape: Shape,
    host_type: String,
    default: Option<String>,
    not_null: bool,
}

impl From<Record> for record::Record {
    fn from(Record { version, token, time, changes, garbage }: Record) -> Self {
        let changes = Arc::new(changes.into_iter().filter_map(Change::today).collect());
        let garbage = garbage.into_iter().map(|garbage| match garbage {
            Garbage::Blob(id) => record::Garbage::Blob(id),
            Garbage::Directory(id) => record::Garbage::Directory(id),
        });
        Self { version, token, time, changes, garbage: garbage.collect() }
    }
}

impl Change {
    fn today(self) -> Option<record::Change> {
        use record::Change as Today;
        use table::TableId as Id;
        Some(match self {
            Self::CreateSchema(name) => Today::CreateSchema(name),
            Self::DropSchema(name) => Today::DropSchema(name),
            Self::CreateTable(id, layout) => Today::CreateTable(Id(id), layout.today()),
            Self::AlterTable(id, layout) => Today::AlterTable(Id(id), layout.today()),
            Self::DropTable(id) => Today::DropTable(Id(id)),
            Self::Write { table, inserted, patches, deleted } => {
                let patches = patches.into_iter().map(Patch::today).collect();
                let inserted = inserted.into_iter().map(Segment::today).collect();
                Today::Write(
                    Id(table),
                    record::RowChanges { inserted, patches, deleted, ..Default::default() },
                )
            }
            Self::Merge {
                table,
                as_of,
                old_directory,
                directory,
                absorbed,
                clean_below,
                purged,
            } => {
                let merge = record::Merge {
                    as_of,
                    old_directory,
                    directory,
                    absorbed,
                    clean_below,
                    purged,
                    ..Default::default()
                };
                Today::Merge(Id(table), merge)
            }
            Self::Sweep(Horizon { swept, unswept_since, .. }) => {
                Today::Sweep(horizon::Sweep { swept, time: unswept_since.unwrap_or(0) })
            }
            Self::Checkpoint => return None,
        })
    }
}

impl From<Catalog> for catalog::Catalog {
    fn from(Catalog { version, token, revision, horizon, schemas, tables, .. }: Catalog) -> Self {
        let any = horizon.unswept_since.map(|since| horizon::Unswept { since, last: version });
        let tables = tables.into_iter().map(|(id, table)| (table::TableId(id), table.today()));
        let mut catalog = Self::default();
        (catalog.version, catalog.token, catalog.revision) = (version, token, revision);
        catalog.horizon = horizon::Horizon { swept: horizon.swept, any, bulky: None };
        (catalog.schemas, catalog.tables) = (Arc::new(schemas), tables.collect());
        catalog
    }
}

impl Table {
    fn today(self) -> Arc<table::Table> {
        let patches = self.patches.into_iter().map(|(version, patch)| (version, patch.today()));
        Arc::new(table::Table {
            layout: self.layout.today(),
            rows: self.rows,
            next_row: self.next_row,
            altered: self.altered,
            written: self.written,
            directory: self.directory,
            recent: Segment::all_today(self.recent),
            patches: patches.collect(),
            deleted: Arc::new(self.deleted),
            runs: Vec::new(),
            has_backlog: false,
        })
    }
}

impl Segment {
    pub(crate) fn all_today(segments: Vec<Self>) -> Vec<Arc<segment::Segment>> {
        segments.into_iter().map(Self::today).map(Arc::new).collect()
    }

    fn today(self) -> segment::Segment {
        let Self { blob, first, extent, rows, bytes, stats } = self;
        let today = |(id, Stats { has_nulls, has_values, bounds })| {
            (id, stats::Stats { has_nulls, has_values, bounds, longest: None })
        };
        let stats = stats.into_iter().map(today).collect();
        let (packed, indexed, local) = Default::default();
        segment::Segment { blob, first, extent, rows, bytes, stats, packed, indexed, local }
    }
}

impl Patch {
    fn today(self) -> table::Patch {
        table::Patch { segment: Arc::new(self.segment.today()), live: Arc::new(self.live) }
    }
}

impl Layout {
    fn today(self) -> Arc<layout::Layout> {
        let Self { schema, name, columns, primary_key, slots, next_id, revision } = self;
        let column = |ColumnDef { name, shape, host_type, default, not_null }| layout::ColumnDef {
            name,
            shape,
            host_type,
            default,
            not_null,
        };
        let columns = columns.into_iter().map(column).collect();
        let def = Arc::new(layout::TableDef { schema, name, columns, primary_key });
        let slots = slots.into_iter().map(|(id, fill)| layout::Slot { id, fill }).collect();
        Arc::new(layout::Layout { def, slots, next_id, revision, rules: Arc::default() })
    }
}
