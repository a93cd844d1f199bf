//! What a schema holds beside tables: named definitions, which only the host reads.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::record::Change;
use super::{Catalog, lowercase};
use crate::index::KeyId;
use crate::{Error, Result};

/// Each kind has names of its own, but for tables and views, which share theirs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ObjectKind {
    /// Only in a name: a table is no object.
    Table,
    /// A query with a name.
    View,
    /// A function that gives a value.
    Function,
    /// A function that gives rows.
    TableFunction,
    /// A type with a name.
    Type,
    /// Numbers that can be [drawn](crate::Transaction::draw).
    Sequence,
    /// It is dropped with the table that it uses.
    Index,
}

/// Names an object or a table, ignoring ASCII case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectName {
    /// The schema that holds it.
    pub schema: String,
    /// What it is.
    pub kind: ObjectKind,
    /// Its name there.
    pub name: String,
}

/// A view, function, type, sequence or index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Object {
    /// As it was given.
    pub name: ObjectName,
    /// The host's definition. Stored, never read.
    pub description: Bytes,
    /// What cannot be dropped while this exists.
    pub uses: Vec<ObjectName>,
    /// It lasts through changes of the definition, and is never reused.
    pub id: u64,
    /// Differs between any two definitions, so what is derived from one can be cached.
    pub revision: u64,
    /// Of a sequence: no number from this one on has been committed.
    pub drawn: u64,
    /// Of an index: the columns of the table that it uses, by which rows are looked up.
    pub(crate) key: KeyId,
}

impl ObjectName {
    pub(crate) fn key(&self) -> Self {
        Self { schema: lowercase(&self.schema), kind: self.kind, name: lowercase(&self.name) }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.name.eq_ignore_ascii_case(&other.name)
            && self.schema.eq_ignore_ascii_case(&other.schema)
    }

    pub(crate) fn missing(&self) -> Error {
        Error::NotFound(format!("{self} does not exist"))
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            ObjectKind::Table => "table",
            ObjectKind::View => "view",
            ObjectKind::Function => "function",
            ObjectKind::TableFunction => "table function",
            ObjectKind::Type => "type",
            ObjectKind::Sequence => "sequence",
            ObjectKind::Index => "index",
        };
        write!(out, "{kind} \"{}\".\"{}\"", self.schema, self.name)
    }
}

impl Catalog {
    pub(crate) fn object(&self, name: &ObjectName) -> Option<&Arc<Object>> {
        self.objects.get(&name.key())
    }

    /// By kind and then by name.
    pub(crate) fn objects_in(&self, schema: &str) -> impl Iterator<Item = &Arc<Object>> {
        let (schema, kind) = (lowercase(schema), ObjectKind::Table);
        let from =
            self.objects.range(ObjectName { schema: schema.clone(), kind, name: "".into() }..);
        from.take_while(move |(key, _)| key.schema == schema).map(|(_, object)| object)
    }

    fn has(&self, name: &ObjectName) -> bool {
        match name.kind {
            ObjectKind::Table => self.find(&name.schema, &name.name).is_some(),
            _ => self.object(name).is_some(),
        }
    }

    /// Refuses a table's name that a view has, and the other way round.
    pub(crate) fn check_sole_relation(&self, name: &ObjectName) -> Result<()> {
        let kind = match name.kind {
            ObjectKind::Table if !self.objects.is_empty() => ObjectKind::View,
            ObjectKind::View => ObjectKind::Table,
            _ => return Ok(()),
        };
        let rival = ObjectName { kind, ..name.clone() };
        if self.has(&rival) {
            return Err(Error::AlreadyExists(format!("{rival} already exists")));
        }
        Ok(())
    }

    /// Checks that a table or an object can stand among the others.
    pub(crate) fn check_place(&self, name: &ObjectName, uses: &[ObjectName]) -> Result<()> {
        self.schema(&name.schema)?;
        self.check_sole_relation(name)?;
        uses.iter().find(|used| !self.has(used)).map_or(Ok(()), |used| Err(used.missing()))
    }

    /// The tables and objects that use `name`, by a foreign key too.
    pub(crate) fn users_of(&self, name: &ObjectName) -> Vec<ObjectName> {
        let is_among = |uses: &[ObjectName]| uses.iter().any(|used| used.is(name));
        let layouts = self.tables.values().map(|table| &table.layout);
        let tables = layouts.filter(|layout| is_among(&layout.uses()));
        let objects = self.objects.values().filter(|object| is_among(&object.uses));
        let objects = objects.map(|object| object.name.clone());
        tables.map(|layout| layout.object_name()).chain(objects).collect()
    }

    /// Refuses a name that is gone, or is about to be, while something uses it.
    pub(crate) fn check_unused(&self, name: &ObjectName) -> Result<()> {
        match self.users_of(name).first() {
            Some(user) => Err(Error::AlreadyExists(format!("{user} depends on {name}"))),
            None => Ok(()),
        }
    }

    pub(super) fn check_gone(&self, name: &ObjectName) -> Result<()> {
        if self.has(name) { Ok(()) } else { self.check_unused(name) }
    }

    /// Adds or replaces an object. A sequence never goes back.
    pub(crate) fn put_object(&mut self, mut object: Arc<Object>) {
        let key = object.name.key();
        if let Some(old) = self.objects.get(&key).filter(|old| old.id == object.id) {
            let object = Arc::make_mut(&mut object);
            object.drawn = object.drawn.max(old.drawn);
        }
        Arc::make_mut(&mut self.objects).insert(key, object);
    }

    pub(crate) fn remove_object(&mut self, name: &ObjectName) -> Result<()> {
        let removed = Arc::make_mut(&mut self.objects).remove(&name.key());
        removed.map(drop).ok_or_else(|| name.missing())
    }

    /// Notes that the numbers of a sequence up to `end` are taken.
    pub(crate) fn draw(&mut self, name: &ObjectName, end: u64) -> Result<()> {
        let object = Arc::make_mut(&mut self.objects).get_mut(&name.key());
        let object = Arc::make_mut(object.ok_or_else(|| name.missing())?);
        object.drawn = object.drawn.max(end);
        Ok(())
    }

    /// What makes its objects those of `other`.
    pub(crate) fn object_changes_to(&self, other: &Self) -> Vec<Change> {
        let (old, new) = (&self.objects, &other.objects);
        if Arc::ptr_eq(old, new) {
            return Vec::new();
        }
        let dropped = old.iter().filter(|(key, _)| !new.contains_key(key));
        let dropped = dropped.map(|(_, object)| Change::DropObject(object.name.clone()));
        let revision = |key| old.get(key).map(|object: &Arc<Object>| object.revision);
        let put = new.iter().filter(|(key, object)| revision(*key) != Some(object.revision));
        dropped.chain(put.map(|(_, object)| Change::PutObject(object.clone()))).collect()
    }
}
