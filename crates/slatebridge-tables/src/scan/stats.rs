//! What a segment says about a column without being read.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::column::{Column, Shape, Values};

/// Bounds of longer strings are cut to this many bytes.
const BOUND_BYTES: usize = 40;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stats {
    pub(crate) has_nulls: bool,
    pub(crate) has_values: bool,
    /// No value lies outside these. Neither need be a value.
    pub(crate) bounds: Option<(ByteBuf, ByteBuf)>,
    /// Of strings, the length of the longest, if that is known.
    pub(crate) longest: Option<u32>,
}

impl Stats {
    pub(crate) fn of(column: &Column, shape: &Shape) -> Self {
        let span = shape.collation().and_then(|c| c.span(column.scalars()));
        Self {
            has_nulls: column.validity().is_some(),
            has_values: (0..column.len()).any(|row| column.is_valid(row)),
            bounds: span.and_then(|(min, max)| {
                let lower = &min[..min.len().min(BOUND_BYTES)];
                Some((lower.to_vec().into(), upper_bound(max)?.into()))
            }),
            longest: match column.values() {
                Values::Bytes { offsets, .. } => offsets.windows(2).map(|w| w[1] - w[0]).max(),
                _ => None,
            },
        }
    }

    /// The statistics of both columns together.
    pub(crate) fn with(&self, other: &Self, shape: &Shape) -> Self {
        let bounds = match (&self.bounds, &other.bounds) {
            _ if !self.has_values => other.bounds.clone(),
            _ if !other.has_values => self.bounds.clone(),
            (Some((a, b)), Some((c, d))) => shape
                .collation()
                .and_then(|order| order.span([a, b, c, d].into_iter().map(|v| v.as_slice())))
                .map(|(min, max)| (min.to_vec().into(), max.to_vec().into())),
            _ => None,
        };
        Self {
            has_nulls: self.has_nulls || other.has_nulls,
            has_values: self.has_values || other.has_values,
            bounds,
            longest: self.longest.zip(other.longest).map(|(a, b)| a.max(b)),
        }
    }
}

/// A short string that is not below `max`, if there is one.
fn upper_bound(max: &[u8]) -> Option<Vec<u8>> {
    if max.len() <= BOUND_BYTES {
        return Some(max.to_vec());
    }
    let last = max[..BOUND_BYTES].iter().rposition(|&b| b < u8::MAX)?;
    let mut bound = max[..=last].to_vec();
    bound[last] += 1;
    Some(bound)
}
