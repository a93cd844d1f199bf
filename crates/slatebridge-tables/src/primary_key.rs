//! Primary keys. There is no stored index: a check is a pruned scan.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use crate::catalog::layout::Layout;
use crate::column::{Collation, Column, canonical_float};
use crate::rowset::RowSet;
use crate::scan::filter::{Comparison, Filter, Test};
use crate::scan::{ScanRequest, TableVersion};
use crate::segment::Frame;
use crate::{Error, Result};

/// Up to this many keys are looked for one by one; more, by their range.
const LISTED_KEYS: usize = 64;

/// Writes one row's key so that two keys are equal exactly when their bytes are.
pub(crate) fn encode(layout: &Layout, columns: &[Arc<Column>], row: usize, key: &mut Vec<u8>) {
    key.clear();
    for (&position, column) in layout.def.primary_key.iter().zip(columns) {
        let value = column.get(row).unwrap_or_default();
        match layout.def.columns[position].shape.collation() {
            Some(Collation::Float) => key.extend(canonical_float(value).to_le_bytes()),
            Some(Collation::Bytes) => {
                key.extend((value.len() as u32).to_le_bytes());
                key.extend(value);
            }
            _ => key.extend(value),
        }
    }
}

/// A key as a person would write it.
fn describe(layout: &Layout, columns: &[Arc<Column>], row: usize) -> String {
    let part = |(&position, column): (&usize, &Arc<Column>)| {
        let def = &layout.def.columns[position];
        let value = column.get(row).unwrap_or_default();
        let text = def.shape.collation().map(|order| order.display(value));
        format!("{}: {}", def.name, text.as_deref().unwrap_or("?"))
    };
    let parts: Vec<_> = layout.def.primary_key.iter().zip(columns).map(part).collect();
    parts.join(", ")
}

pub(crate) fn duplicate(key: &str) -> Error {
    Error::Constraint(format!("Duplicate key \"{key}\" violates primary key constraint."))
}

/// The keys of some rows, all different.
pub(crate) struct Keys {
    layout: Arc<Layout>,
    /// The key's columns, batch by batch.
    batches: Vec<Vec<Arc<Column>>>,
    set: HashSet<Box<[u8]>>,
}

impl Keys {
    /// From frames of all of `layout`'s columns. Refuses a key that they repeat.
    pub(crate) fn of(layout: &Arc<Layout>, frames: &[Frame]) -> Result<Self> {
        let mut keys = Self {
            layout: layout.clone(),
            batches: Vec::new(),
            set: HashSet::with_capacity(frames.iter().map(Frame::len).sum()),
        };
        let mut key = Vec::new();
        for frame in frames {
            let positions = layout.def.primary_key.iter();
            let columns: Vec<_> = positions.map(|&p| frame.columns[p].clone()).collect();
            for row in 0..frame.len() {
                encode(layout, &columns, row, &mut key);
                if !keys.set.insert(key.as_slice().into()) {
                    return Err(duplicate(&describe(layout, &columns, row)));
                }
            }
            keys.batches.push(columns);
        }
        Ok(keys)
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        !self.set.is_disjoint(&other.set)
    }

    /// Filters that every row with one of these keys passes.
    fn filters(&self) -> Vec<Filter> {
        let filter = |(part, &column): (usize, &usize)| {
            let order = self.layout.def.columns[column].shape.collation()?;
            let values = self.batches.iter().flat_map(|batch| batch[part].scalars());
            let test = if self.set.len() <= LISTED_KEYS {
                Test::In(values.map(<[u8]>::to_vec).collect())
            } else {
                let (min, max) = order.span(values)?;
                Test::All(vec![
                    Test::Compare(Comparison::Ge, min.to_vec()),
                    Test::Compare(Comparison::Le, max.to_vec()),
                ])
            };
            Some(Filter { column, test })
        };
        let key = self.layout.def.primary_key.iter().enumerate();
        key.filter_map(filter).collect()
    }

    /// Looks for a row outside `except` that has one of these keys. Returns that
    /// key in words, and how many segments the search had to read.
    pub(crate) async fn find_in(
        &self,
        source: TableVersion,
        except: &RowSet,
    ) -> Result<(Option<String>, usize)> {
        let request = ScanRequest {
            columns: self.layout.def.primary_key.clone(),
            filters: self.filters(),
            row_ids: true,
        };
        let scan = source.scan(request).await?;
        let mut key = Vec::new();
        for part in 0..scan.parts() {
            let rows = scan.read(part).await?;
            for (row, &id) in rows.row_ids.iter().enumerate() {
                encode(&self.layout, &rows.columns, row, &mut key);
                if self.set.contains(key.as_slice()) && !except.touches(&(id..id + 1)) {
                    return Ok((Some(describe(&self.layout, &rows.columns, row)), part + 1));
                }
            }
            tokio::task::coop::consume_budget().await;
        }
        Ok((None, scan.parts()))
    }
}

/// Checks one transaction's keys for one table.
///
/// Keys that arrive in order are settled by pruning. Keys in no order would
/// cost a scan for each batch, so once the scans have cost as much as a few full
/// ones, it hashes every key of the table and scans only when a hash matches.
#[derive(Default)]
pub(crate) struct KeyChecker {
    segments_read: usize,
    hasher: RandomState,
    /// Holds the hash of every key in the table, and maybe of others.
    hashes: Option<HashSet<u64>>,
}

impl KeyChecker {
    /// Refuses `frames` if a row of the table outside `except` has one of their keys.
    pub(crate) async fn admit(
        &mut self,
        source: TableVersion,
        frames: &[Frame],
        except: &RowSet,
    ) -> Result<()> {
        let keys = Keys::of(&source.table.layout, frames)?;
        let segments = source.table.rows as usize / crate::segment::SEGMENT_ROWS;
        if self.hashes.is_none() && self.segments_read > 8 * (segments + 8) {
            self.hashes = Some(self.hash_all(source.clone()).await?);
        }
        if let Some(hashes) = &mut self.hashes {
            let new = keys.set.iter().filter(|key| hashes.insert(self.hasher.hash_one(&key[..])));
            if new.count() == keys.set.len() {
                return Ok(());
            }
        }
        let (found, segments_read) = keys.find_in(source, except).await?;
        self.segments_read += segments_read;
        found.map_or(Ok(()), |key| Err(duplicate(&key)))
    }

    async fn hash_all(&self, source: TableVersion) -> Result<HashSet<u64>> {
        let layout = source.table.layout.clone();
        let request =
            ScanRequest { columns: layout.def.primary_key.clone(), ..ScanRequest::default() };
        let scan = source.scan(request).await?;
        let (mut hashes, mut key) = (HashSet::new(), Vec::new());
        for part in 0..scan.parts() {
            let rows = scan.read(part).await?;
            for row in 0..rows.len {
                encode(&layout, &rows.columns, row, &mut key);
                hashes.insert(self.hasher.hash_one(&key[..]));
            }
            tokio::task::coop::consume_budget().await;
        }
        Ok(hashes)
    }
}
