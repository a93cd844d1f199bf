//! A table's definition, and how its columns are known to stored segments.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::catalog::rules::Rules;
use crate::column::{Column, Shape};
use crate::{Error, Result};

/// A fill is repeated for every row of a segment, so it has to stay small.
const MAX_FILL_BYTES: usize = 64 << 10;

/// One column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnDef {
    /// Unique in its table, ignoring ASCII case.
    pub name: String,
    /// The physical layout of its values.
    pub shape: Shape,
    /// The host's name for the type. Stored, never read.
    pub host_type: String,
    /// The host's default expression. Stored, never read.
    pub default: Option<String>,
    /// Whether NULL is refused.
    pub not_null: bool,
}

/// A table's name, columns and key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableDef {
    /// The schema that holds it.
    pub schema: String,
    /// Unique in its schema, ignoring ASCII case.
    pub name: String,
    /// At least one.
    pub columns: Vec<ColumnDef>,
    /// The positions of the key's columns, which are neither nested nor ever NULL.
    pub primary_key: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slot {
    /// Never reused within the table, so a dropped column's data cannot resurface.
    pub(crate) id: u32,
    /// The one value of all rows stored before the column was added, unless NULL.
    pub(crate) fill: Option<Column>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) def: Arc<TableDef>,
    /// One for each column of `def`.
    pub(crate) slots: Vec<Slot>,
    pub(crate) next_id: u32,
    pub(crate) revision: u64,
    pub(crate) rules: Arc<Rules>,
}

/// What it takes to read one column from any segment.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub(crate) id: u32,
    pub(crate) shape: &'a Shape,
    pub(crate) fill: Option<&'a Column>,
}

impl Field<'_> {
    /// Its values in a segment that is older than it.
    pub(crate) fn filled(self, rows: usize) -> Result<Column> {
        match self.fill {
            Some(fill) => fill.pick(&vec![0; rows]),
            None => Ok(Column::nulls(self.shape, rows)),
        }
    }
}

impl Layout {
    pub(crate) fn new(mut def: TableDef, revision: u64) -> Result<Self> {
        for (position, column) in def.columns.iter_mut().enumerate() {
            column.not_null |= def.primary_key.contains(&position);
        }
        let next_id = def.columns.len() as u32;
        let layout = Self {
            def: Arc::new(def),
            slots: (0..next_id).map(|id| Slot { id, fill: None }).collect(),
            next_id,
            revision,
            rules: Arc::default(),
        };
        layout.check()?;
        Ok(layout)
    }

    /// A checked copy with `change` applied.
    pub(crate) fn altered(
        &self,
        revision: u64,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let mut layout = self.clone();
        Arc::make_mut(&mut layout.rules).description.clear();
        change(&mut layout)?;
        layout.revision = revision;
        layout.check()?;
        Ok(layout)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let TableDef { columns, primary_key, .. } = &*self.def;
        if columns.is_empty() || columns.len() != self.slots.len() {
            return Err(Error::invalid(format!("table {} needs at least one column", self.name())));
        }
        let mut names = HashSet::new();
        for (ColumnDef { name, shape, .. }, slot) in columns.iter().zip(&self.slots) {
            shape.check()?;
            if !names.insert(name.to_ascii_lowercase()) {
                return Err(Error::AlreadyExists(format!(
                    "column \"{name}\" already exists in table {}",
                    self.name()
                )));
            }
            let fits =
                |f: &Column| f.len() == 1 && f.has_shape(shape) && f.weight() <= MAX_FILL_BYTES;
            if !slot.fill.as_ref().is_none_or(fits) {
                return Err(Error::invalid(format!(
                    "the value that fills column \"{name}\" must be one row of its type, \
                     of at most {MAX_FILL_BYTES} bytes"
                )));
            }
        }
        for &position in primary_key {
            let column = self.column(position)?;
            if !column.not_null {
                return Err(Error::invalid(format!("key column \"{}\" is nullable", column.name)));
            }
        }
        self.check_rules()
    }

    /// Another thread of the transaction may alter a table while a write checks its rows.
    pub(crate) fn check_unchanged_since(&self, checked: &Self) -> Result<()> {
        if self.revision != checked.revision {
            return Err(Error::invalid(format!(
                "table {} was altered during the call",
                self.name()
            )));
        }
        Ok(())
    }

    /// The table's name, for messages.
    pub(crate) fn name(&self) -> String {
        format!("\"{}\".\"{}\"", self.def.schema, self.def.name)
    }

    fn no_column(&self, position: usize) -> Error {
        Error::NotFound(format!("table {} has no column {position}", self.name()))
    }

    pub(crate) fn column(&self, position: usize) -> Result<&ColumnDef> {
        let column = self.def.columns.get(position);
        column.ok_or_else(|| self.no_column(position))
    }

    pub(crate) fn column_mut(&mut self, position: usize) -> Result<&mut ColumnDef> {
        self.column(position)?;
        Ok(&mut Arc::make_mut(&mut self.def).columns[position])
    }

    pub(crate) fn field(&self, position: usize) -> Result<Field<'_>> {
        self.column(position).map(|_| self.field_at(position))
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        (0..self.slots.len()).map(|position| self.field_at(position))
    }

    fn field_at(&self, position: usize) -> Field<'_> {
        let Slot { id, fill } = &self.slots[position];
        Field { id: *id, shape: &self.def.columns[position].shape, fill: fill.as_ref() }
    }

    pub(crate) fn positions(&self) -> Vec<usize> {
        (0..self.slots.len()).collect()
    }

    pub(crate) fn add_column(&mut self, column: ColumnDef, fill: Option<Column>) {
        Arc::make_mut(&mut self.def).columns.push(column);
        let id = self.next_id;
        self.slots.push(Slot { id, fill });
        self.next_id += 1;
    }

    pub(crate) fn drop_column(&mut self, position: usize) -> Result<()> {
        self.check_unconstrained(position)?;
        Arc::make_mut(&mut self.def).columns.remove(position);
        self.slots.remove(position);
        self.close_gap(position);
        Ok(())
    }

    pub(crate) fn replace_column(&mut self, position: usize, column: ColumnDef) -> Result<()> {
        self.check_unconstrained(position)?;
        *self.column_mut(position)? = column;
        self.slots[position] = Slot { id: self.next_id, fill: None };
        self.next_id += 1;
        Ok(())
    }

    fn check_unconstrained(&self, position: usize) -> Result<()> {
        let name = &self.column(position)?.name;
        if self.constrained().any(|&column| column == position) {
            return Err(Error::invalid(format!(
                "column \"{name}\" cannot be dropped: it is part of the table's key"
            )));
        }
        Ok(())
    }

    /// Checks that `values` are `rows` values which the column may hold.
    pub(crate) fn admit(&self, position: usize, values: &Column, rows: usize) -> Result<()> {
        let column = self.column(position)?;
        if values.len() != rows || !values.has_shape(&column.shape) {
            return Err(Error::invalid(format!(
                "column \"{}\" needs {rows} values of its own shape",
                column.name
            )));
        }
        if column.not_null && values.validity().is_some() {
            return Err(self.null_refused(column));
        }
        Ok(())
    }

    pub(crate) fn null_refused(&self, column: &ColumnDef) -> Error {
        Error::Constraint(format!("NOT NULL constraint failed: {}.{}", self.def.name, column.name))
    }
}
