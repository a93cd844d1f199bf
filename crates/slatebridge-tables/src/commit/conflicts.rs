//! Checking a commit against its rivals.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::Proposal;
use crate::catalog::Catalog;
use crate::catalog::layout::Layout;
use crate::catalog::record::{Change, RowChanges};
use crate::catalog::table::{Table, TableId};
use crate::history::History;
use crate::primary_key::Keys;
use crate::rowset::RowSet;
use crate::scan::TableVersion;
use crate::segment::Frame;
use crate::{Error, Result};

pub(super) fn conflict(what: impl std::fmt::Display) -> Error {
    Error::Conflict(format!("conflict with a concurrent transaction: {what}"))
}

/// What a transaction needs of a table that existed before it.
pub(super) struct Claim {
    table: TableId,
    layout: Arc<Layout>,
    /// It alters or drops the table, and so tolerates no other write.
    exclusive: bool,
    /// The rows that it updates or deletes.
    rows: RowSet,
    /// The rows that bring in keys.
    keyed: Vec<Frame>,
    keys: OnceLock<Keys>,
}

/// A schema that a change creates or drops, or the name that it gives a table.
struct Name<'a> {
    schema: &'a str,
    table: Option<&'a str>,
}

impl<'a> Name<'a> {
    fn of(change: &'a Change) -> Option<Self> {
        match change {
            Change::CreateSchema(schema) | Change::DropSchema(schema) => {
                Some(Self { schema, table: None })
            }
            Change::CreateTable(_, layout) | Change::AlterTable(_, layout) => {
                Some(Self { schema: &layout.def.schema, table: Some(&layout.def.name) })
            }
            Change::PutTable(_, table) => {
                let def = &table.layout.def;
                Some(Self { schema: &def.schema, table: Some(&def.name) })
            }
            _ => None,
        }
    }

    fn clashes_with(&self, other: &Self) -> bool {
        self.schema.eq_ignore_ascii_case(other.schema)
            && self.table.zip(other.table).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
    }
}

impl Proposal {
    /// Checks against what was stored after the transaction began, up to `head`.
    /// The records are compared and not the result, since a key or a name that a
    /// rival took is lost even if it has been given up again.
    pub(super) async fn check(&self, history: &Arc<History>, head: &Catalog) -> Result<()> {
        self.check_follows(head)?;
        let base = self.checked.load(Relaxed);
        let mut raced = Vec::new();
        let defines = self.changes.iter().any(Change::is_definition);
        let mut last = if defines { head.revision } else { 0 };
        for claim in &self.claims {
            let Some(table) = head.tables.get(&claim.table) else {
                return Err(claim.lost("was dropped"));
            };
            if table.altered > base {
                return Err(claim.lost("was altered"));
            } else if table.written <= base {
                continue;
            } else if claim.exclusive {
                return Err(claim.lost("was written to"));
            } else if !claim.rows.is_empty() || !claim.keyed.is_empty() {
                raced.push(claim);
                last = last.max(table.written);
            }
        }

        let mut next = base + 1;
        while next <= last {
            let page = history.records(next..last + 1).await?.ok_or(Error::SnapshotTooOld)?;
            next += page.len() as u64;
            for record in &page {
                self.check_names(&record.changes)?;
                for change in record.changes.iter() {
                    if let Change::Write(id, write) = change
                        && let Some(claim) = raced.iter().find(|claim| claim.table == *id)
                    {
                        claim.check_rows(&write.touched())?;
                        claim.check_keys(history, record.version, write).await?;
                    }
                }
            }
        }
        self.checked.fetch_max(head.version, Relaxed);
        Ok(())
    }

    pub(super) fn check_follows(&self, tip: &Catalog) -> Result<()> {
        match self.follows {
            Some(version) if version != tip.version => Err(conflict("another commit came first")),
            _ => Ok(()),
        }
    }

    /// Two commits cannot take one name, and neither can use a schema that the
    /// other creates or drops.
    fn check_names(&self, theirs: &[Change]) -> Result<()> {
        let theirs: Vec<_> = theirs.iter().filter_map(Name::of).collect();
        if theirs.is_empty() {
            return Ok(());
        }
        let clash = |ours: &Name| theirs.iter().any(|theirs| ours.clashes_with(theirs));
        match self.changes.iter().filter_map(Name::of).find(clash) {
            Some(Name { schema, table: None }) => {
                Err(conflict(format_args!("schema \"{schema}\" was changed")))
            }
            Some(Name { schema, table: Some(table) }) => Err(conflict(format_args!(
                "the name \"{schema}\".\"{table}\" was taken, or its schema was changed"
            ))),
            None => Ok(()),
        }
    }

    /// Checks against a commit that goes into the same batch, just before this one.
    pub(super) fn check_beside(&self, earlier: &Self) -> Result<()> {
        self.check_names(&earlier.changes)?;
        for claim in &self.claims {
            let Some(rival) = earlier.claims.iter().find(|c| c.table == claim.table) else {
                continue;
            };
            if claim.exclusive || rival.exclusive {
                return Err(claim.lost("was changed"));
            }
            claim.check_rows(&rival.rows)?;
            if !claim.keyed.is_empty() && claim.keys()?.overlaps(rival.keys()?) {
                return Err(claim.lost("was given the same primary key"));
            }
        }
        Ok(())
    }
}

impl Claim {
    pub(super) fn new(
        table: TableId,
        layout: Arc<Layout>,
        exclusive: bool,
        rows: RowSet,
        keyed: Vec<Frame>,
    ) -> Self {
        Self { table, layout, exclusive, rows, keyed, keys: OnceLock::new() }
    }

    fn lost(&self, how: &str) -> Error {
        conflict(format_args!("table {} {how}", self.layout.name()))
    }

    fn check_rows(&self, theirs: &RowSet) -> Result<()> {
        if self.rows.intersects(theirs) {
            return Err(self.lost("had the same row updated or deleted"));
        }
        Ok(())
    }

    /// Looks for these keys among the rows that the record of `version` wrote. A
    /// patch that kept its key does no harm: that key is ours only if its row is.
    async fn check_keys(
        &self,
        history: &Arc<History>,
        version: u64,
        theirs: &RowChanges,
    ) -> Result<()> {
        if self.keyed.is_empty() {
            return Ok(());
        }
        let mut table = Table::new(self.layout.clone());
        table.recent.extend(theirs.inserted.iter().cloned().map(Arc::new));
        table.recent.extend(theirs.patches.iter().map(|patch| patch.segment.clone()));
        table.rows = table.recent.iter().map(|segment| u64::from(segment.rows)).sum();
        let source = TableVersion { history: history.clone(), version, table: Arc::new(table) };
        match self.keys()?.find_in(source, &RowSet::default()).await? {
            (Some(key), _) => Err(self.lost(&format!("was given the primary key \"{key}\""))),
            (None, _) => Ok(()),
        }
    }

    /// Built only when there is a rival, which a bulk load seldom has.
    fn keys(&self) -> Result<&Keys> {
        match self.keys.get() {
            Some(keys) => Ok(keys),
            None => Keys::of(&self.layout, &self.keyed).map(|keys| self.keys.get_or_init(|| keys)),
        }
    }
}
