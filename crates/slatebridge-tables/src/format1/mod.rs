//! What remains only for format 1: reading such a store, and leaving it.
//!
//! Format 1 kept its records in SlateDB alone, whose writer the processes took turns at
//! being. Nothing here commits in that format.

mod upgrade;

use std::sync::Arc;

use bytes::Bytes;
use slatebridge::sharing::{News, Shared, Tail, View};

use crate::catalog::Catalog;
use crate::catalog::record::Record;
use crate::format::{self, BlobId, CHECKPOINT_KEY, MARKER_KEY};
use crate::history::{History, PAGE, stored_records};
use crate::{Error, Result};
pub(crate) use upgrade::{Purpose, take_over};

/// Follows the commits of format 1 through SlateDB's WAL.
pub(crate) struct Follower {
    /// Absent until a view has been read, and from a failure until the next.
    tail: Option<Tail>,
    shared: Arc<Shared>,
}

impl Follower {
    pub(crate) fn new(shared: &Arc<Shared>) -> Self {
        Self { tail: None, shared: shared.clone() }
    }

    pub(crate) fn skip_to(&mut self, view: &View) {
        self.tail.insert(Tail::new(self.shared.clone())).skip_to(view);
    }

    /// Applies the commits since the last look. False if a view must be read instead,
    /// which either mends or reports whatever is wrong.
    pub(crate) async fn poll(&mut self, history: &History) -> Result<bool> {
        let Some(tail) = &mut self.tail else { return Ok(false) };
        let followed = match tail.poll().await? {
            News::Writes(writes) => follow(history, writes).is_some(),
            News::Lost => false,
        };
        self.tail.take_if(|_| !followed);
        Ok(followed)
    }
}

fn follow(history: &History, writes: Vec<(Bytes, Bytes)>) -> Option<()> {
    // An upgrade rewrites the marker.
    if writes.iter().any(|(key, _)| key == MARKER_KEY) {
        return None;
    }
    let mut catalog = history.latest();
    for (key, value) in writes {
        if let Some(id) = BlobId::from_key(&key) {
            // A copy, or a small blob would keep its whole WAL object in memory.
            history.cache.offer(id, Bytes::copy_from_slice(&value));
        } else if format::record_version(&key).is_some_and(|version| version > catalog.version) {
            let record: Record = format::decode(&key, &value).ok()?;
            Arc::make_mut(&mut catalog).replay(&record).ok()?;
            history.cache.note_garbage(&record.garbage);
        }
    }
    publish(history, catalog);
    Some(())
}

/// Makes a stored version the latest, unless a later one is known.
pub(crate) fn publish(history: &History, catalog: Arc<Catalog>) {
    let mut head = history.head.lock();
    if head.mark.is_none() && catalog.version > head.catalog.version {
        head.catalog = catalog;
    }
}

/// The last version in `view`, which is no older than `base`.
pub(crate) async fn read(view: &View, base: &Catalog) -> Result<Arc<Catalog>> {
    let mut catalog = base.clone();
    let mut checkpoint_read = base.version == 0;
    if checkpoint_read {
        skip_to_checkpoint(view, &mut catalog).await?;
    }
    loop {
        // The known version is read again, to show that these records continue it.
        let first = catalog.version.max(1);
        let page = stored_records(view, first..u64::MAX).await?;
        let continues = page.first().map_or(catalog.version == 0, |record| {
            record.version == first && (catalog.version == 0 || record.token == catalog.token)
        });
        if (!continues || page.len() == PAGE) && !checkpoint_read {
            checkpoint_read = true;
            if skip_to_checkpoint(view, &mut catalog).await? {
                continue;
            }
        }
        if !continues {
            return Err(Error::damaged(format!(
                "its log lacks version {first}; if it was deleted or replaced, open it again"
            )));
        }
        for record in &page[usize::from(catalog.version > 0)..] {
            catalog.replay(record)?;
        }
        if page.len() < PAGE {
            return Ok(Arc::new(catalog));
        }
    }
}

/// Replaces `catalog` by the stored checkpoint, if that is newer.
async fn skip_to_checkpoint(view: &View, catalog: &mut Catalog) -> Result<bool> {
    let Some(bytes) = view.get(CHECKPOINT_KEY).await? else { return Ok(false) };
    let checkpoint: Catalog = format::decode(CHECKPOINT_KEY, &bytes)?;
    let newer = checkpoint.version > catalog.version;
    if newer {
        *catalog = checkpoint;
    }
    Ok(newer)
}
