//! What a table's statistics say of a whole column.

use super::TableVersion;
use super::filter::{Comparison, Filter, Predicate, Test};
use super::read::Selection;
use super::stats::Stats;
use crate::column::{Collation, Column, Shape, Values};
use crate::segment::Segment;
use crate::{Error, Result};

/// Holds for every value of a column, and maybe for some that are deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// False if no value is NULL.
    pub has_nulls: bool,
    /// Two rows, between which all values lie. Of strings, neither need be a value.
    pub bounds: Option<Column>,
    /// No string is longer.
    pub longest: Option<u32>,
    /// An estimate of how many values differ.
    pub distinct: u64,
}

fn column_of(shape: &Shape, values: &[&[u8]]) -> Result<Column> {
    let bytes = values.concat();
    let ends = (0..=values.len()).map(|rows| values[..rows].concat().len() as u32);
    let stored = match shape {
        Shape::Fixed { width, .. } => Values::Fixed { width: *width, bytes },
        _ => Values::Bytes { offsets: ends.collect(), bytes },
    };
    Column::new(values.len(), None, stored)
        .map_err(|_| Error::damaged("a segment's bounds do not fit its table"))
}

impl TableVersion {
    /// It reads no rows.
    pub(crate) async fn summary(&self, position: usize) -> Result<Summary> {
        let field = self.layout().field(position)?;
        let (segments, fill) = (self.segments().await?, Stats::of(&field.filled(1)?, field.shape));
        let patches = self.table.patches.iter().map(|(_, patch)| &patch.segment);
        let all = Vec::from_iter(segments.iter().chain(patches));
        let stats = || all.iter().map(|segment| segment.stats_of(field.id).unwrap_or(&fill));
        let with_values = || stats().filter(|stats| stats.has_values);
        let order = field.shape.collation().filter(|_| with_values().all(|s| s.bounds.is_some()));
        let bounds =
            with_values().flat_map(|stats| &stats.bounds).flat_map(|(a, b)| [&a[..], &b[..]]);
        let bounds = order.and_then(|order| order.span(bounds));

        let counts = all.iter().filter_map(|segment| {
            Some((segment.packed.as_ref()?.column(field.id)?.distinct, segment.rows))
        });
        let (most, sum, rows) = counts.fold((0, 0, 0), |(most, sum, all), (distinct, rows)| {
            (distinct.max(most), sum + u64::from(distinct), all + u64::from(rows))
        });
        let spread =
            (u128::from(self.table.rows) * u128::from(sum + 1) / u128::from(rows + 1)) as u64;
        let distinct = match (order, bounds) {
            (Some(order @ (Collation::Signed | Collation::Unsigned)), Some((min, max))) => {
                let range = order.rank(max).saturating_sub(order.rank(min));
                range.saturating_add(1).min(spread.into()) as u64
            }
            // Strings that repeat within each segment are taken to be the same in all.
            _ if 2 * sum < rows => most.into(),
            _ => spread,
        };
        Ok(Summary {
            has_nulls: stats().any(|stats| stats.has_nulls),
            bounds: bounds.map(|(min, max)| column_of(field.shape, &[min, max])).transpose()?,
            longest: with_values()
                .try_fold(0, |longest, stats| Some(stats.longest?.max(longest)))
                .filter(|_| *field.shape == Shape::Bytes),
            distinct: distinct.min(self.table.rows).max(1),
        })
    }

    /// The least or greatest value of a column. The bounds of a segment that no change has
    /// touched are exact, and prune the others.
    pub(crate) async fn extreme(&self, position: usize, greatest: bool) -> Result<Column> {
        let field = self.layout().field(position)?;
        let order = (field.shape.collation())
            .ok_or_else(|| Error::invalid("a column without an order has no extremes"))?;
        let extreme = |(min, max)| if greatest { max } else { min };
        let is_exact = |segment: &Segment| {
            order != Collation::Bytes
                && segment.stats_of(field.id).is_some()
                && !self.table.deleted.touches(&segment.span())
                && self.patches_on(segment).next().is_none()
        };
        let segments = if self.table.rows == 0 { Vec::new() } else { self.segments().await? };
        let (exact, mut others): (Vec<_>, Vec<_>) = segments.iter().partition(|s| is_exact(s));
        let bounds = exact.iter().filter_map(|segment| segment.stats_of(field.id)?.bounds.as_ref());
        let bounds = bounds.flat_map(|(min, max)| [&min[..], &max[..]]);
        let mut best = order.span(bounds).map(extreme).map(Vec::from);
        // A column that grows with its rows then needs only one segment.
        if greatest {
            others.reverse();
        }
        for segment in others {
            let beyond = if greatest { Comparison::Gt } else { Comparison::Lt };
            let test = best.clone().map_or(Test::IsNotNull, |best| Test::Compare(beyond, best));
            let better = Predicate::new(self.layout(), Filter { column: position, test })?;
            let (columns, predicates) = (&[position], &[&better]);
            let wanted = Selection { columns, predicates, skips_ids: true, ..Selection::default() };
            for column in self.select(segment, wanted).await?.columns {
                if let Some((min, max)) = order.span(column.scalars()) {
                    best = Some(if greatest { max } else { min }.into());
                }
            }
        }
        best.map_or_else(
            || Ok(Column::nulls(field.shape, 1)),
            |best| column_of(field.shape, &[&best]),
        )
    }
}
