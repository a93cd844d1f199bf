//! Foreign keys across transactions: one may refer to a key while another takes it away.
//! Whichever commits later gets a conflict, and two that only refer to it both commit.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::conflicts::conflict;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::rules::Link;
use crate::catalog::table::{Table, TableId};
use crate::history::History;
use crate::keys::Keys;
use crate::rowset::RowSet;
use crate::scan::TableVersion;
use crate::segment::Frame;

/// What a transaction did to the keys of one table.
#[derive(Default)]
pub(super) struct KeyChanges {
    /// The stored rows that are gone, or whose keys may be other ones now.
    pub(super) old: RowSet,
    /// The rows that bring in keys.
    pub(super) new: Vec<Frame>,
}

#[derive(Default)]
pub(super) struct References {
    /// The stored keys that its rows refer to.
    needed: Vec<(Link, Keys)>,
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
        let new = |table, columns: &[usize]| -> Result<Keys> {
            Ok(Keys::of(draft.table(table)?.layout.key(columns), &changed(table).new))
        };
        for (&id, KeyChanges { old, .. }) in changes {
            for link in draft.links_from(id)? {
                let keys = new(id, &link.columns)?.without(&new(link.parent, &link.key)?);
                references.needed.extend((!keys.is_empty()).then_some((link, keys)));
            }
            let Some(before) = base.tables.get(&id).filter(|_| !old.is_empty()) else { continue };
            for link in draft.links_to(id)? {
                let table =
                    Table { layout: draft.table(id)?.layout.clone(), ..Table::clone(before) };
                let source = TableVersion::new(history, base, &Arc::new(table));
                let keys =
                    Keys::stored(&source, &link.key, old).await?.without(&new(id, &link.key)?);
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
        for (link, keys) in &self.needed {
            let parent = head.table(link.parent).map_err(|_| conflict("a table was dropped"))?;
            if parent.written > base {
                let source = TableVersion::new(history, head, parent);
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
    pub(super) fn check_beside(&self, other: &Self) -> Result<()> {
        let breaks = |one: &Self, other: &Self| {
            one.removed.iter().any(|(ours, removed, _)| {
                let same = |theirs: &Link| theirs.parent == ours.parent;
                other.needed.iter().any(|(link, needed)| same(link) && needed.overlaps(removed))
            })
        };
        if breaks(self, other) || breaks(other, self) {
            return Err(conflict("one of the two refers to a key that the other removes"));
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
