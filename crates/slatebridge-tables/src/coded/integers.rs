//! Integers as their distances from the least of them, in as few whole bytes as those need.

use std::ops::RangeInclusive;

use crate::column::{Collation, Column, Values};

/// Small numbers that stand for values.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Codes {
    One(Vec<u8>),
    Two(Vec<u16>),
    Four(Vec<u32>),
    Eight(Vec<u64>),
}

/// Compiles `$body` for each width of codes.
macro_rules! with_codes {
    ($codes:expr, |$slice:ident| $body:expr) => {
        match $codes {
            Codes::One($slice) => $body,
            Codes::Two($slice) => $body,
            Codes::Four($slice) => $body,
            Codes::Eight($slice) => $body,
        }
    };
}

fn wide(code: impl Into<u64>) -> u64 {
    code.into()
}

impl Codes {
    pub(crate) fn of(numbers: Vec<u64>) -> Self {
        match numbers.iter().fold(0, |bits, number| bits | number) {
            ..0x100 => Self::One(numbers.iter().map(|&number| number as u8).collect()),
            0x100..0x1_0000 => Self::Two(numbers.iter().map(|&number| number as u16).collect()),
            0x1_0000..0x1_0000_0000 => Self::Four(numbers.iter().map(|&n| n as u32).collect()),
            _ => Self::Eight(numbers),
        }
    }

    pub(crate) fn len(&self) -> usize {
        with_codes!(self, |codes| codes.len())
    }

    pub(crate) fn weight(&self) -> usize {
        with_codes!(self, |codes| size_of_val(&codes[..]))
    }

    /// What `value` gives for the codes of `rows`, or for all.
    #[inline]
    pub(crate) fn map<T>(&self, rows: Option<&[u32]>, value: impl Fn(u64) -> T) -> Vec<T> {
        with_codes!(self, |codes| match rows {
            Some(rows) => rows.iter().map(|&row| value(wide(codes[row as usize]))).collect(),
            None => codes.iter().map(|&code| value(wide(code))).collect(),
        })
    }

    /// Unmarks the rows whose codes fail `test`.
    #[inline]
    pub(crate) fn keep(&self, marks: &mut [bool], test: impl Fn(u64) -> bool) {
        with_codes!(self, |codes| {
            marks.iter_mut().zip(codes).for_each(|(mark, &code)| *mark &= test(wide(code)));
        });
    }

    /// Compares in the codes' own width, which lets the compiler do many at once.
    pub(crate) fn keep_within(&self, marks: &mut [bool], range: RangeInclusive<u64>) {
        fn within<T: Copy + Ord + TryFrom<u64>>(
            codes: &[T],
            marks: &mut [bool],
            range: RangeInclusive<u64>,
        ) {
            let greatest = u64::MAX >> (64 - 8 * size_of::<T>());
            match (T::try_from(*range.start()), T::try_from(greatest.min(*range.end()))) {
                (Ok(low), Ok(high)) => {
                    let rows = marks.iter_mut().zip(codes);
                    rows.for_each(|(mark, &code)| *mark &= (low <= code) & (code <= high));
                }
                _ => marks.fill(false),
            }
        }
        with_codes!(self, |codes| within(codes, marks, range));
    }
}

/// Each value is the low `width` bytes of `base + step * code`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Integers {
    pub(crate) width: u8,
    pub(crate) base: u128,
    /// At least 1.
    pub(crate) step: u64,
    pub(crate) codes: Codes,
}

impl Integers {
    /// `None` unless the values have a fixed width and lie within 64 bits of each other.
    /// Codes ascend with the values in `order`.
    pub(crate) fn of(column: &Column, order: Collation) -> Option<Self> {
        let Values::Fixed { width, bytes } = column.values() else { return None };
        let (base, distances) = match width {
            1 => distances::<1>(column, bytes, order),
            2 => distances::<2>(column, bytes, order),
            4 => distances::<4>(column, bytes, order),
            8 => distances::<8>(column, bytes, order),
            _ => distances::<16>(column, bytes, order),
        }?;
        Some(Self::from_distances(*width, base, distances))
    }

    pub(crate) fn from_distances(width: u8, base: u128, mut distances: Vec<u64>) -> Self {
        let divisor = |step, &distance| Some(gcd(distance, step)).filter(|step| *step != 1);
        let step = distances.iter().try_fold(0, divisor).unwrap_or(1).max(1);
        if step > 1 {
            distances.iter_mut().for_each(|distance| *distance /= step);
        }
        Self { width, base, step, codes: Codes::of(distances) }
    }

    /// The values of `rows`, or of all.
    pub(crate) fn values(&self, rows: Option<&[u32]>) -> Values {
        let (codes, base, step) = (&self.codes, self.base, self.step);
        macro_rules! bytes {
            ($int:ty) => {{
                let (base, step) = (base as $int, step as $int);
                let value = |distance: $int| base.wrapping_add(distance).to_le_bytes();
                match step {
                    1 => codes.map(rows, |code| value(code as $int)),
                    _ => codes.map(rows, |code| value((code as $int).wrapping_mul(step))),
                }
                .into_flattened()
            }};
        }
        let bytes = match self.width {
            1 => bytes!(u8),
            2 => bytes!(u16),
            4 => bytes!(u32),
            8 => bytes!(u64),
            _ => bytes!(u128),
        };
        Values::Fixed { width: self.width, bytes }
    }

    pub(crate) fn code_of(&self, value: &[u8], order: Collation) -> Option<u64> {
        self.codes_within(order.rank(value)..=order.rank(value), order).map(|codes| *codes.start())
    }

    /// The codes of the values whose [ranks](Collation::rank) are in `ranks`.
    pub(crate) fn codes_within(
        &self,
        ranks: RangeInclusive<u128>,
        order: Collation,
    ) -> Option<RangeInclusive<u64>> {
        let base = order.rank(&self.base.to_le_bytes()[..self.width.into()]);
        let low = ranks.start().saturating_sub(base).div_ceil(self.step.into());
        let high = ranks.end().checked_sub(base)? / u128::from(self.step);
        let codes = u64::try_from(low).ok()?..=u64::try_from(high).unwrap_or(u64::MAX);
        Some(codes).filter(|codes| !codes.is_empty())
    }
}

/// The least value, and how far each is from it. A NULL counts as the least.
fn distances<const WIDTH: usize>(
    column: &Column,
    bytes: &[u8],
    order: Collation,
) -> Option<(u128, Vec<u64>)> {
    let values = bytes.as_chunks::<WIDTH>().0;
    let ranks = || {
        let rows = values.iter().enumerate();
        rows.map(|(row, value)| column.is_valid(row).then(|| order.rank(value)))
    };
    let widen = |(least, greatest): (u128, u128), rank| (least.min(rank), greatest.max(rank));
    let (least, greatest) = ranks().flatten().fold((u128::MAX, 0), widen);
    u64::try_from(greatest.saturating_sub(least)).ok()?;
    let distances = ranks().map(|rank| rank.map_or(0, |rank| (rank - least) as u64)).collect();
    let base = least.wrapping_sub(order.rank(&[0; WIDTH])) & u128::MAX >> (128 - 8 * WIDTH);
    Some((base, distances))
}

fn gcd(a: u64, b: u64) -> u64 {
    a.checked_rem(b).map_or(a, |rest| gcd(b, rest))
}
