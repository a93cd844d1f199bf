//! Columns as the cache holds them: smaller than their values, and filtered without being unpacked.

mod integers;

use std::collections::HashMap;
use std::hash::BuildHasherDefault;
use std::sync::Arc;

pub(crate) use integers::{Codes, Integers};

use crate::Result;
use crate::column::{Collation, Column, Shape, Values, pick_bits};

/// Clones share it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Coded {
    Plain(Arc<Column>),
    Integers(Arc<Nullable<Integers>>),
    Dictionary(Arc<Nullable<Dictionary>>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Nullable<T> {
    /// As that of a [`Column`].
    pub(crate) validity: Option<Vec<u64>>,
    pub(crate) values: T,
}

/// Strings that repeat.
#[derive(Debug, PartialEq)]
pub(crate) struct Dictionary {
    /// None is NULL.
    pub(crate) entries: Column,
    /// For each row, its place among the entries.
    pub(crate) codes: Codes,
}

impl Dictionary {
    /// `None` unless the column has strings, and at most half of them differ.
    pub(crate) fn of(column: &Column) -> Option<Self> {
        let Values::Bytes { offsets, bytes } = column.values() else { return None };
        let mut known = HashMap::<_, _, BuildHasherDefault<twox_hash::XxHash64>>::default();
        let (mut firsts, mut codes) = (Vec::new(), Vec::with_capacity(column.len()));
        for (row, ends) in offsets.windows(2).enumerate() {
            codes.push(*known.entry(&bytes[ends[0] as usize..ends[1] as usize]).or_insert_with(
                || {
                    firsts.push(row as u32);
                    firsts.len() as u64 - 1
                },
            ));
            // A thousand strings without a repeat are enough to tell.
            if firsts.len() > column.len() / 2 || firsts.len() == 1024 && row < 1024 {
                return None;
            }
        }
        let entries = column.pick(&firsts).ok()?;
        let entries = Column::new(firsts.len(), None, entries.values().clone()).ok()?;
        Some(Self { entries, codes: Codes::of(codes) })
    }
}

impl Coded {
    pub(crate) fn of(column: &Arc<Column>, shape: &Shape) -> Self {
        let (validity, order) = (column.validity().map(Vec::from), shape.collation());
        if order != Some(Collation::Float)
            && let Some(values) = Integers::of(column, order.unwrap_or(Collation::Unsigned))
        {
            Self::Integers(Arc::new(Nullable { validity, values }))
        } else if let Some(values) = Dictionary::of(column) {
            Self::Dictionary(Arc::new(Nullable { validity, values }))
        } else {
            Self::Plain(column.clone())
        }
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Plain(column) => column.len(),
            Self::Integers(integers) => integers.values.codes.len(),
            Self::Dictionary(strings) => strings.values.codes.len(),
        }
    }

    pub(crate) fn validity(&self) -> Option<&[u64]> {
        match self {
            Self::Plain(column) => column.validity(),
            Self::Integers(integers) => integers.validity.as_deref(),
            Self::Dictionary(strings) => strings.validity.as_deref(),
        }
    }

    /// About how many bytes it takes.
    pub(crate) fn weight(&self) -> usize {
        self.validity().map_or(0, size_of_val)
            + match self {
                Self::Plain(column) => column.weight(),
                Self::Integers(integers) => integers.values.codes.weight(),
                Self::Dictionary(strings) => {
                    strings.values.entries.weight() + strings.values.codes.weight()
                }
            }
    }

    pub(crate) fn has_shape(&self, shape: &Shape) -> bool {
        match (self, shape) {
            (Self::Plain(column), _) => column.has_shape(shape),
            (Self::Integers(integers), Shape::Fixed { width, .. }) => {
                integers.values.width == *width && shape.collation() != Some(Collation::Float)
            }
            (Self::Dictionary(strings), _) => strings.values.entries.has_shape(shape),
            _ => false,
        }
    }

    /// No more values than this differ.
    pub(crate) fn distinct(&self) -> usize {
        match self {
            Self::Plain(column) => column.len(),
            Self::Integers(integers) => {
                let codes = integers.values.codes.map(None, |code| code);
                let greatest = codes.iter().max().map_or(0, |code| code.saturating_add(1));
                greatest.min(codes.chunk_by(PartialEq::eq).count() as u64) as usize
            }
            Self::Dictionary(strings) => strings.values.entries.len(),
        }
    }

    /// The values of `rows`, which exist, or of all.
    pub(crate) fn take(&self, rows: Option<&[u32]>) -> Result<Arc<Column>> {
        let validity = || {
            let words = self.validity()?;
            Some(rows.map_or_else(|| words.into(), |rows| pick_bits(words, rows)))
        };
        Ok(Arc::new(match (self, rows) {
            (Self::Plain(column), None) => return Ok(column.clone()),
            (Self::Plain(column), Some(rows)) => column.pick(rows)?,
            (Self::Integers(integers), _) => {
                let len = rows.map_or(self.len(), <[u32]>::len);
                Column::new(len, validity(), integers.values.values(rows))?
            }
            (Self::Dictionary(strings), _) => {
                let Dictionary { entries, codes } = &strings.values;
                entries.pick(&codes.map(rows, |code| code as u32))?.with_validity(validity())?
            }
        }))
    }
}
