//! A transaction's changes, encoded once however often they are sent.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use futures::future::BoxFuture;
use uuid::Uuid;

use super::Staged;
use super::conflicts::{Claim, Drawn};
use super::references::{KeyChanges, References};
use super::rows::OwnRows;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::record::{Change, Garbage, RowChanges};
use crate::format::BlobId;
use crate::history::History;
use crate::scan::TableVersion;
use crate::transaction::Draft;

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
                        let own = OwnRows::new(&source, before.map(|table| &**table));
                        let (new, indexes) =
                            (own.keyed(sets_key), draft.catalog.indexes_of(&table.layout));
                        let write = own.stage(&indexes, &mut staged).await?;
                        let old = if sets_key { write.touched() } else { write.deleted.clone() };
                        (write, KeyChanges { old, new })
                    }
                    None => Default::default(),
                };
                let writes = write != RowChanges::default();
                if let Some(before) = before.filter(|_| writes || definition.is_some()) {
                    let (layout, rows) = (before.layout.clone(), write.touched());
                    let keyed = keys.new.clone().filter(|_| layout.keys().next().is_some());
                    claims.push(Claim::new(id, layout, definition.is_some(), rows, keyed));
                }
                key_changes.extend(writes.then_some((id, keys)));
                changes.extend(definition);
                changes.extend(writes.then_some(Change::Write(id, write)));
            }
            let references = References::of(history, base, &draft.catalog, &key_changes).await?;
            staged.upload(history).await?;
            let checked = AtomicU64::new(base.version);
            let plain = Self::by_hand(history, changes, Vec::new(), staged);
            Ok(Self { checked, claims, references, draws, ..plain })
        })
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = BlobId> {
        self.staged.ids()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }
}
