//! What a merge does for a table's indexes: it indexes new segments, and joins runs.
//!
//! Runs of like size are joined, and a result that is too large is cut in four by its hashes. So
//! no step grows with the table, and a lookup meets a number of runs that grows with its logarithm.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::try_join_all;

use super::run::MOST_ENTRIES;
use super::{HASH_BITS, KeyId, Run, build, crowded};
use crate::Result;
use crate::catalog::record::Merge;
use crate::catalog::table::Table;
use crate::commit::Staged;
use crate::scan::TableVersion;
use crate::segment::Segment;

/// An index is built anew when its stale entries outnumber the rows by this many.
const STALE_ENTRIES: u64 = 1 << 16;

/// Whether a merge would find work, as far as that can be told without the directory.
pub(crate) fn is_due(table: &Table) -> bool {
    let layout = &table.layout;
    let own = layout.keys().filter_map(|columns| layout.key_id(columns).ok());
    let mut keys = own.chain(table.runs.iter().map(|run| run.key.clone()));
    !joinable(&table.runs).is_empty()
        || keys.any(|key| !crowded(layout, &key, &table.recent).is_empty())
}

/// Some runs that should become one.
fn joinable(runs: &[Arc<Run>]) -> Vec<&Arc<Run>> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for run in runs.iter().filter(|run| run.depth + 2 <= HASH_BITS) {
        families.entry((run.depth, run.prefix, &run.key)).or_default().push(run);
    }
    for mut family in families.into_values() {
        family.sort_by_key(|run| run.entries);
        for start in 0..family.len() {
            let mut sum = 0;
            let like = family[start..].iter().copied().take_while(|run| {
                let (before, entries) = (sum, run.entries as usize);
                sum += entries;
                before == 0 || entries <= 2 * before && sum <= 2 * MOST_ENTRIES
            });
            if let like @ [_, _, ..] = &Vec::from_iter(like)[..] {
                return like.to_vec();
            }
        }
    }
    Vec::new()
}

/// Brings the indexes of `keys` up to date with `segments`, which are all that the table has
/// after `merge`, and drops all others. If `is_thorough`, no stale entry is put up with.
pub(crate) async fn maintain(
    source: &TableVersion,
    keys: &[KeyId],
    segments: &mut [Arc<Segment>],
    is_thorough: bool,
    merge: &mut Merge,
    staged: &mut Staged,
) -> Result<()> {
    let table = &source.table;
    let stored: u64 = segments.iter().map(|segment| u64::from(segment.rows)).sum();
    let limit = if is_thorough { stored } else { 2 * stored + STALE_ENTRIES };
    let is_useful = |key: &&KeyId| {
        let runs = table.runs.iter().filter(|run| run.key == **key);
        runs.map(|run| u64::from(run.entries)).sum::<u64>() <= limit
            && segments.iter().any(|segment| segment.indexed.contains(key))
    };
    let useful = Vec::from_iter(keys.iter().filter(is_useful));
    for segment in
        segments.iter_mut().filter(|s| s.indexed.iter().any(|key| !useful.contains(&key)))
    {
        Arc::make_mut(segment).indexed.retain(|key| useful.contains(&key));
    }
    let (kept, dropped): (Vec<_>, Vec<_>) =
        table.runs.iter().cloned().partition(|run| useful.contains(&&run.key));
    let joined = joinable(&kept);
    merge.retired = dropped.iter().chain(joined.iter().copied()).map(|run| run.blob).collect();
    merge.runs = join(source, &joined, staged).await?;
    for key in keys {
        let (run, has_more) = build(source, key, segments, 0, staged).await?;
        merge.runs.extend(run);
        merge.has_backlog |= has_more;
    }
    Ok(())
}

async fn join(source: &TableVersion, runs: &[&Arc<Run>], staged: &mut Staged) -> Result<Vec<Run>> {
    let Some(first) = runs.first() else { return Ok(Vec::new()) };
    let loads = Vec::from_iter(runs.iter().map(|run| run.all(source)));
    let mut entries = try_join_all(loads).await?.concat();
    entries.sort();
    entries.dedup();
    let depth = first.depth + if entries.len() > MOST_ENTRIES { 2 } else { 0 };
    let mut joined = Vec::new();
    for part in
        Vec::from_iter(entries.chunk_by(|a, b| (a.hash ^ b.hash) >> (HASH_BITS - depth) == 0))
    {
        joined.push(Run::write(&first.key, depth, part, staged).await?);
    }
    Ok(joined)
}
