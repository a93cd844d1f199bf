//! Deleting what has outlived the retention window: replaced blobs, then the log.

use std::time::Duration;

use futures::TryStreamExt;
use slatebridge::object_store::ObjectMeta;

use super::Chore;
use crate::blobs::Staged;
use crate::catalog::Catalog;
use crate::format::log_key;
use crate::history::History;
use crate::record::{Change, Garbage, Horizon, time_before};
use crate::{Error, Result};

/// However old, this many records stay, so that a token can be looked up long after.
const RECORDS_KEPT: u64 = 4096;
/// One sweep handles about this many records, and leaves the rest to the next.
const RECORDS_PER_SWEEP: u64 = 4096;

/// A record that is dated further ahead than this says nothing of its age.
const CLOCK_SLACK: u64 = 60_000;

/// Waits a little longer than it must, so that one sweep serves many commits.
pub(super) fn is_due(catalog: &Catalog, retention: Duration) -> bool {
    let overdue = time_before(retention.saturating_add(retention / 8));
    let ahead = time_before(Duration::ZERO) + CLOCK_SLACK;
    catalog.horizon.unswept_since.is_some_and(|since| since <= overdue || since > ahead)
}

/// The time of the last commit by the store's clock, which all writers share.
async fn store_time(history: &History) -> Result<u64> {
    let newest = |newest: i64, object: ObjectMeta| async move {
        Ok(newest.max(object.last_modified.timestamp_millis()))
    };
    let objects = history.shared.store().objects().list(Some(&"wal".into()));
    Ok(objects.try_fold(0, newest).await.map_err(slatebridge::Error::from)? as u64)
}

/// `None` if nothing is old enough after all. A record from a clock that ran ahead
/// goes with the first expired one after it.
pub(super) async fn plan(
    history: &History,
    catalog: &Catalog,
    retention: Duration,
) -> Result<Option<Chore>> {
    let (own, stored) = (time_before(Duration::ZERO), store_time(history).await?);
    let now = if own.abs_diff(stored) > CLOCK_SLACK { stored } else { own };
    let expired = now.saturating_sub(retention.as_millis().try_into().unwrap_or(u64::MAX));
    let old = catalog.horizon;
    let mut new = Horizon { unswept_since: None, ..old };
    let (mut next, mut garbage, mut deletes) = (old.swept + 1, Vec::new(), Vec::new());
    while new.unswept_since.is_none() && next <= catalog.version {
        let page = history.log(next..catalog.version + 1).await?;
        for record in page.ok_or(Error::SnapshotTooOld)? {
            let dated = record.time <= now + CLOCK_SLACK;
            if dated && record.time > expired || new.swept > old.swept + RECORDS_PER_SWEEP {
                new.unswept_since = Some(record.time);
                break;
            }
            next = record.version + 1;
            garbage.extend(record.garbage);
            if dated {
                for garbage in garbage.drain(..) {
                    let (Garbage::Blob(id) | Garbage::Directory(id)) = garbage;
                    if matches!(garbage, Garbage::Directory(_)) {
                        let directory = history.directory(id, new.swept).await?;
                        deletes.extend(directory.0.iter().map(|segment| segment.blob.key()));
                    }
                    deletes.push(id.key());
                }
                new.swept = record.version;
            }
        }
    }
    if new.swept == old.swept && new.unswept_since.is_none_or(|t| Some(t) == old.unswept_since) {
        return Ok(None);
    }
    // Opening starts from the checkpoint's own record.
    let needed = catalog.checkpointed.min(catalog.version.saturating_sub(RECORDS_KEPT));
    let trimmable = new.swept.min(needed.saturating_sub(1));
    new.trimmed = trimmable.clamp(old.trimmed, old.trimmed + 2 * RECORDS_PER_SWEEP);
    deletes.extend((old.trimmed + 1..=new.trimmed).map(log_key));
    Ok(Some(Chore {
        change: Change::Sweep(new),
        staged: Staged::new(catalog.version),
        garbage: Vec::new(),
        deletes,
        horizon: Some(old),
    }))
}
