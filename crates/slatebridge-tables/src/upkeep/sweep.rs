//! Deleting what has outlived the retention window: replaced blobs, then the log.

use std::time::Duration;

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

/// Waits a little longer than it must, so that one sweep serves many commits.
pub(super) fn is_due(catalog: &Catalog, retention: Duration) -> bool {
    let overdue = time_before(retention.saturating_add(retention / 8));
    catalog.horizon.unswept_since.is_some_and(|since| since <= overdue)
}

pub(super) async fn plan(
    history: &History,
    catalog: &Catalog,
    retention: Duration,
) -> Result<Chore> {
    let (old, expired) = (catalog.horizon, time_before(retention));
    let mut new = Horizon { unswept_since: None, ..old };
    let mut deletes = Vec::new();
    while new.unswept_since.is_none() && new.swept < catalog.version {
        let page = history.log(new.swept + 1..catalog.version + 1).await?;
        for record in page.ok_or(Error::SnapshotTooOld)? {
            if record.time > expired || record.version > old.swept + RECORDS_PER_SWEEP {
                new.unswept_since = Some(record.time);
                break;
            }
            for garbage in record.garbage {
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
    // Opening starts from the checkpoint's own record.
    let needed = catalog.checkpointed.min(catalog.version.saturating_sub(RECORDS_KEPT));
    let trimmable = new.swept.min(needed.saturating_sub(1));
    new.trimmed = trimmable.clamp(old.trimmed, old.trimmed + 2 * RECORDS_PER_SWEEP);
    deletes.extend((old.trimmed + 1..=new.trimmed).map(log_key));
    Ok(Chore {
        change: Change::Sweep(new),
        staged: Staged::new(catalog.version),
        garbage: Vec::new(),
        deletes,
        horizon: Some(old),
    })
}
