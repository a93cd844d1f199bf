//! The versions within retention: listing them, and reading one.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;

use crate::catalog::Catalog;
use crate::catalog::record::{Change, Record};
use crate::environment::millis;
use crate::{Error, Result, TableStore, Transaction};

/// A point in a store's past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum At {
    /// Just after the commit with this number.
    Version(u64),
    /// Just after the last commit up to this time, by the writers' clocks.
    Time(SystemTime),
}

/// One commit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Version {
    /// Its number.
    pub version: u64,
    /// By its writer's clock.
    pub time: SystemTime,
    /// The tables whose rows or definitions it changed.
    pub tables: Vec<TableChange>,
    /// What else it did.
    pub note: Option<String>,
}

/// What one commit did to one table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableChange {
    /// The table's schema.
    pub schema: String,
    /// Its name after the commit, or when it was dropped.
    pub name: String,
    /// `created`, `altered`, `written` or `dropped`; by a rollback or a repair, also `replaced`.
    pub action: &'static str,
    /// The rows that came.
    pub inserted: u64,
    /// The rows that changed.
    pub updated: u64,
    /// The rows that went.
    pub deleted: u64,
}

/// The year 9999 ends here, and no calendar is asked to go further.
const LAST_MILLIS: u64 = 253_402_300_799_000;

pub(super) fn time_of(record: &Record) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(record.time.min(LAST_MILLIS))
}

impl TableStore {
    /// Begins a transaction that reads a version within retention, and cannot write.
    pub fn begin_at(&self, at: At) -> BoxFuture<'_, Result<Transaction>> {
        Box::pin(async move { Ok(Transaction::reading(self.clone(), self.catalog_at(at).await?)) })
    }

    pub(super) async fn catalog_at(&self, at: At) -> Result<Arc<Catalog>> {
        self.begin().await?;
        let version = match at {
            At::Version(version) => version,
            At::Time(time) => self.version_at(time).await?,
        };
        self.history().catalog_at(version).await
    }

    /// Writers' clocks differ, so the cut is made where the fewest records speak against it.
    async fn version_at(&self, time: SystemTime) -> Result<u64> {
        let history = self.history();
        let time = millis(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default());
        let (oldest, last) = (history.oldest().await?.max(1), history.latest().version);
        // Format 1 may have trimmed the record of its checkpoint.
        let is_trimmed = oldest <= last && history.records(oldest..oldest + 1).await?.is_none();
        let (mut lead, mut best) = (0_i64, (0, None));
        let weigh = |record: &Record| {
            lead += if record.time <= time { 1 } else { -1 };
            if record.time <= time && lead >= best.0 {
                best = (lead, Some(record.version));
            }
            Ok(())
        };
        history.each_record(oldest + u64::from(is_trimmed)..last + 1, weigh).await?;
        best.1.ok_or_else(|| {
            Error::NotFound(format!(
                "the store has no version as old as that time: its oldest is version {}",
                oldest.min(last)
            ))
        })
    }

    /// The newest `limit` commits within retention, oldest first.
    pub fn versions(&self, limit: usize) -> BoxFuture<'_, Result<Vec<Version>>> {
        Box::pin(async move {
            let (history, last) = (self.history(), self.begin().await?.version());
            let before = history.oldest().await?.max(last.saturating_sub(limit as u64));
            let mut catalog = Arc::unwrap_or_clone(history.catalog_at(before).await?);
            let mut versions = Vec::new();
            let visit = |record: &Record| {
                versions.push(describe(&catalog, record));
                catalog.replay(record)
            };
            history.each_record(before + 1..last + 1, visit).await?;
            Ok(versions)
        })
    }
}

fn describe(before: &Catalog, record: &Record) -> Version {
    let (mut tables, mut notes) = (Vec::<TableChange>::new(), Vec::new());
    let mut defined = None;
    for change in record.changes.iter() {
        let old = |id| before.tables.get(id).map(|table| (&table.layout, table.rows));
        let (layout, action, inserted, updated, deleted) = match change {
            Change::CreateTable(id, layout) | Change::AlterTable(id, layout) => {
                defined = Some((id, layout));
                (layout, if old(id).is_some() { "altered" } else { "created" }, 0, 0, 0)
            }
            Change::DropTable(id) | Change::RemoveTable(id) => {
                let Some((layout, rows)) = old(id) else { continue };
                (layout, "dropped", 0, 0, rows)
            }
            Change::PutTable(_, table) => (&table.layout, "created", table.rows, 0, 0),
            Change::Write(id, write) => {
                // A table's rows follow its definition at once.
                let new = defined.filter(|(table, _)| *table == id).map(|(_, layout)| layout);
                let Some(layout) = new.or(old(id).map(|(layout, _)| layout)) else { continue };
                let inserted = write.inserted.iter().map(|segment| u64::from(segment.rows));
                let inserted = inserted.sum::<u64>().saturating_sub(write.withdrawn.len());
                let updated = write.patches.iter().map(|patch| patch.live.len()).sum();
                (layout, "written", inserted, updated, write.deleted.len())
            }
            other => {
                notes.push(note(other));
                continue;
            }
        };
        let (schema, name) = (layout.def.schema.clone(), layout.def.name.clone());
        match tables.iter_mut().rfind(|table| table.schema == schema && table.name == name) {
            Some(same) => {
                same.inserted += inserted;
                same.updated += updated;
                same.deleted += deleted;
                same.action = if action == "written" { same.action } else { "replaced" };
            }
            None => tables.push(TableChange { schema, name, action, inserted, updated, deleted }),
        }
    }
    notes.extend(record.changes.is_empty().then(|| "upkeep".into()));
    let note = (!notes.is_empty()).then(|| notes.join("; "));
    Version { version: record.version, time: time_of(record), tables, note }
}

fn note(change: &Change) -> String {
    match change {
        Change::CreateSchema(name) => format!("created the schema {name}"),
        Change::DropSchema(name) => format!("dropped the schema {name}"),
        Change::Retention(millis) => format!("set retention to {} s", *millis as f64 / 1000.0),
        Change::PutObject(object) => format!("defined the {}", object.name),
        Change::DropObject(name) => format!("dropped the {name}"),
        Change::Draw(name, _) => format!("advanced the {name}"),
        Change::Note(note) => note.clone(),
        _ => "upkeep".into(),
    }
}
