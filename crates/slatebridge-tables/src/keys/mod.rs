//! Sets of keys, and finding them in a table.

mod checker;
mod repeats;

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow;
use std::sync::Arc;

pub(crate) use checker::KeyChecker;
pub(crate) use repeats::Repeats;

use crate::catalog::layout::Layout;
use crate::column::{Collation, Column, canonical_float};
use crate::frame::Frame;
use crate::index::{self, KeyId};
use crate::rowset::RowSet;
use crate::scan::filter::{Comparison, Filter, Test};
use crate::scan::{Scan, ScanRequest, TableVersion};
use crate::{Error, Result};

/// Up to this many keys are looked for one by one; more, by their range.
const LISTED_KEYS: usize = 64;

/// Some columns of a table, by their positions.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) columns: &'a [usize],
}

impl Key<'_> {
    fn orders(self) -> impl Iterator<Item = Option<Collation>> {
        self.columns.iter().map(move |&column| self.layout.def.columns[column].shape.collation())
    }

    /// Its columns, out of all the table's.
    pub(crate) fn pick(self, frame: &Frame) -> Vec<Arc<Column>> {
        self.columns.iter().map(|&column| frame.columns[column].clone()).collect()
    }

    /// Writes one row's key so that two keys are equal exactly when their bytes are.
    /// Returns false for one with a NULL, which equals no other.
    pub(crate) fn encode(self, values: &[Arc<Column>], row: usize, key: &mut Vec<u8>) -> bool {
        key.clear();
        for (part, column) in values.iter().enumerate() {
            let Some(value) = column.get(row) else { return false };
            self.encode_part(part, value, key);
        }
        true
    }

    /// Appends the value of one of its columns. Indexes store hashes of this form.
    #[inline]
    pub(crate) fn encode_part(self, part: usize, value: &[u8], key: &mut Vec<u8>) {
        match self.layout.def.columns[self.columns[part]].shape.collation() {
            Some(Collation::Float) => key.extend(canonical_float(value).to_le_bytes()),
            Some(Collation::Bytes) => {
                key.extend((value.len() as u32).to_le_bytes());
                key.extend(value);
            }
            _ => key.extend(value),
        }
    }

    fn id(self) -> Result<KeyId> {
        self.layout.key_id(self.columns)
    }

    /// One row's key as a person would write it.
    fn describe(self, values: &[Arc<Column>], row: usize) -> String {
        let part = |(&position, column): (&usize, &Arc<Column>)| {
            let def = &self.layout.def.columns[position];
            let value = column.get(row).unwrap_or_default();
            let text = def.shape.collation().map(|order| order.display(value));
            format!("{}: {}", def.name, text.as_deref().unwrap_or("?"))
        };
        Vec::from_iter(self.columns.iter().zip(values).map(part)).join(", ")
    }

    pub(crate) fn kind(self) -> &'static str {
        if self.columns == self.layout.def.primary_key { "primary key" } else { "unique key" }
    }

    fn duplicate(self, key: &str) -> Error {
        let kind =
            if self.columns == self.layout.def.primary_key { "primary key" } else { "unique" };
        Error::Constraint(format!("Duplicate key \"{key}\" violates {kind} constraint."))
    }
}

/// The keys of some rows. They can be looked for in any columns of the same shapes.
#[derive(Default)]
pub(crate) struct Keys {
    /// Their values, batch by batch, and maybe those of other keys.
    batches: Vec<Vec<Arc<Column>>>,
    set: HashSet<Box<[u8]>>,
}

impl Keys {
    /// From frames of all of the table's columns.
    pub(crate) fn of(key: Key, frames: &[Frame]) -> Self {
        let mut keys = Self::default();
        frames.iter().for_each(|frame| drop(keys.add(key, key.pick(frame))));
        keys
    }

    /// The same, but it refuses a key that they repeat.
    pub(crate) fn distinct(key: Key, frames: &[Frame]) -> Result<Self> {
        let mut keys = Self::default();
        keys.set.reserve(frames.iter().map(Frame::len).sum());
        match frames.iter().find_map(|frame| keys.add(key, key.pick(frame))) {
            Some(key) => Err(Error::Constraint(format!(
                "PRIMARY KEY or UNIQUE constraint violation: duplicate key \"{key}\""
            ))),
            None => Ok(keys),
        }
    }

    /// Of those of `rows` that exist, or of all.
    pub(crate) async fn stored(
        source: &TableVersion,
        columns: &[usize],
        rows: Option<&RowSet>,
    ) -> Result<Self> {
        let (mut keys, mut scan) = (Self::default(), source.scan_all(columns).await?);
        if let Some(rows) = rows {
            scan = scan.among(rows.clone());
        }
        let add = |frame: Frame| {
            keys.add(source.layout().key(columns), frame.columns);
            Ok(())
        };
        scan.each(add).await?;
        Ok(keys)
    }

