//! A transaction's changes, encoded once however often they are sent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use futures::future::BoxFuture;
use slatebridge::limits::MAX_TRANSACTION_BYTES;
use tokio::task::yield_now;
use uuid::Uuid;

use super::Staged;
use super::conflicts::{Claim, Drawn};
use super::references::{KeyChanges, References};
use crate::catalog::Catalog;
use crate::catalog::record::{Change, Garbage, RowChanges};
use crate::catalog::table::{Patch, Table};
use crate::history::History;
use crate::rowset::RowSet;
use crate::scan::TableVersion;
use crate::segment::Segment;
use crate::transaction::Draft;
use crate::{Error, Result};

/// What a commit may hold. All of it is in memory, as rows and again encoded.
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

pub(crate) struct Proposal {
    pub(super) id: Uuid,
    /// No version up to this one conflicts. At first, the one that the transaction read.
    pub(super) checked: AtomicU64,
    pub(super) changes: Arc<Vec<Change>>,
    pub(super) staged: Staged,
    pub(super) claims: Vec<Claim>,
    pub(super) references: References,
    pub(super) draws: Vec<Drawn>,
    /// Beyond the garbage that applying the changes finds.
    pub(super) garbage: Vec<Garbage>,
    /// If set, it conflicts with every commit after this version.
    pub(super) follows: Option<u64>,
}

impl Proposal {
    /// A change that conflicts with nothing.
    pub(crate) fn of(history: &History, change: Change) -> Self {
        Self::by_hand(history, vec![change], Vec::new(), Staged::new(history))
    }

    /// Changes that no transaction made, and whose blobs are uploaded.
    pub(crate) fn by_hand(
        history: &History,
        changes: Vec<Change>,
        garbage: Vec<Garbage>,
        staged: Staged,
    ) -> Self {
        let (id, checked) = (history.environment.uuid(), AtomicU64::new(0));
        let changes = Arc::new(changes);
        let (claims, references, draws) = Default::default();
        Self { id, checked, changes, staged, claims, references, draws, garbage, follows: None }
    }

    /// The same, but only as the very next version after `version`.
    pub(crate) fn following(self, version: u64) -> Self {
        Self { checked: AtomicU64::new(version), follows: Some(version), ..self }
    }

    /// The difference between `base` and `draft`. Its external blobs are stored on return.
    pub(crate) fn new<'a>(
        history: &'a Arc<History>,
        base: &'a Catalog,
        draft: &'a Draft,
    ) -> BoxFuture<'a, Result<Self>> {
        Box::pin(async move {
            let mut changes = base.schema_changes_to(&draft.catalog);
            changes.extend(base.object_changes_to(&draft.catalog));
            let draws = Drawn::all(base, draft);
            changes.extend(draws.iter().map(Drawn::change));
            let (mut staged, mut claims) = (Staged::new(history), Vec::new());
            let mut key_changes = BTreeMap::new();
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
                let (write, keys) = match after {
                    Some(table) => {
                        let source = TableVersion::new(history, base, table);
                        stage_rows(&source, before.map(|t| &**t), sets_key, &mut staged).await?
                    }
                    None => Default::default(),
                };
                let writes = write != RowChanges::default();
                if let Some(before) = before.filter(|_| writes || definition.is_some()) {
                    let (layout, rows) = (before.layout.clone(), write.touched());
                    claims.push(Claim::new(
                        id,
                        layout,
                        definition.is_some(),
                        rows,
                        keys.new.clone(),
                    ));
                }
                key_changes.extend(writes.then_some((id, keys)));
                changes.extend(definition);
                changes.extend(writes.then_some(Change::Write(id, write)));
            }
            check_size(staged.bytes())?;
            let references = References::of(history, base, &draft.catalog, &key_changes).await?;
            staged.upload(history).await?;
            let checked = AtomicU64::new(base.version);
            let plain = Self::by_hand(history, changes, Vec::new(), staged);
            Ok(Self { checked, claims, references, draws, ..plain })
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}

/// Encodes the rows that the draft in `source` has and `before` lacks.
async fn stage_rows(
    source: &TableVersion,
    before: Option<&Table>,
    sets_key: bool,
    staged: &mut Staged,
) -> Result<(RowChanges, KeyChanges)> {
    let (table, layout) = (&source.table, source.layout());
    let columns = layout.positions();
    let stored = 0..before.map_or(0, |before| before.next_row);
    let mut write = RowChanges::default();
    let mut keyed = Vec::new();
    if let Some(before) = before.filter(|before| !Arc::ptr_eq(&before.deleted, &table.deleted)) {
        write.deleted = table.deleted.within(&stored).difference(&before.deleted);
    }
    for segment in table.recent.iter().filter(|segment| segment.local.is_some()) {
        // Reading folds in what the transaction did to its own rows afterwards.
        let mut frame = source.read(segment, &columns, &[], None).await?;
        frame.ids = RowSet::of(0..frame.ids.len());
        for frame in frame.split(layout)? {
            keyed.extend(layout.constrained().next().map(|_| frame.clone()));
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
    let old = if sets_key { write.touched() } else { write.deleted.clone() };
    Ok((write, KeyChanges { old, new: keyed }))
}

/// Lets the caller interrupt a large commit, without slowing a small one.
async fn pause(staged: &Staged) {
    if staged.len() % 16 == 15 {
        yield_now().await;
    }
}
