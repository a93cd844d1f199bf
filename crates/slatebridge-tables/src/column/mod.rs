//! Columns: the values of many rows, laid out as a vectorised engine holds them.

mod copy;
mod nesting;
mod shape;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub(crate) use copy::pick_bits;
pub(crate) use nesting::deeper;
pub(crate) use shape::{Collation, canonical_float};
pub use shape::{Interpretation, Shape};

use crate::{Error, Result};

/// The values of a [`Column`]. NULL rows take their place like any other.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Values {
    /// Little-endian values, end to end.
    Fixed {
        /// The size of one value.
        width: u8,
        /// `width` bytes for each row. No alignment is promised.
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// Byte strings, end to end.
    Bytes {
        /// Where each row starts, and then where the last one ends.
        offsets: Vec<u32>,
        /// The strings.
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// Lists, end to end.
    List {
        /// Where each row starts in `items`, and then where the last one ends.
        offsets: Vec<u32>,
        /// The items of all lists.
        #[serde(deserialize_with = "nesting::deeper")]
        items: Box<Column>,
    },
    /// One column for each field.
    Struct(#[serde(deserialize_with = "nesting::deeper")] Vec<Column>),
}

/// A run of values of one [`Shape`], any of which may be NULL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Column {
    len: usize,
    /// Absent when no row is NULL. Bits past `len` are set.
    validity: Option<Vec<u64>>,
    values: Values,
}

#[derive(Deserialize)]
struct Unchecked {
    len: usize,
    validity: Option<Vec<u64>>,
    values: Values,
}

impl TryFrom<Unchecked> for Column {
    type Error = Error;

    fn try_from(raw: Unchecked) -> Result<Self> {
        Self::new(raw.len, raw.validity, raw.values)
    }
}

impl Column {
    /// Checks that the parts describe `len` rows. Row `i` is valid when bit
    /// `i % 64` of `validity[i / 64]` is set; without `validity` every row is.
    pub fn new(len: usize, validity: Option<Vec<u64>>, values: Values) -> Result<Self> {
        let spans = |offsets: &[u32], end: usize| {
            offsets.len().checked_sub(1) == Some(len)
                && offsets.first() == Some(&0)
                && offsets.is_sorted()
                && offsets[len] as usize == end
        };
        let sound = match &values {
            Values::Fixed { width, bytes } => {
                matches!(width, 1 | 2 | 4 | 8 | 16)
                    && len.checked_mul(usize::from(*width)) == Some(bytes.len())
            }
            Values::Bytes { offsets, bytes } => spans(offsets, bytes.len()),
            Values::List { offsets, items } => spans(offsets, items.len),
            Values::Struct(fields) => !fields.is_empty() && fields.iter().all(|f| f.len == len),
        };
        if !sound || validity.as_ref().is_some_and(|words| words.len() != len.div_ceil(64)) {
            return Err(Error::invalid(format!("a column's buffers do not describe {len} rows")));
        }
        let mut column = Self { len, validity, values };
        column.normalise();
        Ok(column)
    }

    /// A host leaves arbitrary memory under its NULLs, which must not be stored.
    fn normalise(&mut self) {
        let Some(words) = &mut self.validity else {
            return;
        };
        if let (Some(last), used @ 1..) = (words.last_mut(), self.len % 64) {
            *last |= u64::MAX << used;
        }
        if words.iter().all(|&word| word == u64::MAX) {
            self.validity = None;
        } else if let Values::Fixed { width, bytes } = &mut self.values {
            for (row, value) in bytes.chunks_exact_mut(usize::from(*width)).enumerate() {
                if words[row / 64] >> (row % 64) & 1 == 0 {
                    value.fill(0);
                }
            }
        }
    }

    /// `len` NULLs.
    pub fn nulls(shape: &Shape, len: usize) -> Self {
        let values = match shape {
            Shape::Fixed { width, .. } => Values::Fixed {
                width: (*width).max(1),
                bytes: vec![0; len * usize::from((*width).max(1))],
            },
            Shape::Bytes => Values::Bytes { offsets: vec![0; len + 1], bytes: Vec::new() },
            Shape::List(item) => {
                Values::List { offsets: vec![0; len + 1], items: Box::new(Self::nulls(item, 0)) }
            }
            Shape::Struct(fields) => {
                Values::Struct(fields.iter().map(|f| Self::nulls(f, len)).collect())
            }
        };
        let mut column = Self { len, validity: Some(vec![0; len.div_ceil(64)]), values };
        column.normalise();
        column
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The validity mask, present exactly when some row is NULL.
    pub fn validity(&self) -> Option<&[u64]> {
        self.validity.as_deref()
    }

    /// The values.
    pub fn values(&self) -> &Values {
        &self.values
    }

    /// Whether `row` exists and is not NULL.
    #[inline]
    pub fn is_valid(&self, row: usize) -> bool {
        row < self.len && self.validity().is_none_or(|words| words[row / 64] >> (row % 64) & 1 == 1)
    }

    /// The bytes of a value, unless it is NULL or nested.
    #[inline]
    pub fn get(&self, row: usize) -> Option<&[u8]> {
        if !self.is_valid(row) {
            return None;
        }
        match &self.values {
            Values::Fixed { width, bytes } => {
                let width = usize::from(*width);
                bytes.get(row * width..(row + 1) * width)
            }
            Values::Bytes { offsets, bytes } => bytes.get(span(offsets, &(row..row + 1))),
            Values::List { .. } | Values::Struct(_) => None,
        }
    }

    /// Unsigned integers of 8 bytes.
    pub(crate) fn of_numbers(numbers: impl Iterator<Item = u64>) -> Self {
        let bytes = Vec::from_iter(numbers.map(u64::to_le_bytes)).into_flattened();
        Self { len: bytes.len() / 8, validity: None, values: Values::Fixed { width: 8, bytes } }
    }

    /// The inverse of [`Column::of_numbers`].
    pub(crate) fn numbers(&self) -> Result<Vec<u64>> {
        match &self.values {
            Values::Fixed { width: 8, bytes } => {
                Ok(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
            }
            _ => Err(Error::damaged("a column of numbers has another shape")),
        }
    }

    /// The values that are neither NULL nor nested.
    pub(crate) fn scalars(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len).filter_map(|row| self.get(row))
    }

    pub(crate) fn has_shape(&self, shape: &Shape) -> bool {
        match (&self.values, shape) {
            (Values::Fixed { width, .. }, Shape::Fixed { width: wanted, .. }) => width == wanted,
            (Values::Bytes { .. }, Shape::Bytes) => true,
            (Values::List { items, .. }, Shape::List(item)) => items.has_shape(item),
            (Values::Struct(fields), Shape::Struct(shapes)) => {
                fields.len() == shapes.len()
                    && fields.iter().zip(shapes).all(|(f, s)| f.has_shape(s))
            }
            _ => false,
        }
    }

    /// About how many bytes the column takes.
    pub(crate) fn weight(&self) -> usize {
        self.weight_of(0..self.len)
    }

    pub(crate) fn weight_of(&self, rows: Range<usize>) -> usize {
        match &self.values {
            Values::Fixed { width, .. } => rows.len() * usize::from(*width),
            Values::Bytes { offsets, .. } => 4 * rows.len() + span(offsets, &rows).len(),
            Values::List { offsets, items } => {
                4 * rows.len() + items.weight_of(span(offsets, &rows))
            }
            Values::Struct(fields) => fields.iter().map(|f| f.weight_of(rows.clone())).sum(),
        }
    }
}

#[inline]
fn span(offsets: &[u32], rows: &Range<usize>) -> Range<usize> {
    offsets[rows.start] as usize..offsets[rows.end] as usize
}
