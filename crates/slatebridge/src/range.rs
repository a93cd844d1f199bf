//! Ranges of keys.

use std::ops::Bound;

use bytes::Bytes;

use crate::Result;
use crate::limits::{self, MAX_KEY_BYTES};

pub(crate) type Bounds = (Bound<Bytes>, Bound<Bytes>);

/// The direction of a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Smallest key first.
    Ascending,
    /// Largest key first.
    Descending,
}

/// The keys from a start up to, but not including, an end. The default is all keys.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyRange {
    pub(crate) start: Bytes,
    pub(crate) end: Option<Bytes>,
}

/// The smallest key after `key`.
fn successor(key: &[u8]) -> Bytes {
    [key, &[0]].concat().into()
}

impl KeyRange {
    /// `None` leaves a side open. An inverted range is empty.
    pub fn new(start: Option<&[u8]>, end: Option<&[u8]>) -> Result<Self> {
        for bound in [start, end].into_iter().flatten() {
            limits::check_size("a bound of the range", bound.len(), MAX_KEY_BYTES)?;
        }
        Ok(Self {
            start: Bytes::copy_from_slice(start.unwrap_or_default()),
            end: end.map(Bytes::copy_from_slice),
        })
    }

    /// The keys that start with `prefix`.
    pub fn prefix(prefix: &[u8]) -> Self {
        let end = prefix
            .iter()
            .rposition(|&byte| byte < u8::MAX)
            .map(|last| [&prefix[..last], &[prefix[last] + 1]].concat().into());
        Self { start: Bytes::copy_from_slice(prefix), end }
    }

    /// The part of the range that a scan in `order` has left at `key`, which
    /// itself is still to come or not.
    pub(crate) fn rest(&self, key: &[u8], order: Order, included: bool) -> Self {
        let Self { start, end } = self.clone();
        let cut = if included == (order == Order::Ascending) {
            Bytes::copy_from_slice(key)
        } else {
            successor(key)
        };
        match order {
            Order::Ascending => Self { start: start.max(cut), end },
            Order::Descending => Self { start, end: end.into_iter().chain([cut]).min() },
        }
    }

    /// `None` if the range holds no key.
    pub(crate) fn bounds(self) -> Option<Bounds> {
        // No key is empty, so none is smaller than one zero byte.
        let start = self.start.max(Bytes::from_static(&[0]));
        match self.end {
            Some(end) if end <= start => None,
            end => Some((Bound::Included(start), end.map_or(Bound::Unbounded, Bound::Excluded))),
        }
    }

    /// The first key, or empty if that side is open.
    pub fn start(&self) -> &[u8] {
        &self.start
    }

    /// The key after the last, unless that side is open.
    pub fn end(&self) -> Option<&[u8]> {
        self.end.as_deref()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.ends_by(&self.start) || self.ends_by(&[0])
    }

    /// Whether all of it lies before `key`.
    pub(crate) fn ends_by(&self, key: &[u8]) -> bool {
        self.end().is_some_and(|end| end <= key)
    }

    pub(crate) fn contains(&self, key: &[u8]) -> bool {
        self.start() <= key && !self.ends_by(key)
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        !self.ends_by(&other.start) && !other.ends_by(&self.start)
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.start <= other.start && self.end().is_none_or(|end| other.ends_by(end))
    }

    /// What a scan in `order` has left of this range once it has passed all of `other`.
    pub(crate) fn beyond(&self, other: &Self, order: Order) -> Option<Self> {
        let Self { start, end } = self.clone();
        let rest = match order {
            Order::Ascending => Self { start: start.max(other.end.clone()?), end },
            Order::Descending => {
                Self { start, end: end.into_iter().chain([other.start.clone()]).min() }
            }
        };
        (!rest.is_empty()).then_some(rest)
    }

    /// The size of its bounds.
    pub(crate) fn bytes(&self) -> usize {
        self.start.len() + self.end().map_or(0, <[u8]>::len)
    }
}
