//! Indexes: from the hash of a key to the rows that may have it.
//!
//! An index only narrows a scan, which still tests the rows. So an entry may be stale, and a
//! segment need not be indexed at all. What must hold is that the table's runs have an entry for
//! every row of a segment that [says so](Segment::indexed), by the values in that segment.

mod crowding;
mod run;
pub(crate) mod upkeep;

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use twox_hash::XxHash64;

use crowding::crowded;
use run::Entry;
pub(crate) use run::Run;

use crate::catalog::Catalog;
use crate::catalog::layout::Layout;
use crate::catalog::object::{Object, ObjectKind};
use crate::catalog::table::Table;
use crate::commit::Staged;
use crate::frame::Frame;
use crate::rowset::RowSet;
use crate::scan::TableVersion;
use crate::scan::filter::Predicate;
use crate::segment::Segment;
use crate::{Error, Result};

/// The lasting ids of a key's columns.
pub(crate) type KeyId = Vec<u32>;

const HASH_BITS: u8 = 48;
/// Filters that list more keys than this are not looked up.
const MOST_KEYS: usize = 1 << 16;
const PARALLEL_RUNS: usize = 16;

/// Of an [encoded](crate::keys::Key::encode) key. It is part of the stored format.
pub(crate) fn hash(key: &[u8]) -> u64 {
    XxHash64::oneshot(0, key) >> (64 - HASH_BITS)
}

impl Layout {
    pub(crate) fn key_id(&self, columns: &[usize]) -> Result<KeyId> {
        let id = |&position: &usize| match self.field(position)? {
            field if field.shape.is_nested() => Err(Error::invalid("a key's column is nested")),
            field => Ok(field.id),
        };
        columns.iter().map(id).collect()
    }

    /// `None` if one of the columns has been dropped.
    pub(crate) fn positions_of(&self, key: &KeyId) -> Option<Vec<usize>> {
        key.iter().map(|id| self.slots.iter().position(|slot| slot.id == *id)).collect()
    }
}

impl Object {
    pub(crate) fn is_index_of(&self, layout: &Layout) -> bool {
        self.name.kind == ObjectKind::Index
            && self.uses.iter().any(|used| used.is(&layout.object_name()))
    }
}

impl Catalog {
    /// The keys by which a table's rows are looked up.
    pub(crate) fn indexes_of(&self, layout: &Layout) -> Vec<KeyId> {
        let foreign = layout.rules.foreign_keys.iter().map(|key| &key.columns);
        let keys = layout.keys().chain(foreign).filter_map(|columns| layout.key_id(columns).ok());
        let named = self.objects.values().filter(|object| object.is_index_of(layout));
        let mut keys = Vec::from_iter(keys.chain(named.map(|index| index.key.clone())));
        keys.retain(|key| !key.is_empty() && layout.positions_of(key).is_some());
        keys.sort();
        keys.dedup();
        keys
    }
}

/// An indexed key all of whose possible values the predicates list, and their hashes.
pub(crate) fn lookup_for(table: &Table, predicates: &[Predicate]) -> Option<(KeyId, Vec<u64>)> {
    let hashes = |id: &KeyId| {
        let columns = table.layout.positions_of(id)?;
        let (key, mut encoded) = (table.layout.key(&columns), vec![Vec::<u8>::new()]);
        for (at, column) in columns.iter().enumerate() {
            let tests = predicates.iter().filter(|predicate| predicate.position == *column);
            let values = tests.filter_map(Predicate::values).min_by_key(Vec::len)?;
            if encoded.len() * values.len() > MOST_KEYS {
                return None;
            }
            let longer = |start: &Vec<u8>| {
                Vec::from_iter(values.iter().map(|value| {
                    let mut longer = start.clone();
                    key.encode_part(at, value, &mut longer);
                    longer
                }))
            };
            encoded = encoded.iter().flat_map(longer).collect();
        }
        Some(encoded.iter().map(|key| hash(key)).collect())
    };
    let mut keys = Vec::from_iter(table.runs.iter().map(|run| &run.key));
    // A unique key leaves the fewest rows, and after that a longer one.
    let is_unique = |id: &KeyId| {
        table.layout.keys().any(|key| table.layout.key_id(key).is_ok_and(|k| k == *id))
    };
    keys.sort();
    keys.dedup();
    keys.sort_by_cached_key(|id| (is_unique(id), id.len()));
    keys.into_iter().rev().find_map(|id| Some((id.clone(), hashes(id)?)))
}

/// Holds every indexed row whose key has one of these hashes.
pub(crate) async fn find(
    source: &TableVersion,
    key: &KeyId,
    mut hashes: Vec<u64>,
) -> Result<RowSet> {
    hashes.sort_unstable();
    let runs = source.table.runs.iter().filter(|run| run.key == *key);
    let searches = Vec::from_iter(runs.map(|run| run.find(source, &hashes)));
    let found: Vec<_> = stream::iter(searches).buffered(PARALLEL_RUNS).try_concat().await?;
    let mut rows = Vec::from_iter(found.into_iter().map(Entry::rows));
    rows.sort_unstable_by_key(|rows| rows.start);
    Ok(rows.into_iter().collect())
}

/// Indexes new segments by every key, as far as one run each goes.
pub(crate) async fn build_all(
    source: &TableVersion,
    keys: &[KeyId],
    segments: &mut [Arc<Segment>],
    origin: u64,
    staged: &mut Staged,
) -> Result<Vec<Run>> {
    let mut runs = Vec::new();
    for key in keys {
        runs.extend(Box::pin(build(source, key, segments, origin, staged)).await?.0);
    }
    Ok(runs)
}

/// Indexes those of `segments` that need it, with one run. Its
/// ids count from `origin`. Also says whether any were left out for lack of room.
async fn build(
    source: &TableVersion,
    key: &KeyId,
    segments: &mut [Arc<Segment>],
    origin: u64,
    staged: &mut Staged,
) -> Result<(Option<Run>, bool)> {
    let layout = source.layout();
    let (mut chosen, Some(columns)) = (crowded(layout, key, segments), layout.positions_of(key))
    else {
        return Ok((None, false));
    };
    let (wanted, mut rows) = (chosen.len(), 0);
    chosen.retain(|&at| {
        rows += segments[at].rows as usize;
        rows <= run::MOST_ENTRIES
    });
    if chosen.is_empty() {
        return Ok((None, false));
    }
    let (mut entries, mut encoded) = (Vec::new(), Vec::new());
    let add = |frame: Frame| {
        let mut own = Vec::with_capacity(frame.len());
        for (at, id) in frame.ids.ids().enumerate() {
            if layout.key(&columns).encode(&frame.columns, at, &mut encoded) {
                own.push((hash(&encoded), id - origin));
            }
        }
        // The rows of one segment that share a key share an entry.
        own.sort_unstable();
        entries.extend(own.chunk_by(|a, b| a.0 == b.0).map(|same| {
            let ((hash, row), (_, last)) = (same[0], same[same.len() - 1]);
            Entry { hash, row, more: last - row }
        }));
        Ok(())
    };
    let unpatched = source.of_segments(chosen.iter().map(|&at| segments[at].clone()).collect());
    unpatched.scan_all(&columns).await?.each(add).await?;
    entries.sort_unstable();
    let run = Run::write(key, 0, &entries, staged).await?;
    chosen.iter().for_each(|&at| Arc::make_mut(&mut segments[at]).indexed.push(key.clone()));
    Ok((Some(Run { origin, ..run }), chosen.len() < wanted))
}
