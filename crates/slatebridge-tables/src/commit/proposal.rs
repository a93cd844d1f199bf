//! A transaction's changes, encoded once and then checked against its rivals.

use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use slatebridge::limits::MAX_TRANSACTION_BYTES;
use tokio::task::yield_now;

use crate::blobs::Staged;
use crate::catalog::Catalog;
use crate::history::History;
use crate::keys::Keys;
use crate::layout::Layout;
use crate::record::{Change, Write};
use crate::rowset::RowSet;
use crate::scan::Source;
use crate::segment::{Frame, Segment};
use crate::table::{Patch, Table, TableId};
use crate::transaction::Draft;
use crate::{Error, Result};

/// What a commit may hold, which leaves room in its batch for the log record.
const MAX_BYTES: usize = MAX_TRANSACTION_BYTES - (24 << 20);

pub(crate) fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BYTES {
        return Err(Error::invalid(format!(
            "a transaction may write at most {} MiB; commit in smaller steps",
            MAX_BYTES >> 20
        )));
    }
    Ok(())
}

pub(super) fn conflict(what: impl std::fmt::Display) -> Error {
    Error::Conflict(format!("conflict with a concurrent transaction: {what}"))
}

pub(crate) struct Proposal {
    /// The version that the transaction read.
    base: u64,
    pub(super) changes: Arc<Vec<Change>>,
    pub(super) staged: Staged,
    claims: Vec<Claim>,
}

/// What a transaction needs of a table that existed before it.
struct Claim {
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
            _ => None,
        }
    }

    fn clashes_with(&self, other: &Self) -> bool {
        self.schema.eq_ignore_ascii_case(other.schema)
            && self.table.zip(other.table).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b))
    }
}

impl Proposal {
    pub(crate) fn empty() -> Self {
        Self { base: 0, changes: Arc::default(), staged: Staged::new(0), claims: Vec::new() }
    }

