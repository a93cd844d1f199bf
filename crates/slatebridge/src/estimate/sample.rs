//! A sample of the rows that are in no sorted file yet, of which SlateDB tells nothing.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use bytes::Bytes;
use foldhash::quality::FixedState;
use slatedb::{RowEntry, ValueDeletable};

use super::Candidate;
use crate::KeyRange;

/// One key in this many is taken.
const RATE: u64 = 16;

#[derive(Default)]
pub(crate) struct Sample {
    /// The last put of each key: its sequence number, and the size of the row.
    puts: BTreeMap<Bytes, (u64, usize)>,
    flushed: u64,
}

impl Sample {
    pub(crate) fn takes(key: &[u8]) -> bool {
        (FixedState::default().hash_one(key) >> 32).is_multiple_of(RATE)
    }

    pub(crate) fn of(rows: &[RowEntry]) -> Self {
        let mut sample = Self::default();
        for row in rows.iter().filter(|row| Self::takes(&row.key)) {
            if let ValueDeletable::Value(value) = &row.value {
                sample.note(&row.key, row.seq, row.key.len() + value.len());
            }
        }
        sample
    }

    pub(crate) fn note(&mut self, key: &[u8], seq: u64, bytes: usize) {
        self.puts.insert(Bytes::copy_from_slice(key), (seq, bytes));
    }

    pub(crate) fn append(&mut self, later: Self) {
        self.puts.extend(later.puts);
    }

    /// The sorted files have every commit up to `flushed`.
    pub(crate) fn forget_up_to(&mut self, flushed: u64) {
        if flushed > self.flushed {
            self.flushed = flushed;
            self.puts.retain(|_, (seq, _)| *seq > flushed);
        }
    }

    /// A few rows that stand for those of `range` which came after the commit `flushed`.
    pub(super) fn candidates(&self, range: &KeyRange, flushed: u64) -> Vec<Candidate> {
        let Some(bounds) = range.clone().bounds() else { return Vec::new() };
        let puts = Vec::from_iter(self.puts.range(bounds).filter(|(_, (seq, _))| *seq > flushed));
        let (picked, each) = super::spread(puts, super::PROBES);
        let rows = each * RATE as f64;
        let candidate = |(key, &(seq, bytes)): (&Bytes, &(u64, usize))| Candidate {
            key: key.clone(),
            seq,
            rows,
            bytes: rows * bytes as f64,
        };
        picked.into_iter().map(candidate).collect()
    }
}
