//! Checking a commit against its rivals.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::OnceCell;

use super::Proposal;
use crate::catalog::Catalog;
use crate::catalog::layout::Layout;
use crate::catalog::object::{Object, ObjectKind, ObjectName};
use crate::catalog::record::{Change, RowChanges};
use crate::catalog::table::TableId;
use crate::history::History;
use crate::keys::Keys;
use crate::rowset::RowSet;
use crate::scan::TableVersion;
use crate::transaction::Draft;
use crate::{Error, Result};

/// A commit of more rows than this looks its rivals' keys up among its own, not the other way round.
const HELD_KEYS: u64 = 1 << 16;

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
    keyed: Option<TableVersion>,
    /// For each unique key of the table. They are gathered only when there is a rival.
    keys: Vec<OnceCell<Keys>>,
}

/// The numbers that a transaction took of a sequence that existed before it.
pub(super) struct Drawn {
    sequence: Arc<Object>,
    numbers: RowSet,
}

/// A schema that a change creates or drops, or the name that it gives to or takes from
/// a table or an object.
struct Name<'a> {
    schema: &'a str,
    entry: Option<(ObjectKind, &'a str)>,
}

impl<'a> Name<'a> {
    fn of(change: &'a Change) -> Option<Self> {
        match change {
            Change::CreateSchema(schema) | Change::DropSchema(schema) => {
                Some(Self { schema, entry: None })
            }
            Change::CreateTable(_, layout) | Change::AlterTable(_, layout) => {
                Some(Self::in_schema(&layout.def.schema, ObjectKind::Table, &layout.def.name))
            }
            Change::PutTable(_, table) => {
                let def = &table.layout.def;
                Some(Self::in_schema(&def.schema, ObjectKind::Table, &def.name))
            }
            Change::PutObject(object) => Some(Self::of_object(&object.name)),
            Change::DropObject(name) => Some(Self::of_object(name)),
            _ => None,
        }
    }

    fn of_object(name: &'a ObjectName) -> Self {
        Self::in_schema(&name.schema, name.kind, &name.name)
    }

    fn in_schema(schema: &'a str, kind: ObjectKind, name: &'a str) -> Self {
        let kind = if kind == ObjectKind::View { ObjectKind::Table } else { kind };
        Self { schema, entry: Some((kind, name)) }
    }

