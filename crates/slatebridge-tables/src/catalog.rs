//! One immutable version of the whole store, and how a log record gives the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::format::Stored;
use crate::layout::TableDef;
use crate::record::{Change, Garbage, Horizon, Record};
use crate::table::{Table, TableId};
use crate::{Error, Result};

pub(crate) const DEFAULT_SCHEMA: &str = "main";

/// The fewest records between two checkpoints.
const CHECKPOINT_RECORDS: u64 = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Catalog {
    pub(crate) version: u64,
    /// The token in this version's log record.
    pub(crate) token: Uuid,
    /// The version that last changed a schema or a definition.
    pub(crate) revision: u64,
    /// The version of the stored checkpoint, or 0.
    pub(crate) checkpointed: u64,
    pub(crate) horizon: Horizon,
    /// From the folded name to the name as it was given.
    pub(crate) schemas: Arc<BTreeMap<String, String>>,
    pub(crate) tables: BTreeMap<TableId, Arc<Table>>,
    /// By folded schema and table name.
    #[serde(skip)]
    names: Arc<BTreeMap<(String, String), TableId>>,
}

pub(crate) fn fold(name: &str) -> String {
    name.to_ascii_lowercase()
}

fn name_of(def: &TableDef) -> (String, String) {
    (fold(&def.schema), fold(&def.name))
}

impl Default for Catalog {
    fn default() -> Self {
        Self {
            version: 0,
            token: Uuid::nil(),
            revision: 0,
            checkpointed: 0,
            horizon: Horizon::default(),
            schemas: Arc::new([(DEFAULT_SCHEMA.into(), DEFAULT_SCHEMA.into())].into()),
            tables: BTreeMap::new(),
            names: Arc::default(),
        }
    }
}

impl Stored for Catalog {
    const NAME: &str = "checkpoint";

    fn validate(&mut self) -> Result<()> {
        self.tables.values().try_for_each(|table| table.check())?;
        self.index_names()
    }
}

impl Catalog {
    pub(crate) fn schema(&self, name: &str) -> Result<&String> {
        let schema = self.schemas.get(&fold(name));
        schema.ok_or_else(|| Error::NotFound(format!("schema \"{name}\" does not exist")))
    }

    pub(crate) fn find(&self, schema: &str, name: &str) -> Option<TableId> {
        self.names.get(&(fold(schema), fold(name))).copied()
    }

    /// In the order of their names.
    pub(crate) fn tables_in(&self, schema: &str) -> Vec<TableId> {
        let schema = fold(schema);
        self.names
            .range((schema.clone(), String::new())..)
            .take_while(|((owner, _), _)| *owner == schema)
            .map(|(_, id)| *id)
            .collect()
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
        Arc::make_mut(&mut self.schemas).insert(fold(name), name.into());
        Ok(())
    }

    /// Leaves the schema's tables to the caller.
    pub(crate) fn drop_schema(&mut self, name: &str) -> Result<()> {
        self.schema(name)?;
        Arc::make_mut(&mut self.schemas).remove(&fold(name));
        Ok(())
    }

    /// Adds or replaces a table, unless its name is another's.
    pub(crate) fn put_table(&mut self, id: TableId, table: Table) -> Result<()> {
        self.schema(&table.layout.def.schema)?;
        let name = name_of(&table.layout.def);
        if self.names.get(&name).is_some_and(|&owner| owner != id) {
            return Err(name_taken(&table));
        }
        self.remove_table(id);
        Arc::make_mut(&mut self.names).insert(name, id);
        self.tables.insert(id, Arc::new(table));
        Ok(())
    }

    pub(crate) fn remove_table(&mut self, id: TableId) {
        if let Some(table) = self.tables.remove(&id) {
            Arc::make_mut(&mut self.names).remove(&name_of(&table.layout.def));
        }
    }

    fn index_names(&mut self) -> Result<()> {
        let mut names = BTreeMap::new();
        for (&id, table) in &self.tables {
            self.schema(&table.layout.def.schema)?;
            if names.insert(name_of(&table.layout.def), id).is_some() {
                return Err(name_taken(table));
            }
        }
        self.names = Arc::new(names);
        Ok(())
    }

    /// Becomes the next version, and returns what that no longer needs. After an
    /// error the catalog must be discarded.
    pub(crate) fn advance(
        &mut self,
        token: Uuid,
        time: u64,
        changes: &[Change],
    ) -> Result<Vec<Garbage>> {
        let version = self.version.saturating_add(1);
        (self.version, self.token) = (version, token);
        let mut garbage = Vec::new();
        for change in changes {
            match change {
                Change::CreateSchema(name) => self.create_schema(name)?,
                Change::DropSchema(name) => self.drop_schema(name)?,
                Change::CreateTable(id, layout) => {
                    let mut table = Table::new(layout.clone());
                    table.altered = version;
                    self.tables.insert(*id, Arc::new(table));
                }
                Change::AlterTable(id, layout) => {
                    let table = self.table_mut(*id)?;
                    table.layout = layout.clone();
                    table.altered = version;
                }
                Change::DropTable(id) => {
                    garbage.extend(self.tables.remove(id).ok_or_else(dropped)?.garbage());
                }
                Change::Write(id, write) => {
                    self.table_mut(*id)?.apply_write(version, write, &mut garbage)?;
                }
                Change::Merge(id, merge) => {
                    self.table_mut(*id)?.apply_merge(merge, &mut garbage)?
                }
                Change::Sweep(horizon) => self.horizon = *horizon,
                Change::Checkpoint => self.checkpointed = version,
            }
        }
        self.horizon.unswept_since.get_or_insert(time);
        // Names are judged only now, as two tables may swap theirs in one commit.
        if changes.iter().any(Change::is_definition) {
            self.revision = version;
            self.index_names()?;
        }
        Ok(garbage)
    }

    /// Applies the stored record of the next version.
    pub(crate) fn replay(&mut self, record: &Record) -> Result<()> {
        match self.advance(record.token, record.time, &record.changes) {
            Ok(_) if self.version == record.version => Ok(()),
            Ok(_) => Err(Error::damaged("the log is out of order")),
            Err(error) => Err(Error::damaged(format!("log record {}: {error}", record.version))),
        }
    }

    /// A large catalog is stored less often, so its cost to each commit stays flat.
    pub(crate) fn wants_checkpoint(&self) -> bool {
        let records = self.version.saturating_sub(self.checkpointed);
        let pieces = self.tables.values().map(|t| 1 + t.recent.len() + t.patches.len());
        records >= CHECKPOINT_RECORDS && records >= pieces.sum::<usize>() as u64 / 4
    }
}

fn dropped() -> Error {
    Error::NotFound("the table has been dropped".into())
}

fn name_taken(table: &Table) -> Error {
    Error::AlreadyExists(format!("table {} already exists", table.layout.name()))
}
