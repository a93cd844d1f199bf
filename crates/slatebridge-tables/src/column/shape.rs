//! Physical shapes, and how their values compare.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::nesting::{MAX_DEPTH, deeper};
use crate::{Error, Result};

/// How little-endian values of one width compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Interpretation {
    /// Two's complement integers.
    Signed,
    /// Unsigned integers.
    Unsigned,
    /// IEEE floats of 4 or 8 bytes. NaN is the greatest value, and -0 equals 0.
    Float,
    /// No order: such values cannot be filtered, and are equal when their bytes are.
    Opaque,
}

/// How a column's values are laid out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    /// Values of one size.
    Fixed {
        /// 1, 2, 4, 8 or 16 bytes.
        width: u8,
        /// How they compare.
        order: Interpretation,
    },
    /// Byte strings, in lexicographic order.
    Bytes,
    /// Lists of one shape.
    List(#[serde(deserialize_with = "deeper")] Box<Shape>),
    /// One or more fields.
    Struct(#[serde(deserialize_with = "deeper")] Vec<Shape>),
}

impl Shape {
    pub(crate) fn check(&self) -> Result<()> {
        self.check_within(MAX_DEPTH)
    }

    fn check_within(&self, depth: usize) -> Result<()> {
        let inner = depth.checked_sub(1).ok_or_else(|| {
            Error::invalid(format!("a type may be nested at most {MAX_DEPTH} deep"))
        })?;
        match self {
            Self::Fixed { width, order } => match (order, width) {
                (_, 4 | 8)
                | (
                    Interpretation::Signed | Interpretation::Unsigned | Interpretation::Opaque,
                    1 | 2 | 16,
                ) => Ok(()),
                _ => Err(Error::invalid(format!("{order:?} values cannot be {width} bytes wide"))),
            },
            Self::Bytes => Ok(()),
            Self::List(item) => item.check_within(inner),
            Self::Struct(fields) if fields.is_empty() => {
                Err(Error::invalid("a struct needs at least one field"))
            }
            Self::Struct(fields) => fields.iter().try_for_each(|f| f.check_within(inner)),
        }
    }

    pub(crate) fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Struct(_))
    }

    /// How the values compare, if they do.
    pub(crate) fn collation(&self) -> Option<Collation> {
        match self {
            Self::Fixed { order, .. } => match order {
                Interpretation::Signed => Some(Collation::Signed),
                Interpretation::Unsigned => Some(Collation::Unsigned),
                Interpretation::Float => Some(Collation::Float),
                Interpretation::Opaque => None,
            },
            Self::Bytes => Some(Collation::Bytes),
            Self::List(_) | Self::Struct(_) => None,
        }
    }
}

/// A total order on the values of one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Collation {
    Signed,
    Unsigned,
    Float,
    Bytes,
}

impl Collation {
    #[inline]
    pub(crate) fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        match self {
            Self::Signed => signed(a).cmp(&signed(b)),
            Self::Unsigned => unsigned(a).cmp(&unsigned(b)),
            Self::Float => canonical_float(a).total_cmp(&canonical_float(b)),
            Self::Bytes => a.cmp(b),
        }
    }

    /// Of an integer: a number that compares as it does, and is as far from those of others.
    #[inline]
    pub(crate) fn rank(self, value: &[u8]) -> u128 {
        if self == Self::Signed { signed(value) as u128 ^ 1 << 127 } else { unsigned(value) }
    }

    /// A value for a message.
    pub(crate) fn display(self, value: &[u8]) -> String {
        match self {
            Self::Signed => signed(value).to_string(),
            Self::Unsigned => unsigned(value).to_string(),
            Self::Float => canonical_float(value).to_string(),
            Self::Bytes => String::from_utf8_lossy(&value[..value.len().min(200)]).into(),
        }
    }

    /// The least and the greatest of `values`.
    pub(crate) fn span<'a>(
        self,
        mut values: impl Iterator<Item = &'a [u8]>,
    ) -> Option<(&'a [u8], &'a [u8])> {
        let first = values.next()?;
        Some(values.fold((first, first), |(min, max), value| {
            if self.compare(value, max).is_gt() {
                (min, value)
            } else if self.compare(value, min).is_lt() {
                (value, max)
            } else {
                (min, max)
            }
        }))
    }
}

#[inline]
fn unsigned(bytes: &[u8]) -> u128 {
    if let Ok(word) = bytes.try_into() {
        u64::from_le_bytes(word).into()
    } else if let Ok(word) = bytes.try_into() {
        u32::from_le_bytes(word).into()
    } else {
        bytes.iter().rfold(0, |sum, &b| sum << 8 | u128::from(b))
    }
}

#[inline]
fn signed(bytes: &[u8]) -> i128 {
    let spare = 128 - 8 * bytes.len().clamp(1, 16);
    (unsigned(bytes) << spare) as i128 >> spare
}

/// One representative for floats that compare equal: a positive NaN, and +0.
pub(crate) fn canonical_float(bytes: &[u8]) -> f64 {
    let value = match bytes.len() {
        4 => f32::from_bits(unsigned(bytes) as u32).into(),
        _ => f64::from_bits(unsigned(bytes) as u64),
    };
    if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }
}
