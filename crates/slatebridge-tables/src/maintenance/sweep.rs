//! Deleting what has outlived the retention window: replaced blobs, orphans, then records.
//!
//! A sweep is part of a fold. Ages are by the store's clock alone, so a process whose
//! own is wrong can neither hasten sweeps nor stop them.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use slatebridge::{KeyRange, Kind, Order};
use slatebridge_log::Log;

use super::fold::FoldWriter;
use crate::catalog::horizon::{Horizon, Unswept};
use crate::catalog::record::{Garbage, Record};
use crate::environment::millis;
use crate::format::v2::{FOLD_KEY, FoldState, Stamp};
use crate::format::{self, BLOBS_FOLDER, BlobId, base_key, record_key};
use crate::history::History;
use crate::segment::{Directory, blobs_of};
use crate::{Error, Result};

/// However old, this many records stay, so that a token can be looked up long after.
const RECORDS_KEPT: u64 = 4096;
/// One sweep handles this many records, and leaves the rest to the next.
const RECORDS_PER_SWEEP: u64 = 1 << 16;
const STAMPS_KEPT: usize = 64;
/// Small garbage gets a fold of its own only after this many retention windows, or every
/// job of an hourly series would pay for one.
const WINDOWS_FOR_SMALL_GARBAGE: u64 = 64;
/// One sweep looks for orphans among this many objects: a page of a listing.
const OBJECTS_SEARCHED: usize = 1000;

/// The age from which a version's garbage goes. Stores give times in whole seconds.
fn window(retention: Duration) -> u64 {
    millis(retention.saturating_add(retention.min(Duration::from_secs(1))))
}

/// Whether garbage has waited long enough for a fold of its own. A date that is as far in
/// the future is wrong, and the fold puts it right.
pub(super) fn is_due(horizon: Horizon, now: u64, retention: Duration) -> bool {
    let waited = |unswept: Option<Unswept>, time| {
        unswept.is_some_and(|unswept| now.abs_diff(unswept.since) >= time)
    };
    let window = window(retention);
    waited(horizon.bulky, window.saturating_add(window / 8))
        || waited(horizon.any, window.saturating_mul(WINDOWS_FOR_SMALL_GARBAGE))
}

/// Whether a fold would find garbage to delete.
pub(crate) fn has_work(horizon: Horizon, now: u64, retention: Duration) -> bool {
    horizon.any.is_some_and(|unswept| now.saturating_sub(unswept.since) >= window(retention))
}

/// Dates `version`, which is being folded, and the last of the `copied` entries that has
/// expired. Returns the time of the log's newest entry, which stands for the present.
pub(super) async fn stamp(
    log: &Log,
    state: &mut FoldState,
    version: u64,
    copied: &[(u64, u64)],
    retention: Duration,
) -> Result<u64> {
    let now = log.written(state.mark.position).await?;
    let stamps = &mut state.stamps;
    // The store's own clock may have been set back.
    stamps.iter_mut().for_each(|stamp| stamp.time = stamp.time.min(now));
    // In a busy store even the first is young, and the search ends there.
    let (mut expired, mut rest, mut middle) = (None, copied, 0);
    while let Some(&(position, version)) = rest.get(middle) {
        let time = log.written(position).await?;
        if time.saturating_add(window(retention)) <= now {
            (expired, rest) = (Some(Stamp { version, position, time }), &rest[middle + 1..]);
        } else {
            rest = &rest[..middle];
        }
        middle = rest.len() / 2;
    }
    stamps.extend(expired);
    stamps.push(Stamp { version, position: state.mark.position, time: now });
    while stamps.len() > STAMPS_KEPT {
        let gap = |at: &usize| stamps[at + 1].time.saturating_sub(stamps[at - 1].time);
        let crowded = (1..stamps.len() - 1).min_by_key(gap);
        stamps.remove(crowded.unwrap_or(0));
    }
    Ok(now)
}

