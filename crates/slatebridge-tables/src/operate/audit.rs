//! Reading every table to its last row, and listing the objects that the store needs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use slatebridge::Kind;
use slatebridge::object_store::path::Path;

use crate::catalog::record::{Garbage, Record};
use crate::catalog::table::{Table, TableId};
use crate::format::BlobId;
use crate::frame::Frame;
use crate::keys::Repeats;
use crate::rowset::RowSet;
use crate::scan::TableVersion;
use crate::scan::loaded::Loaded;
use crate::segment::{Segment, blobs_of};
use crate::{Error, Result, TableStore};

const PARALLEL_READS: usize = 16;
const PARALLEL_PACKS: usize = 4;
/// Tables of up to this many rows are read side by side.
const SMALL_TABLE: u64 = 1024;

/// What an audit found in one table.
#[derive(Debug)]
pub struct TableAudit {
    /// The table's name, for messages.
    pub name: String,
    /// How many rows can be read.
    pub rows: u64,
    /// How many rows cannot.
    pub lost_rows: u64,
    /// The damaged blobs, each with what is wrong. [`TableStore::mend`] does without them.
    pub damage: Vec<(String, slatebridge::Error)>,
    /// What is wrong with rows that can be read. Only their owner can mend that.
    pub violations: Vec<String>,
}

/// The objects in `blobs/` that a store needs.
#[derive(Debug, Default)]
pub struct Needed {
    /// For its newest version.
    pub current: BTreeSet<Path>,
    /// Only for the older ones within retention.
    pub past: BTreeSet<Path>,
}

/// A table, less the segments that cannot be read.
pub(super) struct Remains {
    /// It has no directory: all its segments are recent.
    pub(super) table: Table,
    /// All the blobs that the whole table is known to have.
    pub(super) blobs: Vec<BlobId>,
    pub(super) damaged: HashSet<BlobId>,
    damage: Vec<(String, slatebridge::Error)>,
}

/// Notes damage to a blob, and passes any other error on.
fn survive<T>(
    id: BlobId,
    read: Result<T>,
    damage: &mut BTreeMap<BlobId, slatebridge::Error>,
) -> Result<Option<T>> {
    match read {
        Err(Error::Store(error)) if error.kind() == Kind::Corruption => {
            damage.entry(id).or_insert(error);
            Ok(None)
        }
        read => read.map(Some),
    }
}

/// The row ids of a segment, once all of its columns have been read.
async fn read_whole(source: &TableVersion, segment: &Segment) -> Result<RowSet> {
    let ids = Vec::from_iter(source.layout().fields().map(|field| field.id));
    let mut loaded = Loaded::new(&source.history, source.version, segment, &ids).await?;
    source.layout().fields().try_for_each(|field| loaded.column(field).map(drop))?;
    Ok(loaded.ids)
}

impl Remains {
    pub(super) async fn of(source: &TableVersion) -> Result<Self> {
        let (whole, mut damage) = (&source.table, BTreeMap::new());
        let read = source.segments().await;
        let segments = survive(whole.directory.unwrap_or_default(), read, &mut damage)?;
        let mut segments = segments.unwrap_or_else(|| whole.recent.clone());
        let patched = whole.patches.iter().map(|(_, patch)| patch.segment.clone());
        let all: Vec<_> = segments.iter().cloned().chain(patched).collect();
        let runs = whole.runs.iter().map(|run| run.blob);
        let blobs = blobs_of(&all).into_iter().chain(runs.clone()).chain(whole.directory).collect();

        // A pack's own checksum also covers the parts that no table uses any longer.
        let packs = blobs_of(all.iter().filter(|segment| segment.packed.is_some()));
        let check =
            |id| async move { (id, source.history.whole_blob(id, source.version).await.map(drop)) };
        let checks = Vec::from_iter(packs.into_iter().chain(runs).map(check));
        let mut checks = stream::iter(checks).buffered(PARALLEL_PACKS);
        while let Some((id, checked)) = checks.next().await {
            survive(id, checked, &mut damage)?;
        }
        let load = |(at, segment): (usize, Arc<Segment>)| async move {
            (at, read_whole(source, &segment).await, segment)
        };
        let mut loads =
            stream::iter(all.into_iter().enumerate()).map(load).buffered(PARALLEL_READS);
        let (mut stored, mut lost) = (Vec::new(), HashSet::new());
        while let Some((at, ids, segment)) = loads.next().await {
            match survive(segment.blob, ids, &mut damage)? {
                Some(ids) if at < segments.len() => stored.extend_from_slice(ids.runs()),
                Some(_) => {}
                None => drop(lost.insert((segment.blob, segment.first))),
            }
        }
        stored.sort_by_key(|run| run.start);
        let stored: RowSet = stored.into_iter().collect();

        let is_lost = |segment: &Segment| lost.contains(&(segment.blob, segment.first));
        segments.retain(|segment| !is_lost(segment));
        let mut table = Table { directory: None, recent: segments, ..Table::clone(whole) };
        // An index can be built again, by the merges that follow.
        if table.runs.iter().any(|run| damage.contains_key(&run.blob)) {
            table.recent.iter_mut().for_each(|segment| Arc::make_mut(segment).indexed.clear());
            (table.runs, table.has_backlog) = (Vec::new(), true);
        }
        let mut deleted = RowSet::clone(&table.deleted);
        table.patches.retain_mut(|(_, patch)| {
            // Without its patch, a row would quietly have its older values again.
            if is_lost(&patch.segment) {
                deleted.add(&patch.live);
            }
            patch.live = Arc::new(patch.live.intersection(&stored).difference(&deleted));
            !patch.live.is_empty()
        });
        table.deleted = Arc::new(deleted.intersection(&stored));
        table.rows = stored.len() - table.deleted.len();
        let damaged = damage.keys().copied().collect();
        let damage = damage.into_iter().map(|(id, error)| (id.to_string(), error)).collect();
        Ok(Self { table, blobs, damaged, damage })
    }
}

