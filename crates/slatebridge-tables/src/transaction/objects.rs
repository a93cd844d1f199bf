//! Views, functions, types, indexes and sequences.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::Transaction;
use crate::catalog::object::{Object, ObjectKind, ObjectName};
use crate::catalog::table::TableId;
use crate::rowset::{ROW_LIMIT, RowSet};
use crate::{Error, Result};

/// For each sequence that a store's transactions have used, the number after their last.
/// They share it, so only those of different processes can draw the same number.
#[derive(Default)]
pub(crate) struct Counters(Mutex<HashMap<u64, u64>>);

impl Transaction {
    /// The object of that name.
    pub fn object(&self, name: &ObjectName) -> Option<Arc<Object>> {
        self.draft.lock().catalog.object(name).cloned()
    }

    /// The objects of a schema, by kind and name.
    pub fn objects(&self, schema: &str) -> Vec<Arc<Object>> {
        self.draft.lock().catalog.objects_in(schema).cloned().collect()
    }

    /// Whether any schema has an object of this kind.
    pub fn has_objects(&self, kind: ObjectKind) -> bool {
        self.draft.lock().catalog.objects.keys().any(|name| name.kind == kind)
    }

    /// The tables and objects that use a table or an object.
    pub fn users_of(&self, name: &ObjectName) -> Vec<ObjectName> {
        self.draft.lock().catalog.users_of(name)
    }

    /// Creates an object, or gives the one of that name a new definition.
    pub fn put_object(
        &self,
        mut name: ObjectName,
        description: Bytes,
        uses: Vec<ObjectName>,
    ) -> Result<()> {
        self.define(|draft| {
            if name.kind == ObjectKind::Table {
                return Err(Error::invalid("a table is no object: use `create_table`"));
            }
            draft.catalog.check_place(&name, &uses)?;
            name.schema = draft.catalog.schema(&name.schema)?.clone();
            let id = draft.catalog.object(&name).map_or_else(|| self.nonce(), |old| old.id);
            let key = draft.catalog.object(&name).map(|old| old.key.clone()).unwrap_or_default();
            let revision = self.nonce();
            let object = Object { name, description, uses, id, revision, drawn: 0, key };
            Arc::make_mut(&mut draft.catalog).put_object(Arc::new(object));
            Ok(())
        })
    }

    /// Has lookups by equality on these columns go through an index, for as long as the object
    /// `index` exists, which must use the table. The commit builds it.
    pub fn index_columns(
        &self,
        index: &ObjectName,
        table: TableId,
        columns: &[usize],
    ) -> Result<()> {
        self.define(|draft| {
            let layout = draft.catalog.table(table)?.layout.clone();
            let found = draft.catalog.object(index).filter(|found| found.is_index_of(&layout));
            let found = Object::clone(found.ok_or_else(|| index.missing())?);
            let key = layout.key_id(columns)?;
            Arc::make_mut(&mut draft.catalog).put_object(Arc::new(Object {
                key,
                revision: self.nonce(),
                ..found
            }));
            Ok(())
        })
    }

    /// Drops an object that nothing uses.
    pub fn drop_object(&self, name: &ObjectName) -> Result<()> {
        self.define(|draft| {
            draft.catalog.object(name).ok_or_else(|| name.missing())?;
            draft.catalog.check_unused(name)?;
            Arc::make_mut(&mut draft.catalog).remove_object(name)
        })
    }

    /// Takes the next `count` numbers of a sequence, which counts from 0. No two commits have
    /// the same: if another process commits one of them first, this transaction conflicts.
    pub fn draw(&self, sequence: &ObjectName, count: u64) -> Result<Range<u64>> {
        let latest = self.store.history().latest();
        self.edit(|draft| {
            let found = draft.catalog.object(sequence).ok_or_else(|| sequence.missing())?;
            let (id, newer) = (found.id, latest.object(sequence).filter(|new| new.id == found.id));
            let mut counters = self.store.counters().0.lock();
            let next = counters.entry(id).or_default();
            let first = found.drawn.max(newer.map_or(0, |new| new.drawn)).max(*next);
            let end = first.checked_add(count).filter(|end| *end <= ROW_LIMIT);
            *next = end.ok_or_else(|| Error::invalid(format!("{sequence} is used up")))?;
            Arc::make_mut(&mut draft.catalog).draw(sequence, *next)?;
            draft.draws.entry(id).or_default().add(&RowSet::of(first..*next));
            Ok(first..*next)
        })
    }

    /// The last number that this transaction drew, or else that any of its store's did.
    pub fn last_drawn(&self, sequence: &ObjectName) -> Option<u64> {
        let draft = self.draft.lock();
        let id = draft.catalog.object(sequence)?.id;
        let own = draft.draws.get(&id).map(|numbers| numbers.span().end);
        own.or_else(|| self.store.counters().0.lock().get(&id).copied())?.checked_sub(1)
    }
}
