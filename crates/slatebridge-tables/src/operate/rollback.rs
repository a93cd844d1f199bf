//! Committing a past version's tables as a new version.
//!
//! The blobs that only the past version has are garbage of later records, and will be
//! swept. So they are copied, and only those that the newest version has too are shared.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use futures::future::{BoxFuture, try_join_all};

use super::rewrite::{Plan, Rewrite};
use crate::catalog::Catalog;
use crate::catalog::record::Change;
use crate::catalog::table::{Table, TableId};
use crate::format::BlobId;
use crate::scan::TableVersion;
use crate::segment::{self, Directory};
use crate::{At, Result, TableStore};

const PARALLEL_COPIES: usize = 8;

/// What a rollback did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RolledBack {
    /// The version whose tables the store has again.
    pub to: u64,
    /// The store's version now. If nothing differed, nothing was committed.
    pub version: u64,
    /// How many tables, schemas and objects differed.
    pub tables: usize,
}

impl TableStore {
    /// Commits the schemas, tables and objects of a version within retention as a new version, which
    /// can itself be rolled back. Running transactions that write to a changed table conflict.
    pub fn rollback(&self, to: At) -> BoxFuture<'_, Result<RolledBack>> {
        Box::pin(async move {
            self.queue()?;
            let past = self.catalog_at(to).await?;
            let mut rollback =
                Rollback { store: self, rewrite: Rewrite::new(self), copies: HashMap::new() };
            loop {
                let tip = rollback.rewrite.begin().await?;
                let (plan, tables) = rollback.plan(&tip, &past).await?;
                let version = match tables {
                    0 => Some(tip.version),
                    _ => rollback.rewrite.commit(&tip, plan).await?,
                };
                if let Some(version) = version {
                    return Ok(RolledBack { to: past.version, version, tables });
                }
            }
        })
    }

    pub(super) fn source(&self, catalog: &Catalog, table: &Arc<Table>) -> TableVersion {
        TableVersion::new(self.history(), catalog, table)
    }
}

struct Rollback<'a> {
    store: &'a TableStore,
    rewrite: Rewrite<'a>,
    /// The staged copy of each blob that has one.
    copies: HashMap<BlobId, BlobId>,
}

/// The tables of `one` that `other` lacks, or has with other rows or another definition.
fn differing<'a>(one: &'a Catalog, other: &Catalog) -> Vec<(TableId, &'a Arc<Table>)> {
    let stamp = |table: &Arc<Table>| (table.altered, table.written);
    let tables = one.tables.iter().map(|(id, table)| (*id, table));
    tables.filter(|(id, table)| other.tables.get(id).map(stamp) != Some(stamp(table))).collect()
}

impl Rollback<'_> {
    async fn plan(&mut self, tip: &Catalog, past: &Catalog) -> Result<(Plan, usize)> {
        let (removed, restored) = (differing(tip, past), differing(past, tip));
        let mut plan = Plan { changes: tip.schema_changes_to(past), ..Plan::default() };
        plan.changes.extend(tip.object_changes_to(past));
        let tables = removed.iter().chain(&restored).map(|(_, table)| table.layout.name());
        let count = HashSet::<String>::from_iter(tables).len() + plan.changes.len();

        let blobs = removed.iter().map(|(_, table)| blobs_of(self.store.source(tip, table)));
        let blobs = try_join_all(blobs.collect::<Vec<_>>()).await?;
        let live: HashSet<_> = blobs.iter().flatten().copied().collect();
        let (mut kept, mut tables) = (HashSet::new(), Vec::new());
        for (_, table) in restored {
            let source = self.store.source(past, table);
            kept.extend(blobs_of(source.clone()).await?);
            tables.push(self.revive(&source, &live, &mut kept, &mut plan).await?);
        }
        for ((id, _), blobs) in removed.into_iter().zip(blobs) {
            plan.remove(id, blobs, &kept);
        }
        tables.into_iter().for_each(|table| plan.put(self.store, table));
        plan.changes.push(Change::Note(format!("rolled back to version {}", past.version)));
        Ok((plan, count))
    }

    /// The table, with copies in place of the blobs that are not `live`.
    async fn revive(
        &mut self,
        source: &TableVersion,
        live: &HashSet<BlobId>,
        kept: &mut HashSet<BlobId>,
        plan: &mut Plan,
    ) -> Result<Table> {
        let mut table = Table::clone(&source.table);
        let mut merged = source.segments().await?;
        merged.truncate(merged.len() - table.recent.len());
        let mut wanted = [segment::blobs_of(&merged), table.loose_blobs()].concat();
        wanted.retain(|id| !live.contains(id) && !self.copies.contains_key(id));
        for blobs in wanted.chunks(PARALLEL_COPIES) {
            let loads = blobs.iter().map(|&id| source.history.whole_blob(id, source.version));
            for (&id, body) in blobs.iter().zip(try_join_all(Vec::from_iter(loads)).await?) {
                self.copies.insert(id, self.rewrite.staged.copy(id, body));
            }
            self.rewrite.staged.shed(&source.history).await?;
        }

        let moves = merged.iter().any(|segment| self.copies.contains_key(&segment.blob));
        table.move_blobs(&mut merged, &self.copies);
        kept.retain(|id| !self.copies.contains_key(id));
        if let Some(old) = table.directory.filter(|id| moves || !live.contains(id)) {
            let directory = self.rewrite.staged.directory(Directory(merged))?;
            kept.remove(&old);
            plan.passing.push(directory);
            table.directory = Some(directory);
        }
        Ok(table)
    }
}

/// Every blob that the table needs.
async fn blobs_of(source: TableVersion) -> Result<Vec<BlobId>> {
    let (segments, table) = (source.segments().await?, &source.table);
    let merged = segment::blobs_of(&segments[..segments.len() - table.recent.len()]);
    Ok(merged.into_iter().chain(table.loose_blobs()).chain(table.directory).collect())
}
