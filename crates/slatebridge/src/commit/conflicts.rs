//! Whether a transaction may commit.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use slatedb::config::ScanOptions;
use tokio::task::coop::consume_budget;

use super::history::History;
use crate::changes::{Changes, Observed};
use crate::source::Source;
use crate::{Error, KeyRange, Result, reserved};

const CONCURRENT_READS: usize = 32;

/// A key that no other commit may have written.
struct Guarded<'a> {
    key: &'a Bytes,
    /// Since this read; or else since the snapshot.
    observed: Option<Observed>,
    /// Nor claimed.
    is_exclusive: bool,
}

fn guarded_keys(changes: &Changes) -> impl Iterator<Item = Guarded<'_>> + Send {
    let reads = &changes.reads;
    let written = changes.writes.latest().filter(|(_, entry)| entry.is_checked);
    let claimed =
        changes.claims.iter().chain(reads.observed.keys().filter(|_| reads.is_serializable));
    let keys = written.map(|(key, _)| (key, true)).chain(claimed.map(|key| (key, false)));
    let read = reads.keys.iter().map(|key| Guarded { key, observed: None, is_exclusive: false });
    keys.map(|(key, is_exclusive)| Guarded {
        key,
        observed: reads.observed.get(key).copied(),
        is_exclusive,
    })
    .chain(read)
}

/// With whether it is exclusive.
fn guarded_ranges(changes: &Changes) -> Vec<(&KeyRange, bool)> {
    let read = changes.reads.ranges.iter().map(|range| (range, false));
    changes.dropped_ranges().map(|range| (range, true)).chain(read).collect()
}

fn refuse_if(conflicts: bool) -> Result<()> {
    if conflicts { Err(Error::conflict()) } else { Ok(()) }
}

/// Checks a transaction whose snapshot is at `began` against what `history` has.
pub(super) async fn check(changes: &Changes, began: u64, history: &History) -> Result<()> {
    // Claims and drops leave no row that `compare` could go by.
    let too_old = |since: u64, is_exclusive: bool| {
        if since < history.forgotten_drops || is_exclusive && since < history.claims.forgotten {
            return Err(Error::conflict().context(
                "the transaction has outlasted too many claims or range drops to rule one out",
            ));
        }
        Ok(())
    };
    let keys: Box<dyn Iterator<Item = Guarded<'_>> + Send> = Box::new(guarded_keys(changes));
    for Guarded { key, observed, is_exclusive } in keys {
        let since = observed.map_or(began, |observed| observed.seq);
        refuse_if(history.writes.has_key(key, since))?;
        refuse_if(is_exclusive && history.claims.has_key(key, since))?;
        refuse_if(history.drops_after(since).any(|dropped| dropped.contains(key)))?;
        too_old(since, is_exclusive)?;
        consume_budget().await;
    }
    for (range, is_exclusive) in guarded_ranges(changes) {
        refuse_if(history.writes.has_range(range, began))?;
        refuse_if(is_exclusive && history.claims.has_range(range, began))?;
        refuse_if(history.drops_after(began).any(|dropped| dropped.overlaps(range)))?;
        too_old(began, is_exclusive)?;
        consume_budget().await;
    }
    Ok(())
}

/// Checks against writes that the history has had to forget, by comparing the rows of the
/// transaction's snapshot with those of `now`. This misses only a key that is absent from
/// both, for which the outcome is as if the transaction had begun now.
pub(super) async fn compare(changes: &Changes, then: &Source, now: &Source) -> Result<()> {
    let keys: Box<dyn Iterator<Item = Guarded<'_>> + Send> = Box::new(guarded_keys(changes));
    let mut comparisons = stream::FuturesUnordered::new();
    for guarded in keys {
        comparisons.push(compare_key(guarded, then, now));
        if comparisons.len() == CONCURRENT_READS {
            comparisons.next().await.transpose()?;
        }
    }
    comparisons.try_collect::<()>().await?;
    for (range, _) in guarded_ranges(changes) {
        refuse_if(summary(then, range).await? != summary(now, range).await?)?;
    }
    Ok(())
}

async fn compare_key(guarded: Guarded<'_>, then: &Source, now: &Source) -> Result<()> {
    let seen = match guarded.observed {
        Some(observed) => observed.written_by,
        None => then.fetch(guarded.key).await?.map(|row| row.seq),
    };
    refuse_if(seen != now.fetch(guarded.key).await?.map(|row| row.seq))
}

/// The number of rows, and the last commit among them. A put raises the latter, and deletes
/// alone lower the former.
async fn summary(source: &Source, range: &KeyRange) -> Result<(u64, u64)> {
    let (mut count, mut last) = (0, 0);
    if let Some(bounds) = range.clone().bounds() {
        let options = ScanOptions::new().with_read_ahead_bytes(1 << 20);
        let (mut rows, dropped) = source.scan(bounds, options).await?;
        while let Some(row) = rows.next().await? {
            if !reserved::is_reserved(&row.key) && !dropped.hides(&row.key, row.seq) {
                (count, last) = (count + 1, last.max(row.seq));
            }
        }
    }
    Ok((count, last))
}
