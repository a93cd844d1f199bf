//! Filters: judged first on a segment's statistics, then row by row.

use std::cmp::Ordering;

use crate::catalog::layout::{Field, Layout};
use crate::column::{Collation, Column, Shape};
use crate::scan::stats::Stats;
use crate::segment::Segment;
use crate::{Error, Result};

/// A condition on one column of a table.
#[derive(Clone, Debug)]
pub struct Filter {
    /// The column's position in the table. It need not be among those read.
    pub column: usize,
    /// What its value must satisfy.
    pub test: Test,
}

/// A condition on a value. As in SQL, NULL passes no comparison.
#[derive(Clone, Debug)]
pub enum Test {
    /// The value stands in this relation to the constant.
    Compare(Comparison, Vec<u8>),
    /// The value equals one of the constants.
    In(Vec<Vec<u8>>),
    /// The value is NULL.
    IsNull,
    /// The value is not NULL.
    IsNotNull,
    /// Every test passes.
    All(Vec<Test>),
    /// Some test passes.
    Any(Vec<Test>),
}

/// How a value must relate to a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Eq,
    /// `<>`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
}

impl Comparison {
    #[inline]
    fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Eq => ordering.is_eq(),
            Self::Ne => ordering.is_ne(),
            Self::Lt => ordering.is_lt(),
            Self::Le => ordering.is_le(),
            Self::Gt => ordering.is_gt(),
            Self::Ge => ordering.is_ge(),
        }
    }
}

impl Test {
    /// Checks the constants against the column, and sorts those of `In`.
    fn prepare(&mut self, shape: &Shape) -> Result<()> {
        let constants = match self {
            Self::IsNull | Self::IsNotNull => return Ok(()),
            Self::All(tests) | Self::Any(tests) => {
                return tests.iter_mut().try_for_each(|test| test.prepare(shape));
            }
            Self::Compare(_, constant) => std::slice::from_mut(constant),
            Self::In(constants) => constants,
        };
        let order = shape
            .collation()
            .ok_or_else(|| Error::invalid("a column without an order cannot be compared"))?;
        if let Shape::Fixed { width, .. } = shape
            && constants.iter().any(|c| c.len() != usize::from(*width))
        {
            return Err(Error::invalid(format!(
                "a filter's constant must be {width} bytes wide, like its column"
            )));
        }
        constants.sort_unstable_by(|a, b| order.compare(a, b));
        Ok(())
    }

    fn may_pass(&self, stats: &Stats, order: Collation) -> bool {
        match (self, &stats.bounds) {
            (Self::IsNull, _) => stats.has_nulls,
            (Self::All(tests), _) => tests.iter().all(|test| test.may_pass(stats, order)),
            (Self::Any(tests), _) => tests.iter().any(|test| test.may_pass(stats, order)),
            (Self::IsNotNull, _) | (_, None) => stats.has_values,
            (Self::Compare(comparison, constant), Some((min, max))) => {
                let possible = order.compare(min, constant)..=order.compare(max, constant);
                [Ordering::Less, Ordering::Equal, Ordering::Greater]
                    .into_iter()
                    .any(|o| possible.contains(&o) && comparison.accepts(o))
            }
            (Self::In(constants), Some((min, max))) => {
                let first = constants.partition_point(|c| order.compare(c, min).is_lt());
                let candidate = constants.get(first);
                candidate.is_some_and(|c| order.compare(c, max).is_le())
            }
        }
    }

    #[inline]
    fn passes(&self, column: &Column, row: usize, order: Collation) -> bool {
        match self {
            Self::Compare(comparison, constant) => column
                .get(row)
                .is_some_and(|value| comparison.accepts(order.compare(value, constant))),
            Self::In(constants) => column.get(row).is_some_and(|value| {
                let found = constants.binary_search_by(|c| order.compare(c, value));
                found.is_ok()
            }),
            Self::IsNull => !column.is_valid(row),
            Self::IsNotNull => column.is_valid(row),
            Self::All(tests) => tests.iter().all(|test| test.passes(column, row, order)),
            Self::Any(tests) => tests.iter().any(|test| test.passes(column, row, order)),
        }
    }
}

/// A filter that has been checked against its table.
#[derive(Clone)]
pub(crate) struct Predicate {
    pub(crate) position: usize,
    column_id: u32,
    /// Never consulted for a column without an order, whose tests compare nothing.
    order: Collation,
    test: Test,
}

impl Predicate {
    pub(crate) fn new(layout: &Layout, filter: Filter) -> Result<Self> {
        let Filter { column, mut test } = filter;
        let Field { id, shape, .. } = layout.field(column)?;
        test.prepare(shape)?;
        Ok(Self {
            position: column,
            column_id: id,
            order: shape.collation().unwrap_or(Collation::Bytes),
            test,
        })
    }

    /// False only if no row of the segment passes.
    pub(crate) fn may_pass(&self, segment: &Segment) -> bool {
        let stats = segment.stats_of(self.column_id);
        stats.is_none_or(|stats| self.test.may_pass(stats, self.order))
    }

    #[inline]
    pub(crate) fn passes(&self, column: &Column, row: usize) -> bool {
        self.test.passes(column, row, self.order)
    }
}