impl TableStore {
    /// Reads every table of the newest version that this process knows.
    pub fn audit(&self) -> BoxFuture<'_, Result<Vec<TableAudit>>> {
        Box::pin(async move {
            let catalog = self.history().latest();
            let sources = catalog.tables.values().map(|table| self.source(&catalog, table));
            let (small, large): (Vec<_>, Vec<_>) =
                sources.partition(|source| source.table.next_row <= SMALL_TABLE);
            let small = stream::iter(small).map(audit).buffered(PARALLEL_READS);
            small.chain(stream::iter(large).then(audit)).try_collect().await
        })
    }

    /// The objects that the versions within retention need. The segments of a damaged
    /// directory are left out, so list it as damage if it is among them.
    pub fn needed(&self) -> BoxFuture<'_, Result<Needed>> {
        Box::pin(async move {
            let history = self.history();
            let (catalog, oldest) = (history.latest(), history.oldest().await?);
            let mut garbage = Vec::new();
            let is_external = |item: &&Garbage| {
                matches!(item, Garbage::Directory(_)) || item.blob().is_external()
            };
            let collect = |record: &Record| {
                garbage.extend(record.garbage.iter().filter(is_external));
                Ok(())
            };
            if history.has_log() {
                history.each_record(oldest + 1..catalog.version + 1, collect).await?;
            }
            let current = catalog.tables.values().flat_map(|table| table.garbage()).collect();
            let current = self.objects_of(current, catalog.version).await?;
            let past = &self.objects_of(garbage, catalog.version).await? - &current;
            Ok(Needed { current, past })
        })
    }

    async fn objects_of(&self, blobs: Vec<Garbage>, version: u64) -> Result<BTreeSet<Path>> {
        let expand = |item: Garbage| async move {
            let mut ids = vec![item.blob()];
            if let Garbage::Directory(id) = item {
                match self.history().directory(id, version).await {
                    Ok(directory) => ids.extend(directory.0.iter().map(|segment| segment.blob)),
                    Err(error) if error.kind() == Some(Kind::Corruption) && id.is_external() => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(stream::iter(ids).filter(|id| std::future::ready(id.is_external())).map(Ok))
        };
        let ids = stream::iter(blobs).map(expand).buffer_unordered(PARALLEL_READS).try_flatten();
        ids.map_ok(BlobId::path).try_collect().await
    }

    pub(super) fn table_ids(&self) -> Vec<TableId> {
        self.history().latest().tables.keys().copied().collect()
    }
}

async fn audit(source: TableVersion) -> Result<TableAudit> {
    let Remains { table, damage, .. } = Remains::of(&source).await?;
    let (name, stated, rows) = (table.layout.name(), source.table.rows, table.rows);
    let mut violations = Vec::new();
    if damage.is_empty() && rows != stated {
        violations.push(format!("has {rows} rows, but its count says {stated}"));
    }
    let source = TableVersion { table: Arc::new(table), ..source };
    match check_rows(&source).await {
        Ok(found) => violations.extend(found),
        Err(Error::Store(error)) if error.kind() == Kind::Corruption => {
            violations.push(format!("cannot be read: {}", error.cause()));
        }
        Err(error) => return Err(error),
    }
    let lost_rows = if damage.is_empty() { 0 } else { stated.saturating_sub(rows) };
    Ok(TableAudit { name, rows, lost_rows, damage, violations })
}

/// Looks for NULLs and repeated keys.
async fn check_rows(source: &TableVersion) -> Result<BTreeSet<String>> {
    let (layout, mut violations) = (source.layout(), BTreeSet::new());
    let mut required = layout.positions();
    required.retain(|&at| layout.def.columns[at].not_null);
    let note_nulls = |frame: Frame| {
        let nulls = required.iter().zip(frame.columns).filter(|(_, c)| c.validity().is_some());
        let names = nulls.map(|(&at, _)| &layout.def.columns[at].name);
        violations.extend(names.map(|name| format!("has a NULL in the column \"{name}\"")));
        Ok(())
    };
    source.scan_all(&required).await?.each(note_nulls).await?;
    for key in layout.keys() {
        if let Some(Repeats { rows, .. }) = Repeats::of(source, key).await? {
            let kind = layout.key(key).kind();
            violations.insert(format!("has {rows} rows whose {kind} another row has too"));
        }
    }
    Ok(violations)
}
