//! Filters: judged first on a segment's statistics, then on its columns.

use std::cmp::Ordering;

use crate::catalog::layout::{Field, Layout};
use crate::coded::{Coded, Integers};
use crate::column::{Collation, Shape};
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

    fn keep(self, integers: &Integers, constant: &[u8], order: Collation, marks: &mut [bool]) {
        let rank = order.rank(constant);
        let ranks = match self {
            Self::Ne => {
                let excluded = integers.code_of(constant, order);
                return integers.codes.keep(marks, |code| Some(code) != excluded);
            }
            Self::Eq => Some(rank..=rank),
            Self::Lt => rank.checked_sub(1).map(|below| 0..=below),
            Self::Le => Some(0..=rank),
            Self::Gt => rank.checked_add(1).map(|above| above..=u128::MAX),
            Self::Ge => Some(rank..=u128::MAX),
        };
        match ranks.and_then(|ranks| integers.codes_within(ranks, order)) {
            Some(codes) => integers.codes.keep_within(marks, codes),
            None => marks.fill(false),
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

    /// Unmarks the rows that fail.
    fn keep(&self, column: &Coded, order: Collation, marks: &mut [bool]) {
        let keep_valid = |marks: &mut [bool], wanted: bool| match column.validity() {
            Some(words) => (0..).zip(marks).for_each(|(row, mark): (usize, _)| {
                *mark &= (words[row / 64] >> (row % 64) & 1 == 1) == wanted;
            }),
            None if wanted => {}
            None => marks.fill(false),
        };
        match self {
            Self::IsNull => return keep_valid(marks, false),
            Self::IsNotNull => {}
            Self::All(tests) => return tests.iter().for_each(|t| t.keep(column, order, marks)),
            Self::Any(tests) => {
                let candidates = marks.to_vec();
                marks.fill(false);
                for test in tests {
                    let mut passed = candidates.clone();
                    test.keep(column, order, &mut passed);
                    marks.iter_mut().zip(passed).for_each(|(mark, passed)| *mark |= passed);
                }
                return;
            }
            Self::Compare(comparison, constant) => match column {
                Coded::Integers(integers) => {
                    comparison.keep(&integers.values, constant, order, marks)
                }
                _ => keep_values(column, marks, |v| comparison.accepts(order.compare(v, constant))),
            },
            Self::In(constants) => match column {
                Coded::Integers(integers) => {
                    let codes = constants.iter().filter_map(|c| integers.values.code_of(c, order));
                    let codes = Vec::from_iter(codes);
                    integers.values.codes.keep(marks, |code| codes.binary_search(&code).is_ok());
                }
                _ => keep_values(column, marks, |value| {
                    constants.binary_search_by(|c| order.compare(c, value)).is_ok()
                }),
            },
        }
        keep_valid(marks, true);
    }

    /// The only values that pass, if it lists them.
    fn values(&self) -> Option<Vec<&[u8]>> {
        match self {
            Self::Compare(Comparison::Eq, constant) => Some(vec![constant]),
            Self::In(constants) => Some(constants.iter().map(Vec::as_slice).collect()),
            Self::All(tests) => tests.iter().find_map(Self::values),
            Self::Any(tests) => {
                Some(tests.iter().map(Self::values).collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }
}

/// For a column whose values are there to be seen. Each of a dictionary's is tested once.
fn keep_values(column: &Coded, marks: &mut [bool], test: impl Fn(&[u8]) -> bool) {
    match column {
        Coded::Plain(column) => {
            let marked = marks.iter_mut().enumerate().filter(|(_, mark)| **mark);
            marked.for_each(|(row, mark)| *mark = column.get(row).is_some_and(&test));
        }
        Coded::Dictionary(strings) => {
            let entries = &strings.values.entries;
            let passes =
                Vec::from_iter((0..entries.len()).map(|at| entries.get(at).is_some_and(&test)));
            strings.values.codes.keep(marks, |code| passes[code as usize]);
        }
        Coded::Integers(_) => {}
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

    /// Unmarks the rows of `column` that fail.
    pub(crate) fn keep(&self, column: &Coded, marks: &mut [bool]) {
        self.test.keep(column, self.order, marks);
    }

    /// The only values that pass, if it lists them.
    pub(crate) fn values(&self) -> Option<Vec<&[u8]>> {
        self.test.values()
    }
}
