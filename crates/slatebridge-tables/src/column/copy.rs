//! Building a column from runs of other columns.

use std::ops::Range;

use super::{Column, Shape, Values, span};
use crate::{Error, Result};

impl Column {
    /// The given runs of rows, end to end.
    pub(crate) fn gather<'a>(
        shape: &Shape,
        runs: impl IntoIterator<Item = (&'a Column, Range<usize>)>,
    ) -> Result<Self> {
        let mut column = Self::nulls(shape, 0);
        for (source, rows) in runs {
            column.append(source, rows)?;
        }
        Ok(column)
    }

    /// Appends `rows` of `source`. After an error the column must be discarded.
    pub(crate) fn append(&mut self, source: &Column, rows: Range<usize>) -> Result<()> {
        if rows.start > rows.end || rows.end > source.len {
            return Err(Error::damaged("a column is shorter than its segment"));
        }
        match (&mut self.values, &source.values) {
            (
                Values::Fixed { width, bytes },
                Values::Fixed { width: their_width, bytes: theirs },
            ) if width == their_width => {
                let width = usize::from(*width);
                bytes.extend_from_slice(&theirs[rows.start * width..rows.end * width]);
            }
            (
                Values::Bytes { offsets, bytes },
                Values::Bytes { offsets: their_offsets, bytes: theirs },
            ) => bytes.extend_from_slice(&theirs[append_offsets(offsets, their_offsets, &rows)?]),
            (
                Values::List { offsets, items },
                Values::List { offsets: their_offsets, items: theirs },
            ) => items.append(theirs, append_offsets(offsets, their_offsets, &rows)?)?,
            (Values::Struct(fields), Values::Struct(theirs)) if fields.len() == theirs.len() => {
                for (field, their_field) in fields.iter_mut().zip(theirs) {
                    field.append(their_field, rows.clone())?;
                }
            }
            _ => return Err(Error::damaged("a column does not have its table's shape")),
        }
        self.append_validity(source, rows);
        Ok(())
    }

    fn append_validity(&mut self, source: &Column, rows: Range<usize>) {
        let start = self.len;
        self.len += rows.len();
        let words = self.len.div_ceil(64);
        if let Some(validity) = &mut self.validity {
            validity.resize(words, u64::MAX);
        }
        if source.validity.is_some() {
            for (row, _) in (start..).zip(rows).filter(|&(_, r)| !source.is_valid(r)) {
                let validity = self.validity.get_or_insert_with(|| vec![u64::MAX; words]);
                validity[row / 64] &= !(1 << (row % 64));
            }
        }
    }
}

/// Extends `offsets` by `rows` of `source`, and returns the items that they cover.
fn append_offsets(
    offsets: &mut Vec<u32>,
    source: &[u32],
    rows: &Range<usize>,
) -> Result<Range<usize>> {
    let (from, to) = (source[rows.start], offsets.last().copied().unwrap_or(0));
    if to.checked_add(source[rows.end] - from).is_none() {
        return Err(Error::invalid("one batch of a column exceeds 4 GiB"));
    }
    let ends = &source[rows.start + 1..rows.end + 1];
    offsets.extend(ends.iter().map(|end| end - from + to));
    Ok(span(source, rows))
}
