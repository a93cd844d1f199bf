//! All the rows of one range, packed together.

use std::ops::Range;

use bytes::Bytes;

use crate::{KeyRange, Order, Row};

/// A write throws away a whole page, and a scan looks each one up.
const PAGE_BYTES: usize = 8 << 10;
const NEVER: i64 = i64::MAX;

/// Where a row lies among the bytes.
#[derive(Clone, Copy)]
struct Slot {
    key: u16,
    value: u16,
    end: u16,
    expires: i64,
}

pub(crate) struct Page {
    pub(crate) range: KeyRange,
    bytes: Bytes,
    /// In the order of their keys.
    slots: Box<[Slot]>,
}

impl Page {
    pub(super) fn size(&self) -> usize {
        // Its range is in the index too.
        super::ENTRY_BYTES + self.range.bytes() + self.bytes.len() + size_of_val(&*self.slots)
    }

    /// The positions of the rows that `range` has.
    pub(crate) fn positions(&self, range: &KeyRange) -> Range<usize> {
        let key = |slot: &Slot| &self.bytes[slot.key.into()..slot.value.into()];
        let first = self.slots.partition_point(|slot| key(slot) < range.start());
        first..self.slots.partition_point(|slot| !range.ends_by(key(slot)))
    }

    /// With its expiry.
    pub(crate) fn row(&self, position: usize) -> (Row, Option<i64>) {
        let Slot { key, value, end, expires } = self.slots[position];
        let part = |from: u16, to: u16| self.bytes.slice(usize::from(from)..usize::from(to));
        (
            Row { key: part(key, value), value: part(value, end) },
            (expires != NEVER).then_some(expires),
        )
    }
}

/// The rows that a scan has read for its next page.
#[derive(Default)]
pub(crate) struct PageBuilder {
    bytes: Vec<u8>,
    slots: Vec<Slot>,
}

impl PageBuilder {
    /// False if the row is too large for any page. The builder is not full.
    pub(crate) fn push(&mut self, key: &[u8], value: &[u8], expires: Option<i64>) -> bool {
        if key.len() + value.len() > PAGE_BYTES {
            return false;
        }
        let mut append = |bytes| {
            self.bytes.extend_from_slice(bytes);
            self.bytes.len() as u16
        };
        let (key, value, end) = (append(&[]), append(key), append(value));
        self.slots.push(Slot { key, value, end, expires: expires.unwrap_or(NEVER) });
        true
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes.len() + size_of_val(&*self.slots) >= PAGE_BYTES
    }

    pub(crate) fn last_key(&self) -> Option<&[u8]> {
        self.slots.last().map(|slot| &self.bytes[slot.key.into()..slot.value.into()])
    }

    /// Starts over. The rows are all those of `range`, and came in `order`.
    pub(crate) fn finish(&mut self, range: KeyRange, order: Order) -> Page {
        let mut slots = Box::<[Slot]>::from(&self.slots[..]);
        if order == Order::Descending {
            slots.reverse();
        }
        let page = Page { range, bytes: Bytes::copy_from_slice(&self.bytes), slots };
        self.bytes.clear();
        self.slots.clear();
        page
    }
}
