//! What a table's rows must obey beside its primary key, and what else the host says of it.

use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Catalog;
use super::layout::Layout;
use super::object::{ObjectKind, ObjectName};
use super::table::TableId;
use crate::keys::Key;
use crate::{Error, Result};

/// A table's further keys, and its host's own definition. Columns are given by their positions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rules {
    /// No two rows agree in all the columns of one of these, unless one is NULL.
    pub unique: Vec<Vec<usize>>,
    /// What its rows refer to.
    pub foreign_keys: Vec<ForeignKey>,
    /// What cannot be dropped while the table exists.
    pub uses: Vec<ObjectName>,
    /// Stored, never read. Any other change of the definition empties it.
    pub description: Bytes,
}

/// Unless one of `columns` is NULL, a row of `table` has their values as its `key`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    /// Of the table that refers.
    pub columns: Vec<usize>,
    /// In the same schema, or `None` for the table itself.
    pub table: Option<String>,
    /// Its primary key or one of its unique keys.
    pub key: Vec<usize>,
}

/// A foreign key, with both its tables found.
#[derive(Clone)]
pub(crate) struct Link {
    pub(crate) child: TableId,
    pub(crate) columns: Vec<usize>,
    pub(crate) parent: TableId,
    pub(crate) key: Vec<usize>,
}

impl Layout {
    pub(crate) fn object_name(&self) -> ObjectName {
        self.sibling(&self.def.name)
    }

    fn sibling(&self, table: &str) -> ObjectName {
        ObjectName { schema: self.def.schema.clone(), kind: ObjectKind::Table, name: table.into() }
    }

    /// With the other tables that it refers to.
    pub(crate) fn uses(&self) -> Vec<ObjectName> {
        let parents = self.rules.foreign_keys.iter().filter_map(|key| key.table.as_deref());
        parents.map(|table| self.sibling(table)).chain(self.rules.uses.iter().cloned()).collect()
    }

    pub(crate) fn key<'a>(&'a self, columns: &'a [usize]) -> Key<'a> {
        Key { layout: self, columns }
    }

    /// The primary key, if any, and the unique ones.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &Vec<usize>> {
        let primary = Some(&self.def.primary_key).filter(|key| !key.is_empty());
        primary.into_iter().chain(&self.rules.unique)
    }

    /// The columns of all its keys, foreign ones too.
    pub(crate) fn constrained(&self) -> impl Iterator<Item = &usize> {
        self.keys().chain(self.rules.foreign_keys.iter().map(|key| &key.columns)).flatten()
    }

    pub(super) fn check_rules(&self) -> Result<()> {
        let foreign = self.rules.foreign_keys.iter().map(|key| &key.columns);
        if self.rules.unique.iter().chain(foreign).any(Vec::is_empty) {
            return Err(Error::invalid(format!("a key of table {} has no column", self.name())));
        }
        for &position in self.constrained() {
            let column = self.column(position)?;
            if column.shape.is_nested() {
                return Err(Error::invalid(format!("key column \"{}\" is nested", column.name)));
            }
        }
        Ok(())
    }

    /// Follows the removal of a column that no key has.
    pub(super) fn close_gap(&mut self, position: usize) {
        let Rules { unique, foreign_keys, .. } = Arc::make_mut(&mut self.rules);
        let foreign = foreign_keys.iter_mut().flat_map(|ForeignKey { columns, table, key }| {
            std::iter::once(columns).chain(table.is_none().then_some(key))
        });
        let keys = unique.iter_mut().chain(foreign);
        let all = keys.chain([&mut Arc::make_mut(&mut self.def).primary_key]).flatten();
        all.filter(|column| **column > position).for_each(|column| *column -= 1);
    }
}

impl Catalog {
    /// The foreign keys of a table. Each must fit a key of the table that it names.
    pub(crate) fn links_from(&self, child: TableId) -> Result<Vec<Link>> {
        let layout = &self.table(child)?.layout;
        let link = |ForeignKey { columns, table, key }: &ForeignKey| {
            let parent = match table {
                Some(name) => {
                    let found = self.find(&layout.def.schema, name);
                    found.ok_or_else(|| layout.sibling(name).missing())?
                }
                None => child,
            };
            let other = &self.table(parent)?.layout;
            let shapes = |of: &Layout, positions: &[usize]| {
                Vec::from_iter(positions.iter().map(|&at| of.def.columns[at].shape.clone()))
            };
            if !other.keys().any(|k| k == key) || shapes(layout, columns) != shapes(other, key) {
                return Err(Error::NotFound(format!(
                    "table {} has no key that fits the foreign key of table {}",
                    other.name(),
                    layout.name()
                )));
            }
            Ok(Link { child, columns: columns.clone(), parent, key: key.clone() })
        };
        layout.rules.foreign_keys.iter().map(link).collect()
    }

    /// The foreign keys that refer to a table.
    pub(crate) fn links_to(&self, parent: TableId) -> Result<Vec<Link>> {
        let mut links = Vec::new();
        for (&id, table) in &self.tables {
            if !table.layout.rules.foreign_keys.is_empty() {
                links.extend(self.links_from(id)?.into_iter().filter(|l| l.parent == parent));
            }
        }
        Ok(links)
    }
}
