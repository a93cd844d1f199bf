//! Dropped ranges, which hide rows until a compaction has removed them.
//!
//! SlateDB cannot delete a range. So a drop is a record among the rows, which every read
//! heeds. Only the compaction that removes the last of its rows removes the record, so
//! no state of the store, however it was copied, has the rows without it.

use bytes::{Buf, BufMut, Bytes};

use crate::{Error, KeyRange, Kind, Result, reserved};

/// What a record counts for beside its bounds.
const RECORD_BYTES: usize = 64;
const VACANT: u8 = 1;
const FIRST_VERSION: u8 = 2;

/// One range that one commit dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Record {
    pub(crate) range: KeyRange,
    /// It hides the rows whose sequence number is at most this.
    pub(crate) up_to: u64,
    /// Tells the ranges of one commit apart.
    pub(crate) index: u32,
    /// Nothing has been written there since, so a scan may leap over it.
    pub(crate) is_vacant: bool,
}

impl Record {
    pub(crate) fn id(&self) -> (u64, u32) {
        (self.up_to, self.index)
    }

    /// Its key and value. A later version only says that the range is no longer vacant.
    pub(crate) fn encode(&self, is_first_version: bool) -> (Bytes, Bytes) {
        let key = [reserved::DROP, &self.up_to.to_be_bytes(), &self.index.to_be_bytes()].concat();
        let mut value =
            vec![u8::from(self.is_vacant) * VACANT + u8::from(is_first_version) * FIRST_VERSION];
        value.put_u32(self.range.start.len() as u32);
        value.put_slice(self.range.start());
        value.put_slice(self.range.end().unwrap_or_default());
        (key.into(), value.into())
    }

    /// The record, and whether this is its first version.
    pub(crate) fn decode(key: &[u8], value: &[u8]) -> Result<(Self, bool)> {
        let read = || {
            let (mut id, mut value) = (key.strip_prefix(reserved::DROP)?, value);
            let (up_to, index) = (id.try_get_u64().ok()?, id.try_get_u32().ok()?);
            let (flags, length) = (value.try_get_u8().ok()?, value.try_get_u32().ok()?);
            let (start, end) = value.split_at_checked(length as usize)?;
            let range = KeyRange::new(Some(start), Some(end).filter(|end| !end.is_empty()));
            let range = range.ok().filter(|range| !range.is_empty())?;
            let record = Self { range, up_to, index, is_vacant: flags & VACANT != 0 };
            Some((record, flags & FIRST_VERSION != 0))
        };
        let what = "the database is damaged: the record of a dropped range cannot be read";
        read().ok_or_else(|| Error::io(Kind::Corruption, what))
    }
}

/// The records of one state of the database.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dropped {
    /// Oldest first.
    records: Vec<Record>,
    /// Disjoint and in order, each with the position of the newest record that covers it.
    spans: Vec<(KeyRange, usize)>,
}

impl Dropped {
    /// `record` is newer than all others, and its range is not empty.
    pub(crate) fn push(&mut self, record: Record) {
        let range = &record.range;
        let first = self.spans.partition_point(|(span, _)| span.ends_by(&range.start));
        let after = self.spans.partition_point(|(span, _)| !range.ends_by(&span.start));
        let overlapped = &self.spans[first..after];
        let left = overlapped.first().map(|(span, at)| {
            (KeyRange { start: span.start.clone(), end: Some(range.start.clone()) }, *at)
        });
        let right = overlapped
            .last()
            .zip(range.end.clone())
            .map(|((span, at), start)| (KeyRange { start, end: span.end.clone() }, *at));
        let pieces = [left, Some((range.clone(), self.records.len())), right];
        self.spans.splice(first..after, pieces.into_iter().flatten().filter(|s| !s.0.is_empty()));
        self.records.push(record);
    }

    pub(crate) fn records(&self) -> &[Record] {
        &self.records
    }

    /// The dropped keys, as ranges that do not overlap.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = &KeyRange> {
        self.spans.iter().map(|(span, _)| span)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.records.iter().map(|record| RECORD_BYTES + record.range.bytes()).sum()
    }

    fn span(&self, key: &[u8]) -> Option<&(KeyRange, usize)> {
        let at = self.spans.partition_point(|(span, _)| span.ends_by(key));
        self.spans.get(at).filter(|(span, _)| span.start() <= key)
    }

    pub(crate) fn hides(&self, key: &[u8], seq: u64) -> bool {
        self.span(key).is_some_and(|(_, at)| seq <= self.records[*at].up_to)
    }

    /// A range around `key` that has no row to show.
    pub(crate) fn vacancy(&self, key: &[u8]) -> Option<&KeyRange> {
        self.span(key).filter(|(_, at)| self.records[*at].is_vacant).map(|(span, _)| span)
    }

    /// Notes a write of `key`.
    pub(crate) fn occupy(&mut self, key: &[u8]) {
        if let Some(&(_, at)) = self.span(key) {
            self.records[at].is_vacant = false;
        }
    }
}

impl FromIterator<Record> for Dropped {
    fn from_iter<I: IntoIterator<Item = Record>>(oldest_first: I) -> Self {
        let mut dropped = Self::default();
        oldest_first.into_iter().for_each(|record| dropped.push(record));
        dropped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_hidden_exactly_if_some_record_hides_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut dropped = Dropped::default();
            for up_to in 0..8 {
                let [start, end] =
                    [(); 2].map(|()| (random.u8(..5) > 0).then(|| [random.u8(..12)]));
                let range =
                    KeyRange::new(start.as_ref().map(|k| &k[..]), end.as_ref().map(|k| &k[..]));
                let record = Record { range: range.unwrap(), up_to, index: 7, is_vacant: true };
                if !record.range.is_empty() {
                    let (key, value) = record.encode(true);
                    assert_eq!(Record::decode(&key, &value).unwrap(), (record.clone(), true));
                    assert!(Record::decode(&key, &value[..4]).is_err());
                    dropped.push(record);
                }
            }
            for (key, seq) in (0..13).flat_map(|key| (0..9).map(move |seq| ([key], seq))) {
                let hides = |record: &Record| record.range.contains(&key) && seq <= record.up_to;
                assert_eq!(dropped.hides(&key, seq), dropped.records().iter().any(hides));
            }
        }
    }
}