    /// The difference between `base` and `draft`.
    pub(crate) fn new<'a>(
        history: &'a Arc<History>,
        base: &'a Catalog,
        draft: &'a Draft,
    ) -> BoxFuture<'a, Result<Self>> {
        Box::pin(async move {
            let mut changes = Vec::new();
            let (old, new) = (&base.schemas, &draft.catalog.schemas);
            let dropped = old.iter().filter(|(key, name)| new.get(*key) != Some(name));
            changes.extend(dropped.map(|(_, name)| Change::DropSchema(name.clone())));
            let created = new.iter().filter(|(key, name)| old.get(*key) != Some(name));
            changes.extend(created.map(|(_, name)| Change::CreateSchema(name.clone())));

            let (mut staged, mut claims) = (Staged::new(base.version), Vec::new());
            for (&id, &sets_key) in &draft.touched {
                let (before, after) = (base.tables.get(&id), draft.catalog.tables.get(&id));
                let definition = match (before, after) {
                    (Some(_), None) => Some(Change::DropTable(id)),
                    (None, Some(after)) => Some(Change::CreateTable(id, after.layout.clone())),
                    (Some(before), Some(after))
                        if before.layout.revision != after.layout.revision =>
                    {
                        Some(Change::AlterTable(id, after.layout.clone()))
                    }
                    _ => None,
                };
                let (write, keyed) = match after {
                    Some(table) => {
                        let source = Source {
                            history: history.clone(),
                            version: base.version,
                            table: table.clone(),
                        };
                        stage_rows(&source, before.map(|t| &**t), sets_key, &mut staged).await?
                    }
                    None => Default::default(),
                };
                let writes = write != Write::default();
                if let Some(before) = before.filter(|_| writes || definition.is_some()) {
                    let (layout, rows) = (before.layout.clone(), write.touched());
                    claims.push(Claim {
                        table: id,
                        layout,
                        exclusive: definition.is_some(),
                        rows,
                        keyed,
                        keys: OnceLock::new(),
                    });
                }
                changes.extend(definition);
                changes.extend(writes.then_some(Change::Write(id, write)));
            }
            check_size(staged.bytes())?;
            Ok(Self { base: base.version, changes: Arc::new(changes), staged, claims })
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    /// Checks against what was stored after the transaction began, up to `head`.
    /// The records are compared and not the result, since a key or a name that a
    /// rival took is lost even if it has been given up again.
    pub(super) async fn check(&self, history: &Arc<History>, head: &Catalog) -> Result<()> {
        let mut raced = Vec::new();
        let defines = self.changes.iter().any(Change::is_definition);
        let mut last = if defines { head.revision } else { 0 };
        for claim in &self.claims {
            let Some(table) = head.tables.get(&claim.table) else {
                return Err(claim.lost("was dropped"));
            };
            if table.altered > self.base {
                return Err(claim.lost("was altered"));
            } else if table.written <= self.base {
                continue;
            } else if claim.exclusive {
                return Err(claim.lost("was written to"));
            } else if !claim.rows.is_empty() || !claim.keyed.is_empty() {
                raced.push(claim);
                last = last.max(table.written);
            }
        }

        let mut next = self.base + 1;
        while next <= last {
            let page = history.log(next..last + 1).await?.ok_or(Error::SnapshotTooOld)?;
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
        Ok(())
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
    async fn check_keys(&self, history: &Arc<History>, version: u64, theirs: &Write) -> Result<()> {
        if self.keyed.is_empty() {
            return Ok(());
        }
        let mut table = Table::new(self.layout.clone());
        table.recent.extend(theirs.inserted.iter().cloned().map(Arc::new));
        table.recent.extend(theirs.patches.iter().map(|patch| patch.segment.clone()));
        table.rows = table.recent.iter().map(|segment| u64::from(segment.rows)).sum();
        let source = Source { history: history.clone(), version, table: Arc::new(table) };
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

/// Encodes the rows that the draft in `source` has and `before` lacks. Also
/// returns those of them that bring in keys.
async fn stage_rows(
    source: &Source,
    before: Option<&Table>,
    sets_key: bool,
    staged: &mut Staged,
) -> Result<(Write, Vec<Frame>)> {
    let (table, layout) = (&source.table, source.layout());
    let columns = layout.positions();
    let stored = 0..before.map_or(0, |before| before.next_row);
    let mut write = Write::default();
    let mut keyed = Vec::new();
    if let Some(before) = before.filter(|before| !Arc::ptr_eq(&before.deleted, &table.deleted)) {
        write.deleted = table.deleted.within(&stored).difference(&before.deleted);
    }
    for segment in table.recent.iter().filter(|segment| segment.local.is_some()) {
        // Reading folds in what the transaction did to its own rows afterwards.
        let mut frame = source.read(segment, &columns, &[], None).await?;
        frame.ids = RowSet::of(0..frame.ids.len());
        for frame in frame.split(layout)? {
            keyed.extend((!layout.def.primary_key.is_empty()).then(|| frame.clone()));
            write.inserted.push(staged.segment(Segment::new(layout, frame))?);
        }
        pause(staged).await;
    }
    for (_, patch) in table.patches.iter().filter(|(_, patch)| patch.segment.local.is_some()) {
        let live = patch.live.within(&stored);
        for frame in source.read(&patch.segment, &columns, &[], Some(&live)).await?.split(layout)? {
            keyed.extend(sets_key.then(|| frame.clone()));
            let live = Arc::new(frame.ids.clone());
            let segment = Arc::new(staged.segment(Segment::new(layout, frame))?);
            write.patches.push(Patch { segment, live });
        }
        pause(staged).await;
    }
    Ok((write, keyed))
}

/// Lets the caller interrupt a large commit, without slowing a small one.
async fn pause(staged: &Staged) {
    if staged.blobs.len() % 16 == 15 {
        yield_now().await;
    }
}
