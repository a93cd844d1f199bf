//! Unique and foreign keys, as far as one transaction can see them.
//! `commit::conflicts` and `commit::references` hold them against its rivals.

use std::collections::HashMap;
use std::sync::Arc;

use super::Transaction;
use crate::catalog::Catalog;
use crate::catalog::rules::{Link, Rules};
use crate::catalog::table::{Table, TableId};
use crate::frame::Frame;
use crate::keys::{KeyChecker, Keys, Repeats};
use crate::rowset::RowSet;
use crate::{Error, Result};

/// By table, and by the lasting ids of a key's columns.
pub(super) type Checkers = HashMap<(TableId, Vec<u32>), KeyChecker>;

/// What one call is about to do to a table.
pub(super) struct Edit<'a> {
    pub(super) table: TableId,
    /// The rows that go, or that get new values.
    pub(super) old: &'a RowSet,
    /// The rows that come, or take their place. Only the columns of keys need have values.
    pub(super) new: &'a [Frame],
    /// For an update, the columns that it sets.
    pub(super) sets: Option<&'a [usize]>,
}

impl Edit<'_> {
    fn affects(&self, columns: &[usize]) -> bool {
        self.sets.is_none_or(|sets| columns.iter().any(|column| sets.contains(column)))
    }
}

impl Transaction {
    /// A table's further keys, and its host's definition.
    pub fn rules(&self, table: TableId) -> Option<Arc<Rules>> {
        Some(self.draft.lock().catalog.tables.get(&table)?.layout.rules.clone())
    }

    /// Gives a table this primary key and these rules, which its rows must obey already.
    pub async fn set_rules(
        &self,
        table: TableId,
        primary_key: Vec<usize>,
        rules: Rules,
    ) -> Result<()> {
        let mut writing = self.writing.lock().await;
        writing.checkers.retain(|(checked, _), _| *checked != table);
        let source = self.source(table)?;
        let old = source.table.layout.clone();
        let layout = Arc::new(old.altered(self.nonce(), |layout| {
            Arc::make_mut(&mut layout.def).primary_key = primary_key;
            layout.rules = Arc::new(rules);
            Ok(())
        })?);
        // Gives the table its new layout, and returns the foreign keys that are new in it.
        let install = |catalog: &mut Catalog| {
            catalog.table(table)?.layout.check_unchanged_since(&old)?;
            catalog.table_mut(table)?.layout = layout.clone();
            catalog.check_place(&layout.object_name(), &layout.uses())?;
            catalog.links_to(table)?;
            let links = catalog.links_from(table)?.into_iter().zip(&layout.rules.foreign_keys);
            let new = links.filter(|(_, key)| !old.rules.foreign_keys.contains(key));
            Ok(Vec::from_iter(new.map(|(link, _)| link)))
        };

        if source.table.rows > 0 {
            let mut trial = Catalog::clone(&self.draft.lock().catalog);
            let links: Result<_> = install(&mut trial);
            for columns in layout.keys().filter(|key| !old.keys().any(|had| had == *key)) {
                if let Some(Repeats { example, .. }) = Repeats::of(&source, columns).await? {
                    return Err(Error::Constraint(format!(
                        "Data contains duplicates on indexed column(s): \"{example}\""
                    )));
                }
            }
            for link in links? {
                let keys = Keys::stored(&source, &link.columns, None).await?;
                self.require(&link, keys, &RowSet::default()).await?;
            }
        }
        self.define(|draft| {
            let mut catalog = Catalog::clone(&draft.catalog);
            let links = install(&mut catalog)?;
            // Rivals that do not know of the foreign key must not write to its parent.
            for Link { parent, .. } in links {
                let Table { layout, .. } = catalog.table_mut(parent)?;
                Arc::make_mut(layout).revision = self.nonce();
                draft.touch(parent);
            }
            *draft.touch(table) = catalog;
            Ok(())
        })
    }

    /// Refuses an edit after which a key would be repeated, or a foreign key lead nowhere.
    pub(super) async fn check(&self, checkers: &mut Checkers, edit: Edit<'_>) -> Result<()> {
        let source = self.source(edit.table)?;
        let layout = source.layout();
        if !edit.new.is_empty() {
            for columns in layout.keys().filter(|key| edit.affects(key)) {
                let ids = columns.iter().map(|&column| layout.slots[column].id).collect();
                let checker = checkers.entry((edit.table, ids)).or_default();
                checker.admit(&source, columns, edit.new, edit.old).await?;
            }
        }
        let (outgoing, incoming) = {
            let catalog = &self.draft.lock().catalog;
            let incoming = (!edit.old.is_empty()).then(|| catalog.links_to(edit.table));
            (catalog.links_from(edit.table)?, incoming.transpose()?.unwrap_or_default())
        };
        let (new, none) = (|columns| Keys::of(layout.key(columns), edit.new), RowSet::default());
        for link in &outgoing {
            if link.parent != link.child && edit.affects(&link.columns) {
                self.require(link, new(&link.columns), &none).await?;
            } else if link.parent == link.child
                && (edit.affects(&link.columns) || edit.affects(&link.key))
            {
                self.require(link, new(&link.columns).without(&new(&link.key)), edit.old).await?;
            }
        }
        for link in incoming.iter().filter(|link| edit.affects(&link.key)) {
            let gone =
                Keys::stored(&source, &link.key, Some(edit.old)).await?.without(&new(&link.key));
            let except = if link.parent == link.child { edit.old } else { &none };
            if let Some(key) =
                gone.find_in(&self.source(link.child)?, &link.columns, except).await?
            {
                let table = if link.parent == link.child { "the same" } else { "a different" };
                let how = format!("is still referenced by a foreign key in {table} table");
                return Err(violation(&key, &how));
            }
        }
        Ok(())
    }

    async fn require(&self, link: &Link, keys: Keys, except: &RowSet) -> Result<()> {
        match keys.missing_in(&self.source(link.parent)?, &link.key, except).await? {
            Some(key) => Err(violation(&key, "does not exist in the referenced table")),
            None => Ok(()),
        }
    }
}

fn violation(key: &str, how: &str) -> Error {
    Error::Constraint(format!("Violates foreign key constraint because key \"{key}\" {how}"))
}
