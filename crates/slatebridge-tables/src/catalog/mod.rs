//! One immutable version of the whole store, and how a log record gives the next.

pub(crate) mod horizon;
pub(crate) mod layout;
pub(crate) mod object;
pub(crate) mod record;
pub(crate) mod rules;
pub(crate) mod table;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::catalog::horizon::Horizon;
use crate::catalog::layout::TableDef;
use crate::catalog::object::{Object, ObjectName};
use crate::catalog::record::{Change, Garbage, Record};
use crate::catalog::table::{Table, TableId};
use crate::format::{self, Stored, v1};
use crate::{Error, Result};

pub(crate) const DEFAULT_SCHEMA: &str = "main";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Catalog {
    pub(crate) version: u64,
    /// The token in this version's log record.
    pub(crate) token: Uuid,
    /// The version that last changed a schema or a definition.
    pub(crate) revision: u64,
    pub(crate) horizon: Horizon,
    /// Replaced data is kept for at least this many milliseconds.
    pub(crate) retention: u64,
    /// From the lower-case name to the name as it was given.
    pub(crate) schemas: Arc<BTreeMap<String, String>>,
    pub(crate) tables: BTreeMap<TableId, Arc<Table>>,
    /// By their names in lower case.
    pub(crate) objects: Arc<BTreeMap<ObjectName, Arc<Object>>>,
    /// By lower-case schema and table name. Keys are shared, since each definition copies the map.
    #[serde(skip)]
    names: Arc<BTreeMap<Arc<(String, String)>, TableId>>,
}

pub(crate) fn lowercase(name: &str) -> String {
    name.to_ascii_lowercase()
}

fn name_of(def: &TableDef) -> Arc<(String, String)> {
    Arc::new((lowercase(&def.schema), lowercase(&def.name)))
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            version: 0,
            token: Uuid::nil(),
            revision: 0,
            horizon: Horizon::default(),
            retention: 0,
            schemas: Arc::new([(DEFAULT_SCHEMA.into(), DEFAULT_SCHEMA.into())].into()),
            tables: BTreeMap::new(),
            objects: Arc::default(),
            names: Arc::default(),
        }
    }
}

impl Stored for Catalog {
    const NAME: &str = "checkpoint";

    fn validate(&mut self) -> Result<()> {
        self.tables.values().try_for_each(|table| table.check())?;
        self.names = Arc::default();
        Vec::from_iter(self.tables.keys().copied()).into_iter().try_for_each(|id| self.index(id))
    }

    fn from_format_1(payload: &[u8]) -> Result<Self> {
        format::parse::<v1::Catalog>(payload).map(Self::from)
    }
}

impl Catalog {
    pub(crate) fn schema(&self, name: &str) -> Result<&String> {
        let schema = self.schemas.get(&lowercase(name));
        schema.ok_or_else(|| Error::NotFound(format!("schema \"{name}\" does not exist")))
    }

    pub(crate) fn find(&self, schema: &str, name: &str) -> Option<TableId> {
        self.names.get(&(lowercase(schema), lowercase(name))).copied()
    }

    /// In the order of their names.
    pub(crate) fn tables_in(&self, schema: &str) -> Vec<TableId> {
        let schema = lowercase(schema);
        self.names
            .range(Arc::new((schema.clone(), String::new()))..)
            .take_while(|(name, _)| name.0 == schema)
            .map(|(_, id)| *id)
            .collect()
    }

    pub(crate) fn is_empty(&self, schema: &str) -> bool {
        self.tables_in(schema).is_empty() && self.objects_in(schema).next().is_none()
    }

    pub(crate) fn table(&self, id: TableId) -> Result<&Arc<Table>> {
        self.tables.get(&id).ok_or_else(dropped)
    }

    pub(crate) fn table_mut(&mut self, id: TableId) -> Result<&mut Table> {
        let table = self.tables.get_mut(&id);
        table.map(Arc::make_mut).ok_or_else(dropped)
    }

    pub(crate) fn create_schema(&mut self, name: &str) -> Result<()> {
        if self.schema(name).is_ok() {
            return Err(Error::AlreadyExists(format!("schema \"{name}\" already exists")));
        }
        Arc::make_mut(&mut self.schemas).insert(lowercase(name), name.into());
        Ok(())
    }

    /// Leaves the schema's tables to the caller.
    pub(crate) fn drop_schema(&mut self, name: &str) -> Result<()> {
        self.schema(name)?;
        Arc::make_mut(&mut self.schemas).remove(&lowercase(name));
        Ok(())
    }

    /// What makes its schemas those of `other`.
    pub(crate) fn schema_changes_to(&self, other: &Self) -> Vec<Change> {
        let (old, new) = (&self.schemas, &other.schemas);
        let dropped = old.iter().filter(|(key, name)| new.get(*key) != Some(name));
        let created = new.iter().filter(|(key, name)| old.get(*key) != Some(name));
        let dropped = dropped.map(|(_, name)| Change::DropSchema(name.clone()));
        dropped.chain(created.map(|(_, name)| Change::CreateSchema(name.clone()))).collect()
    }

