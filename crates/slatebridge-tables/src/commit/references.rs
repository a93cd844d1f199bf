//! Foreign keys across transactions: one may refer to a key while another takes it away.
//! Whichever commits later gets a conflict, and two that only refer to it both commit.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::conflicts::conflict;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::rules::Link;
use crate::catalog::table::{Table, TableId};
use crate::history::History;
use crate::keys::Keys;
use crate::rowset::RowSet;
use crate::scan::TableVersion;

/// What a transaction did to the keys of one table.
#[derive(Default)]
pub(super) struct KeyChanges {
    /// The stored rows that are gone, or whose keys may be other ones now.
    pub(super) old: RowSet,
    /// The rows that bring in keys.
    pub(super) new: Option<TableVersion>,
}

/// The stored keys that a transaction's `rows` refer to: those that its own `parents` lack.
struct Need {
    link: Link,
    rows: TableVersion,
    parents: Option<TableVersion>,
    /// They are gathered only when there is a rival.
    keys: OnceCell<Keys>,
}

impl Need {
    async fn keys(&self) -> Result<&Keys> {
        let gather = || async {
            let keys = Keys::stored(&self.rows, &self.link.columns, None).await?;
            keys.unless_in(self.parents.as_ref(), &self.link.key).await
        };
        Box::pin(self.keys.get_or_try_init(gather)).await
    }
}

#[derive(Default)]
pub(super) struct References {
    needed: Vec<Need>,
    /// The stored keys that it takes away, and the stored rows that it keeps from referring to them.
    removed: Vec<(Link, Keys, RowSet)>,
}

impl References {
    pub(super) async fn of(
        history: &Arc<History>,
        base: &Catalog,
        draft: &Catalog,
        changes: &BTreeMap<TableId, KeyChanges>,
    ) -> Result<Self> {
        let (mut references, unchanged) = (Self::default(), KeyChanges::default());
        let changed = |table| changes.get(&table).unwrap_or(&unchanged);
        for (&id, KeyChanges { old, new }) in changes {
            for link in draft.links_from(id)? {
                let (parents, keys) = (changed(link.parent).new.clone(), OnceCell::new());
                references.needed.extend(new.clone().map(|rows| Need {
                    link,
                    rows,
                    parents,
                    keys,
                }));
            }
            let Some(before) = base.tables.get(&id).filter(|_| !old.is_empty()) else { continue };
            for link in draft.links_to(id)? {
                let table =
                    Table { layout: draft.table(id)?.layout.clone(), ..Table::clone(before) };
                let source = TableVersion::new(history, base, &Arc::new(table));
                let keys = Keys::stored(&source, &link.key, Some(old)).await?;
                let keys = keys.unless_in(new.as_ref(), &link.key).await?;
                let settled = changed(link.child).old.clone();
                references.removed.extend((!keys.is_empty()).then_some((link, keys, settled)));
            }
        }
        Ok(references)
    }

    /// Checks against `head`, where a table has changed since version `base`.
    pub(super) async fn check(
        &self,
        history: &Arc<History>,
        base: u64,
        head: &Catalog,
    ) -> Result<()> {
        for need @ Need { link, .. } in &self.needed {
            let parent = head.tables.get(&link.parent);
            if parent.is_none_or(|parent| parent.written > base) && !need.keys().await?.is_empty() {
                let parent = parent.ok_or_else(|| conflict("a table was dropped"))?;
                let (source, keys) = (TableVersion::new(history, head, parent), need.keys().await?);
                check_fit(parent, base)?;
                if let Some(key) = keys.missing_in(&source, &link.key, &RowSet::default()).await? {
                    let name = parent.layout.name();
                    return Err(conflict(format_args!("table {name} lost the key \"{key}\"")));
                }
            }
        }
        for (link, keys, settled) in &self.removed {
            if let Some(child) = head.tables.get(&link.child).filter(|child| child.written > base) {
                let source = TableVersion::new(history, head, child);
                check_fit(child, base)?;
                if let Some(key) = keys.find_in(&source, &link.columns, settled).await? {
                    let name = child.layout.name();
                    return Err(conflict(format_args!("table {name} now refers to \"{key}\"")));
                }
            }
        }
        Ok(())
    }

    /// Checks against a commit that goes into the same batch.
    pub(super) async fn check_beside(&self, other: &Self) -> Result<()> {
        for (one, other) in [(self, other), (other, self)] {
            for (link, removed, _) in &one.removed {
                for need in other.needed.iter().filter(|need| need.link.parent == link.parent) {
                    if need.keys().await?.overlaps(removed) {
                        return Err(conflict(
                            "one of the two refers to a key that the other removes",
                        ));
                    }
                }
            }
        }
        Ok(())
    }
}

/// The positions in a link hold only for the definition that it was made for.
fn check_fit(table: &Table, base: u64) -> Result<()> {
    if table.altered > base {
        return Err(conflict(format_args!("table {} was altered", table.layout.name())));
    }
    Ok(())
}
