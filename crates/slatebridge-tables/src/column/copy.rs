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

    /// The given rows, which exist and may repeat.
    pub(crate) fn pick(&self, rows: &[u32]) -> Result<Self> {
        let values = match &self.values {
            Values::Fixed { width, bytes } => {
                let bytes = match width {
                    1 => pick_fixed::<1>(bytes, rows),
                    2 => pick_fixed::<2>(bytes, rows),
                    4 => pick_fixed::<4>(bytes, rows),
                    8 => pick_fixed::<8>(bytes, rows),
                    _ => pick_fixed::<16>(bytes, rows),
                };
                Values::Fixed { width: *width, bytes }
            }
            Values::Bytes { offsets: from, bytes } => {
                let offsets = pick_offsets(from, rows)?;
                Values::Bytes { bytes: pick_strings(from, bytes, rows, &offsets), offsets }
            }
            Values::List { offsets: from, items } => {
                let wanted =
                    rows.iter().flat_map(|&row| from[row as usize]..from[row as usize + 1]);
                let offsets = pick_offsets(from, rows)?;
                Values::List { offsets, items: Box::new(items.pick(&Vec::from_iter(wanted))?) }
            }
            Values::Struct(fields) => {
                Values::Struct(fields.iter().map(|field| field.pick(rows)).collect::<Result<_>>()?)
            }
        };
        Self::new(rows.len(), self.validity().map(|words| pick_bits(words, rows)), values)
    }

    /// The same values, of which other ones are NULL.
    pub(crate) fn with_validity(self, validity: Option<Vec<u64>>) -> Result<Self> {
        if validity.is_some() { Self::new(self.len, validity, self.values) } else { Ok(self) }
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

pub(crate) fn pick_bits(words: &[u64], rows: &[u32]) -> Vec<u64> {
    let bit = |&row: &u32| words[row as usize / 64] >> (row % 64) & 1;
    rows.chunks(64).map(|rows| rows.iter().rfold(0, |word, row| word << 1 | bit(row))).collect()
}

fn pick_fixed<const WIDTH: usize>(bytes: &[u8], rows: &[u32]) -> Vec<u8> {
    let values = bytes.as_chunks::<WIDTH>().0;
    Vec::from_iter(rows.iter().map(|&row| values[row as usize])).into_flattened()
}

fn pick_offsets(from: &[u32], rows: &[u32]) -> Result<Vec<u32>> {
    let (mut offsets, mut end) = (Vec::with_capacity(rows.len() + 1), 0_u64);
    offsets.push(0);
    offsets.extend(rows.iter().map(|&row| {
        end += u64::from(from[row as usize + 1] - from[row as usize]);
        end as u32
    }));
    u32::try_from(end).map(|_| offsets).map_err(|_| too_long())
}

fn pick_strings(from: &[u32], bytes: &[u8], rows: &[u32], to: &[u32]) -> Vec<u8> {
    // A copy of a fixed size is one instruction, and the next string overwrites its excess.
    const SHORT: usize = 32;
    let size = to[rows.len()] as usize;
    let mut picked = vec![0; size + SHORT];
    let padded = (bytes.len() < 4096).then(|| [bytes, &[0; SHORT]].concat());
    let bytes = padded.as_deref().unwrap_or(bytes);
    for (&row, &at) in rows.iter().zip(to) {
        let (string, at) = (span(from, &(row as usize..row as usize + 1)), at as usize);
        match bytes[string.start..].first_chunk::<SHORT>() {
            Some(block) if string.len() <= SHORT => picked[at..at + SHORT].copy_from_slice(block),
            _ => picked[at..at + string.len()].copy_from_slice(&bytes[string]),
        }
    }
    picked.truncate(size);
    picked
}

fn too_long() -> Error {
    Error::invalid("one batch of a column exceeds 4 GiB")
}

/// Extends `offsets` by `rows` of `source`, and returns the items that they cover.
fn append_offsets(
    offsets: &mut Vec<u32>,
    source: &[u32],
    rows: &Range<usize>,
) -> Result<Range<usize>> {
    let (from, to) = (source[rows.start], offsets.last().copied().unwrap_or(0));
    if to.checked_add(source[rows.end] - from).is_none() {
        return Err(too_long());
    }
    let ends = &source[rows.start + 1..rows.end + 1];
    offsets.extend(ends.iter().map(|end| end - from + to));
    Ok(span(source, rows))
}