    /// Adds them all, and gives in words the first that was there already.
    pub(crate) fn add(&mut self, key: Key, values: Vec<Arc<Column>>) -> Option<String> {
        let (mut encoded, mut repeated, before) = (Vec::new(), None, self.set.len());
        for row in 0..values.first().map_or(0, |column| column.len()) {
            if key.encode(&values, row, &mut encoded) && !self.set.insert(encoded[..].into()) {
                repeated.get_or_insert(row);
            }
        }
        let repeated = repeated.map(|row| key.describe(&values, row));
        self.batches.extend((self.set.len() > before).then_some(values));
        repeated
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.set.is_empty()
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        !self.set.is_disjoint(&other.set)
    }

    pub(crate) fn without(mut self, other: &Self) -> Self {
        self.set.retain(|key| !other.set.contains(key));
        self
    }

    /// The first of these keys, in words, that is also in `among`.
    fn first(&self, key: Key, among: &HashSet<&[u8]>) -> Option<String> {
        let mut encoded = Vec::new();
        self.batches.iter().find_map(|batch| {
            let is_among =
                |&row: &usize| key.encode(batch, row, &mut encoded) && among.contains(&encoded[..]);
            Some(key.describe(batch, (0..batch.first()?.len()).find(is_among)?))
        })
    }

    /// Filters that every row with one of these keys passes.
    fn filters(&self, key: Key) -> Vec<Filter> {
        let filter = |(part, (&column, order)): (usize, (&usize, Option<Collation>))| {
            let values = || self.batches.iter().flat_map(|batch| batch[part].scalars());
            let few = (self.set.len() <= LISTED_KEYS).then(|| BTreeSet::from_iter(values()));
            let test = match (order?, few.filter(|few| few.len() <= LISTED_KEYS)) {
                (_, Some(few)) => Test::In(few.into_iter().map(<[u8]>::to_vec).collect()),
                (order, None) => {
                    let (min, max) = order.span(values())?;
                    Test::All(vec![
                        Test::Compare(Comparison::Ge, min.to_vec()),
                        Test::Compare(Comparison::Le, max.to_vec()),
                    ])
                }
            };
            Some(Filter { column, test })
        };
        key.columns.iter().zip(key.orders()).enumerate().filter_map(filter).collect()
    }

    /// A scan that has every row with one of these keys, if there are any.
    async fn candidates(&self, source: &TableVersion, columns: &[usize]) -> Result<Option<Scan>> {
        if self.is_empty() {
            return Ok(None);
        }
        let key = source.layout().key(columns);
        let request =
            ScanRequest { columns: columns.into(), filters: self.filters(key), row_ids: true };
        let mut scan = source.clone().scan_by_statistics(request).await?;
        scan.look_up(&key.id()?, || self.set.iter().map(|key| index::hash(key)).collect()).await?;
        Ok(Some(scan))
    }

    /// Gives `found` the key of each row outside `except` that has one of these, until it
    /// breaks. Returns that row's key in words.
    async fn search(
        &self,
        scan: &Scan,
        key: Key<'_>,
        except: &RowSet,
        mut found: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<Option<String>> {
        let mut encoded = Vec::new();
        for part in 0..scan.parts() {
            let Frame { ids, columns } = scan.frame(part, &[]).await?;
            for (row, id) in ids.ids().enumerate() {
                if key.encode(&columns, row, &mut encoded)
                    && self.set.contains(&encoded[..])
                    && !except.touches(&(id..id + 1))
                    && found(&encoded).is_break()
                {
                    return Ok(Some(key.describe(&columns, row)));
                }
            }
        }
        Ok(None)
    }

    /// One of these keys, in words, that a row outside `except` has.
    pub(crate) async fn find_in(
        &self,
        source: &TableVersion,
        columns: &[usize],
        except: &RowSet,
    ) -> Result<Option<String>> {
        let Some(scan) = self.candidates(source, columns).await? else { return Ok(None) };
        self.search(&scan, source.layout().key(columns), except, |_| ControlFlow::Break(())).await
    }

    /// Those of these keys that no row outside `except` has.
    async fn missing(
        &self,
        source: &TableVersion,
        columns: &[usize],
        except: &RowSet,
    ) -> Result<HashSet<&[u8]>> {
        let mut missing: HashSet<&[u8]> = self.set.iter().map(|key| &key[..]).collect();
        let strike = |key: &[u8]| {
            missing.remove(key);
            if missing.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        if let Some(scan) = self.candidates(source, columns).await? {
            self.search(&scan, source.layout().key(columns), except, strike).await?;
        }
        Ok(missing)
    }

    /// Without the keys that a row of `source` has.
    pub(crate) async fn unless_in(
        self,
        source: Option<&TableVersion>,
        columns: &[usize],
    ) -> Result<Self> {
        let Some(source) = source else { return Ok(self) };
        let missing = self.missing(source, columns, &RowSet::default()).await?;
        Ok(Self { set: missing.into_iter().map(Box::from).collect(), batches: self.batches })
    }

    /// One of these keys, in words, that no row outside `except` has.
    pub(crate) async fn missing_in(
        &self,
        source: &TableVersion,
        columns: &[usize],
        except: &RowSet,
    ) -> Result<Option<String>> {
        let missing = self.missing(source, columns, except).await?;
        let key = source.layout().key(columns);
        Ok(if missing.is_empty() { None } else { self.first(key, &missing) })
    }
}
