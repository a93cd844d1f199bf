//! Schemas, tables and columns.

use slatebridge_ffi::Probe;
use slatebridge_ffi::ptr::{Out, Shared, Slice};
use slatebridge_tables::{ColumnDef, TableDef, TableId};

use crate::call::{Failure, FailureOut, Result, Status, Text, Visitor, text, wait};
use crate::column::ColumnView;
use crate::transaction::{Txn, with_txn};

#[repr(C)]
struct ColumnDefView<'a> {
    name: Text<'a>,
    host_type: Text<'a>,
    /// Empty for none.
    default_value: Text<'a>,
    not_null: bool,
    /// NULL when Rust hands it out.
    shape: Option<&'a ColumnView<'a>>,
}

#[repr(C)]
pub(crate) struct TableDefView<'a> {
    schema: Text<'a>,
    name: Text<'a>,
    columns: Slice<'a, ColumnDefView<'a>>,
    key: Slice<'a, usize>,
}

fn to_default(default: &Text) -> Result<Option<String>> {
    Ok(Some(default.text("default")?.to_owned()).filter(|text| !text.is_empty()))
}

impl ColumnDefView<'_> {
    fn to_def(&self) -> Result<ColumnDef> {
        Ok(ColumnDef {
            name: self.name.text("column name")?.to_owned(),
            shape: Shared::from(self.shape).get("shape")?.shape()?,
            host_type: self.host_type.text("type")?.to_owned(),
            default: to_default(&self.default_value)?,
            not_null: self.not_null,
        })
    }
}

impl TableDefView<'_> {
    fn to_def(&self) -> Result<TableDef> {
        let columns = self.columns.get("columns")?.iter().map(ColumnDefView::to_def);
        Ok(TableDef {
            schema: self.schema.text("schema")?.to_owned(),
            name: self.name.text("table name")?.to_owned(),
            columns: columns.collect::<Result<_>>()?,
            primary_key: self.key.get("key")?.to_vec(),
        })
    }
}

pub(crate) fn with_view(def: &TableDef, visit: impl FnOnce(&TableDefView)) {
    let columns = def.columns.iter().map(|column| ColumnDefView {
        name: text(&column.name),
        host_type: text(&column.host_type),
        default_value: text(column.default.as_deref().unwrap_or_default()),
        not_null: column.not_null,
        shape: None,
    });
    let columns: Vec<_> = columns.collect();
    visit(&TableDefView {
        schema: text(&def.schema),
        name: text(&def.name),
        columns: columns.as_slice().into(),
        key: def.primary_key.as_slice().into(),
    });
}

/// Visits the schema called `name`, or with NULL each.
#[unsafe(no_mangle)]
extern "C" fn slate_schemas(
    txn: Txn,
    name: Option<&Text>,
    out: Visitor<Text>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        let schemas = match name {
            Some(name) => Vec::from_iter(txn.schema(name.text("schema")?)),
            None => txn.schemas(),
        };
        schemas.iter().for_each(|schema| out.visit(&text(schema)));
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_schema_create(txn: Txn, name: Text, failure: FailureOut) -> Status {
    with_txn(txn, failure, |txn, _| Ok(txn.create_schema(name.text("schema")?)?))
}

/// Refuses a schema that holds anything.
#[unsafe(no_mangle)]
extern "C" fn slate_schema_drop(txn: Txn, name: Text, failure: FailureOut) -> Status {
    with_txn(txn, failure, |txn, _| Ok(txn.drop_schema(name.text("schema")?, false)?))
}

#[unsafe(no_mangle)]
extern "C" fn slate_table_rows(txn: Txn, table: u64, out: Out<u64>, failure: FailureOut) -> Status {
    with_txn(txn, failure, |txn, _| {
        let table = txn.table_by_id(TableId(table));
        *out.cleared("out")? = table.ok_or_else(|| Failure::invalid("the table was dropped"))?.rows;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_table_create(
    txn: Txn,
    def: Shared<TableDefView>,
    out: Out<u64>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        *out.cleared("out")? = txn.create_table(def.get("definition")?.to_def()?)?.id.0;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_table_drop(txn: Txn, table: u64, failure: FailureOut) -> Status {
    with_txn(txn, failure, |txn, _| Ok(txn.drop_table(TableId(table))?))
}

#[unsafe(no_mangle)]
extern "C" fn slate_table_rename(txn: Txn, table: u64, name: Text, failure: FailureOut) -> Status {
    with_txn(txn, failure, |txn, _| Ok(txn.rename_table(TableId(table), name.text("table name")?)?))
}

/// `fill` holds one row: the value that existing rows get.
#[unsafe(no_mangle)]
extern "C" fn slate_column_add(
    txn: Txn,
    table: u64,
    column: Shared<ColumnDefView>,
    fill: Shared<ColumnView>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        let fill = Some(fill.get("fill")?.to_column()?).filter(|fill| fill.is_valid(0));
        Ok(txn.add_column(TableId(table), column.get("column")?.to_def()?, fill)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_column_drop(
    txn: Txn,
    table: u64,
    column: usize,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| Ok(txn.drop_column(TableId(table), column)?))
}

/// The new column is NULL in every row.
#[unsafe(no_mangle)]
extern "C" fn slate_column_replace(
    txn: Txn,
    table: u64,
    position: usize,
    column: Shared<ColumnDefView>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        Ok(txn.replace_column(TableId(table), position, column.get("column")?.to_def()?)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_column_set_type(
    txn: Txn,
    table: u64,
    column: usize,
    host_type: Text,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        Ok(txn.set_host_type(TableId(table), column, host_type.text("type")?)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_column_rename(
    txn: Txn,
    table: u64,
    column: usize,
    name: Text,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        Ok(txn.rename_column(TableId(table), column, name.text("column name")?)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_column_set_default(
    txn: Txn,
    table: u64,
    column: usize,
    default_value: Text,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, _| {
        Ok(txn.set_default(TableId(table), column, to_default(&default_value)?)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn slate_column_set_not_null(
    txn: Txn,
    table: u64,
    column: usize,
    not_null: bool,
    probe: Probe,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, runtime| {
        wait(runtime, probe, txn.set_not_null(TableId(table), column, not_null))
    })
}