/// Sweeps a store whose fold up to `horizon` is stored. Returns the position up to
/// which entries have newly expired.
pub(super) async fn sweep(
    history: &History,
    writer: &mut FoldWriter,
    state: &mut FoldState,
    horizon: Horizon,
    now: u64,
    retention: Duration,
) -> Result<Option<u64>> {
    let before = state.clone();
    let is_expired = |stamp: &&Stamp| stamp.time.saturating_add(window(retention)) <= now;
    let expired = state.stamps.iter().rfind(is_expired).copied();
    let newest = state.stamps.last().map_or(0, |stamp| stamp.version);
    if let Some(expired) = expired {
        let last = expired.version.min(state.swept + RECORDS_PER_SWEEP);
        for id in garbage(history, writer, state.swept + 1, last).await? {
            writer.delete(id.key());
            state.doomed.extend(id.is_external().then_some(id));
        }
        state.swept = state.swept.max(last);
        state.stamps.retain(|stamp| stamp.version > last);
    }
    // Every unswept version can be rebuilt, from the last base that is no later.
    let swept_bases = state.bases.partition_point(|base| *base <= state.swept);
    let mut bases = state.bases.drain(..swept_bases);
    let base = bases.next_back();
    bases.for_each(|version| writer.delete(base_key(version)));
    state.bases.splice(..0, base);
    let trimmable = base.unwrap_or(0).saturating_sub(1).min(newest.saturating_sub(RECORDS_KEPT));
    state.trimmed = trimmable.clamp(before.trimmed, before.trimmed + 2 * RECORDS_PER_SWEEP);
    (before.trimmed + 1..=state.trimmed).for_each(|version| writer.delete(record_key(version)));
    if horizon.swept > 0 {
        find_orphans(history, writer, state, horizon.swept).await?;
    }
    if *state != before {
        writer.put_value(FOLD_KEY, state)?;
        writer.store().await?;
    }
    // Only now, so that a reader who misses an object learns why.
    if !state.doomed.is_empty() && history.delete(&state.doomed).await {
        state.doomed.clear();
        writer.put_value(FOLD_KEY, state)?;
        writer.store().await?;
    }
    Ok(expired.filter(|expired| expired.version <= state.swept).map(|expired| expired.position))
}

/// The blobs that the versions from `first` to `last` no longer need.
async fn garbage(
    history: &History,
    writer: &FoldWriter,
    first: u64,
    last: u64,
) -> Result<Vec<BlobId>> {
    let mut blobs = Vec::new();
    if first > last {
        return Ok(blobs);
    }
    let keys = KeyRange::new(Some(&record_key(first)), Some(&record_key(last + 1)))?;
    let mut rows = writer.db.scan(keys, Order::Ascending)?;
    for version in first..=last {
        let row = rows.next().await?.filter(|row| row.key == record_key(version));
        let row = row.ok_or_else(|| Error::damaged(format!("SlateDB lacks record {version}")))?;
        for garbage in format::decode::<Record>(&row.key, &row.value)?.garbage {
            if let Garbage::Directory(id) = garbage {
                let directory = match id.is_external() {
                    true => history.directory(id, version - 1).await,
                    false => {
                        let stored = writer.required(&id.key()).await?;
                        Ok(format::decode::<Directory>(&id.key(), &stored)?.into())
                    }
                };
                match directory {
                    Ok(directory) => blobs.extend(blobs_of(&directory.0)),
                    // Nothing needs it, so its loss must not stop every fold.
                    Err(error) if error.kind() == Some(Kind::Corruption) => {
                        log::warn!("the rows of a dropped table cannot be deleted: {error}");
                    }
                    Err(error) => return Err(error),
                }
            }
            blobs.push(garbage.blob());
        }
    }
    Ok(blobs)
}

/// Dooms the external blobs of commits that never landed. Every record that brings in one
/// whose base is below `swept` lies before the record of that sweep, and so is folded.
async fn find_orphans(
    history: &History,
    writer: &FoldWriter,
    state: &mut FoldState,
    swept: u64,
) -> Result<()> {
    let (folder, offset) = (BLOBS_FOLDER.into(), state.searched.unwrap_or_default().path());
    let list = || async {
        let objects = history.store.objects().list_with_offset(Some(&folder), &offset);
        Ok(objects.take(OBJECTS_SEARCHED).map_ok(|object| object.location).try_collect().await?)
    };
    let mut paths: Vec<_> = history.patiently(list).await?;
    paths.sort();
    let old: Vec<_> =
        paths.iter().filter_map(BlobId::from_path).filter(|id| id.base < swept).collect();
    // At the end it starts again, since a stalled upload may arrive at any time.
    state.searched = old.last().copied().filter(|_| paths.len() == OBJECTS_SEARCHED);
    let doomed: std::collections::HashSet<_> = state.doomed.iter().copied().collect();
    for id in old.into_iter().filter(|id| !doomed.contains(id)) {
        state.doomed.extend(writer.db.get(&id.key()).await?.is_none().then_some(id));
    }
    Ok(())
}