    /// Adds or replaces a table, unless its name is another's.
    pub(crate) fn put_table(&mut self, id: TableId, table: Table) -> Result<()> {
        self.schema(&table.layout.def.schema)?;
        self.check_sole_relation(&table.layout.object_name())?;
        let name = name_of(&table.layout.def);
        if self.names.get(&name).is_some_and(|&owner| owner != id) {
            return Err(name_taken(&table));
        }
        self.remove_table(id);
        Arc::make_mut(&mut self.names).insert(name, id);
        self.tables.insert(id, Arc::new(table));
        Ok(())
    }

    pub(crate) fn remove_table(&mut self, id: TableId) -> Option<Arc<Table>> {
        let table = self.tables.remove(&id)?;
        let name = name_of(&table.layout.def);
        if self.names.get(&name) == Some(&id) {
            Arc::make_mut(&mut self.names).remove(&name);
        }
        Some(table)
    }

    /// Enters a table's name, if it still exists.
    fn index(&mut self, id: TableId) -> Result<()> {
        let Some(table) = self.tables.get(&id) else { return Ok(()) };
        self.schema(&table.layout.def.schema)?;
        match Arc::make_mut(&mut self.names).insert(name_of(&table.layout.def), id) {
            Some(owner) if owner != id => Err(name_taken(table)),
            _ => Ok(()),
        }
    }

    /// Becomes the next version, and adds to `garbage` what that no longer needs.
    /// After an error the catalog must be discarded.
    pub(crate) fn advance(
        &mut self,
        token: Uuid,
        time: u64,
        changes: &[Change],
        garbage: &mut Vec<Garbage>,
    ) -> Result<()> {
        let version = self.version.saturating_add(1);
        (self.version, self.token) = (version, token);
        let mut given_up = Vec::new();
        for change in changes {
            if let Change::AlterTable(id, _) | Change::DropTable(id) = change {
                given_up.extend(self.tables.get(id).map(|table| table.layout.object_name()));
            }
            match change {
                Change::CreateSchema(name) => self.create_schema(name)?,
                Change::DropSchema(name) => self.drop_schema(name)?,
                Change::CreateTable(id, layout) => {
                    self.remove_table(*id);
                    let table = Table { altered: version, ..Table::new(layout.clone()) };
                    self.tables.insert(*id, Arc::new(table));
                }
                Change::AlterTable(id, layout) => {
                    let old = Arc::unwrap_or_clone(self.remove_table(*id).ok_or_else(dropped)?);
                    let table = Table { layout: layout.clone(), altered: version, ..old };
                    self.tables.insert(*id, Arc::new(table));
                }
                Change::DropTable(id) => {
                    garbage.extend(self.remove_table(*id).ok_or_else(dropped)?.garbage());
                }
                Change::Write(id, write) => {
                    self.table_mut(*id)?.apply_write(version, write, garbage)?;
                }
                Change::Merge(id, merge) => self.table_mut(*id)?.apply_merge(merge, garbage)?,
                Change::Sweep(sweep) => self.horizon.apply(*sweep),
                Change::Retention(millis) => self.retention = *millis,
                Change::RemoveTable(id) => drop(self.remove_table(*id).ok_or_else(dropped)?),
                Change::PutTable(id, table) => {
                    self.remove_table(*id);
                    let table = Table { altered: version, written: version, ..Table::clone(table) };
                    self.tables.insert(*id, Arc::new(table));
                }
                Change::Note(_) => {}
                Change::PutObject(object) => self.put_object(object.clone()),
                Change::DropObject(name) => {
                    self.remove_object(name)?;
                    given_up.push(name.clone());
                }
                Change::Draw(name, numbers) => self.draw(name, numbers.span().end)?,
            }
        }
        let drops = |change| matches!(change, &Change::DropTable(_) | &Change::RemoveTable(_));
        self.horizon.note(version, time, garbage, changes.iter().any(drops));
        // Names are judged only now, as two tables may swap theirs in one commit.
        for change in changes.iter().filter(|change| change.is_definition()) {
            self.revision = version;
            match change {
                Change::CreateTable(id, _)
                | Change::AlterTable(id, _)
                | Change::PutTable(id, _) => {
                    self.index(*id)?;
                }
                Change::DropSchema(name) if !self.is_empty(name) => {
                    self.schema(name)?;
                }
                _ => {}
            }
        }
        for change in changes {
            match change {
                Change::CreateTable(_, layout) | Change::AlterTable(_, layout) => {
                    self.check_place(&layout.object_name(), &layout.uses())?;
                }
                Change::PutObject(object) => self.check_place(&object.name, &object.uses)?,
                _ => {}
            }
        }
        given_up.iter().try_for_each(|name| self.check_gone(name))
    }

    /// Applies the stored record of the next version.
    pub(crate) fn replay(&mut self, record: &Record) -> Result<()> {
        let Record { version, token, time, changes, garbage } = record;
        match self.advance(*token, *time, changes, &mut garbage.clone()) {
            Ok(()) if self.version == *version => Ok(()),
            Ok(()) => Err(Error::damaged(format!("log record {version} is out of order"))),
            Err(error) => Err(Error::damaged(format!("log record {version}: {error}"))),
        }
    }
}

fn dropped() -> Error {
    Error::NotFound("the table has been dropped".into())
}

fn name_taken(table: &Table) -> Error {
    Error::AlreadyExists(format!("table {} already exists", table.layout.name()))
}
