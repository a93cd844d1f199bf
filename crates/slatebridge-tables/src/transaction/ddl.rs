//! Changes to schemas and definitions.

use std::sync::Arc;

use super::{Draft, Transaction};
use crate::catalog::layout::{ColumnDef, Layout, TableDef};
use crate::catalog::object::ObjectKind;
use crate::catalog::table::{Table, TableId, TableInfo};
use crate::catalog::{DEFAULT_SCHEMA, lowercase};
use crate::column::Column;
use crate::scan::ScanRequest;
use crate::scan::filter::{Filter, Test};
use crate::{Error, Result};

impl Transaction {
    /// Creates a schema.
    pub fn create_schema(&self, name: &str) -> Result<()> {
        self.define(|draft| Arc::make_mut(&mut draft.catalog).create_schema(name))
    }

    /// Drops a schema, which must be empty unless `cascade`.
    pub fn drop_schema(&self, name: &str, cascade: bool) -> Result<()> {
        self.define(|draft| {
            if lowercase(name) == DEFAULT_SCHEMA {
                return Err(Error::invalid(format!("schema \"{name}\" cannot be dropped")));
            } else if !draft.catalog.is_empty(name) && !cascade {
                return Err(Error::invalid(format!(
                    "schema \"{name}\" cannot be dropped, because it has tables or other objects"
                )));
            }
            let tables = draft.catalog.tables_in(name);
            let objects = draft.catalog.objects_in(name).map(|object| object.name.clone());
            let objects: Vec<_> = objects.collect();
            let names = tables.iter().map(|id| draft.catalog.tables[id].layout.object_name());
            let mut users = names.chain(objects.clone()).flat_map(|n| draft.catalog.users_of(&n));
            if let Some(user) = users.find(|user| !user.schema.eq_ignore_ascii_case(name)) {
                return Err(Error::invalid(format!("{user} depends on schema \"{name}\"")));
            }
            for table in tables {
                draft.touch(table).remove_table(table);
            }
            for object in &objects {
                Arc::make_mut(&mut draft.catalog).remove_object(object)?;
            }
            Arc::make_mut(&mut draft.catalog).drop_schema(name)
        })
    }

    /// Creates an empty table.
    pub fn create_table(&self, mut def: TableDef) -> Result<TableInfo> {
        self.define(|draft| {
            def.schema = draft.catalog.schema(&def.schema)?.clone();
            let (id, table) =
                (TableId(self.nonce()), Table::new(Arc::new(Layout::new(def, self.nonce())?)));
            let info = table.info(id);
            draft.touch(id).put_table(id, table).map(|()| info)
        })
    }

    /// Drops a table with its indexes, unless anything else uses it.
    pub fn drop_table(&self, table: TableId) -> Result<()> {
        self.define(|draft| {
            let name = draft.catalog.table(table)?.layout.object_name();
            let users = draft.catalog.users_of(&name);
            if let Some(user) = users.iter().find(|user| user.kind != ObjectKind::Index) {
                return Err(Error::invalid(format!("{user} depends on {name}")));
            }
            let catalog = draft.touch(table);
            catalog.remove_table(table);
            users.iter().try_for_each(|index| catalog.remove_object(index))
        })
    }

    /// Renames a table within its schema, unless anything uses it.
    pub fn rename_table(&self, table: TableId, name: &str) -> Result<()> {
        self.check_unused(table)?;
        self.alter(table, |layout, _| {
            Arc::make_mut(&mut layout.def).name = name.into();
            Ok(())
        })
    }

    /// Adds a last column. `fill` is one row: the value of the rows that exist.
    pub fn add_column(
        &self,
        table: TableId,
        column: ColumnDef,
        fill: Option<Column>,
    ) -> Result<()> {
        self.alter(table, |layout, rows| {
            if column.not_null && rows > 0 && !fill.as_ref().is_some_and(|fill| fill.is_valid(0)) {
                return Err(layout.null_refused(&column));
            }
            layout.add_column(column, fill);
            Ok(())
        })
    }

    /// Drops a column that is neither the only one nor part of a key, unless anything uses the table.
    pub fn drop_column(&self, table: TableId, column: usize) -> Result<()> {
        self.check_unused(table)?;
        self.alter(table, |layout, _| layout.drop_column(column))
    }

    /// Puts a new column, which is NULL in every row, in place of one that no key has.
    pub fn replace_column(&self, table: TableId, position: usize, column: ColumnDef) -> Result<()> {
        self.alter(table, |layout, rows| {
            if column.not_null && rows > 0 {
                return Err(layout.null_refused(&column));
            }
            layout.replace_column(position, column)
        })
    }

    /// Gives a column another host type, whose values have the same shape.
    pub fn set_host_type(&self, table: TableId, column: usize, host_type: &str) -> Result<()> {
        self.alter(table, |layout, _| {
            layout.column_mut(column).map(|c| c.host_type = host_type.into())
        })
    }

    /// Renames a column.
    pub fn rename_column(&self, table: TableId, column: usize, name: &str) -> Result<()> {
        self.alter(table, |layout, _| layout.column_mut(column).map(|c| c.name = name.into()))
    }

    /// Sets or drops a column's default. Existing rows keep their values.
    pub fn set_default(
        &self,
        table: TableId,
        column: usize,
        default: Option<String>,
    ) -> Result<()> {
        self.alter(table, |layout, _| layout.column_mut(column).map(|c| c.default = default))
    }

    /// Refuses NULL in a column that has none, or allows it again.
    pub async fn set_not_null(&self, table: TableId, column: usize, not_null: bool) -> Result<()> {
        let _writing = self.writing.lock().await;
        let source = self.source(table)?;
        let checked = source.table.layout.clone();
        if not_null {
            let filters = vec![Filter { column, test: Test::IsNull }];
            let scan = source.scan(ScanRequest { filters, ..ScanRequest::default() }).await?;
            for part in 0..scan.parts() {
                if scan.read(part).await?.len > 0 {
                    return Err(checked.null_refused(checked.column(column)?));
                }
            }
        }
        self.alter(table, |layout, _| {
            layout.check_unchanged_since(&checked)?;
            layout.column_mut(column).map(|c| c.not_null = not_null)
        })
    }

    /// `change` is also given the table's row count.
    fn alter(
        &self,
        id: TableId,
        change: impl FnOnce(&mut Layout, u64) -> Result<()>,
    ) -> Result<()> {
        self.define(|draft| {
            let mut table = Table::clone(draft.catalog.table(id)?);
            table.layout =
                Arc::new(table.layout.altered(self.nonce(), |layout| change(layout, table.rows))?);
            draft.touch(id).put_table(id, table)
        })
    }

    fn check_unused(&self, table: TableId) -> Result<()> {
        let catalog = &self.draft.lock().catalog;
        catalog.check_unused(&catalog.table(table)?.layout.object_name())
    }

    pub(super) fn nonce(&self) -> u64 {
        self.store.history().environment.nonce()
    }

    pub(super) fn define<T>(&self, change: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        self.edit(|draft| {
            let result = change(draft)?;
            // Stored revisions are version numbers, which never get this large.
            Arc::make_mut(&mut draft.catalog).revision = self.nonce() | 1 << 62;
            Ok(result)
        })
    }
}