    fn clashes_with(&self, other: &Self) -> bool {
        let entries = self.entry.zip(other.entry);
        self.schema.eq_ignore_ascii_case(other.schema)
            && entries.is_none_or(|(a, b)| a.0 == b.0 && a.1.eq_ignore_ascii_case(b.1))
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
            } else if !claim.rows.is_empty() || claim.keyed.is_some() {
                raced.push(claim);
                last = last.max(table.written);
            }
        }
        for drawn in &self.draws {
            if drawn.may_be_taken(head)? {
                last = head.version;
            }
        }
        self.references.check(history, base, head).await?;

        let mut next = base + 1;
        while next <= last {
            let page = history.records(next..last + 1).await?.ok_or(Error::SnapshotTooOld)?;
            next += page.len() as u64;
            for record in &page {
                self.check_names(&record.changes)?;
                self.check_draws(&record.changes)?;
                for change in record.changes.iter() {
                    if let Change::Write(id, write) = change
                        && let Some(claim) = raced.iter().find(|claim| claim.table == *id)
                    {
                        claim.check_rows(&write.touched())?;
                        claim.check_keys_in(record.version, write).await?;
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
            Some(Name { schema, entry: None }) => {
                Err(conflict(format_args!("schema \"{schema}\" was changed")))
            }
            Some(Name { schema, entry: Some((_, name)) }) => Err(conflict(format_args!(
                "the name \"{schema}\".\"{name}\" was taken, or its schema was changed"
            ))),
            None => Ok(()),
        }
    }

    fn check_draws(&self, theirs: &[Change]) -> Result<()> {
        for ours in &self.draws {
            let name = &ours.sequence.name;
            let takes = |change: &Change| match change {
                Change::Draw(other, numbers) => other.is(name) && numbers.intersects(&ours.numbers),
                Change::PutObject(other) => other.name.is(name),
                _ => false,
            };
            if theirs.iter().any(takes) {
                return Err(conflict(format_args!("{name} gave the same value, or was changed")));
            }
        }
        Ok(())
    }

    /// Checks against a commit that goes into the same batch, just before this one.
    pub(super) async fn check_beside(&self, earlier: &Self) -> Result<()> {
        self.check_names(&earlier.changes)?;
        self.check_draws(&earlier.changes)?;
        self.references.check_beside(&earlier.references).await?;
        for claim in &self.claims {
            let Some(rival) = earlier.claims.iter().find(|c| c.table == claim.table) else {
                continue;
            };
            if claim.exclusive || rival.exclusive {
                return Err(claim.lost("was changed"));
            }
            claim.check_rows(&rival.rows)?;
            if let Some(theirs) = &rival.keyed {
                claim.check_keys(theirs).await?;
            }
        }
        Ok(())
    }
}

impl Drawn {
    pub(super) fn all(base: &Catalog, draft: &Draft) -> Vec<Self> {
        let drawn = |sequence: &Arc<Object>| {
            let numbers = draft.draws.get(&sequence.id)?.clone();
            let remains = draft.catalog.object(&sequence.name)?.id == sequence.id;
            remains.then(|| Self { sequence: sequence.clone(), numbers })
        };
        base.objects.values().take_while(|_| !draft.draws.is_empty()).filter_map(drawn).collect()
    }

    pub(super) fn change(&self) -> Change {
        Change::Draw(self.sequence.name.clone(), self.numbers.clone())
    }

    fn may_be_taken(&self, head: &Catalog) -> Result<bool> {
        match head.object(&self.sequence.name) {
            Some(now) if now.revision == self.sequence.revision => {
                Ok(now.drawn > self.numbers.span().start)
            }
            _ => Err(conflict(format_args!("{} was changed", self.sequence.name))),
        }
    }
}

impl Claim {
    pub(super) fn new(
        table: TableId,
        layout: Arc<Layout>,
        exclusive: bool,
        rows: RowSet,
        keyed: Option<TableVersion>,
    ) -> Self {
        let keys = layout.keys().map(|_| OnceCell::new()).collect();
        Self { table, layout, exclusive, rows, keyed, keys }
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
    async fn check_keys_in(&self, version: u64, theirs: &RowChanges) -> Result<()> {
        let Some(ours) = &self.keyed else { return Ok(()) };
        let mut segments = Vec::from_iter(theirs.segments().cloned());
        // Their index goes by ids that are not known here.
        segments.iter_mut().for_each(|segment| segment.indexed.clear());
        let theirs = ours.of_segments(segments.into_iter().map(Arc::new).collect());
        self.check_keys(&TableVersion { version, ..theirs }).await
    }

    async fn check_keys(&self, theirs: &TableVersion) -> Result<()> {
        let Some(ours) = &self.keyed else { return Ok(()) };
        let none = &RowSet::default();
        for (columns, held) in self.layout.keys().zip(&self.keys) {
            let mut shared = None;
            if ours.table.rows <= HELD_KEYS {
                let keys = held.get_or_try_init(|| Keys::stored(ours, columns, None)).await?;
                shared = keys.find_in(theirs, columns, none).await?;
            } else {
                let scan = theirs.scan_all(columns).await?;
                for part in 0..scan.parts() {
                    let mut keys = Keys::default();
                    keys.add(self.layout.key(columns), scan.frame(part, &[]).await?.columns);
                    shared = keys.find_in(ours, columns, none).await?;
                    if shared.is_some() {
                        break;
                    }
                }
            }
            if let Some(key) = shared {
                let kind = self.layout.key(columns).kind();
                return Err(self.lost(&format!("was given the {kind} \"{key}\"")));
            }
        }
        Ok(())
    }
}
