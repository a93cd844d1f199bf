//! Starting from the snapshot, or else from SlateDB.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use futures::future::BoxFuture;
use slatebridge::Code;
use slatebridge::sharing::View;
use slatebridge_log::Mark;
use tokio::time::Instant;

use super::{History, SnapshotAge};
use crate::catalog::Catalog;
use crate::format::v2::{SNAPSHOT, Snapshot};
use crate::format::{self, CHECKPOINT_KEY, Format, MARKER_KEY};
use crate::format1::{self, Follower};
use crate::{Error, Result};

impl History {
    /// Reads the store afresh. False if there is none, or it holds nothing at all.
    pub(crate) fn load(&self) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            let age = self.load_snapshot().await?;
            if age.is_some() {
                self.skipped_database.store(true, SeqCst);
                self.read_log(None).await?;
            } else if !self.load_without_snapshot().await? {
                return Ok(false);
            }
            // Claims in the entries since then may be of processes that died.
            self.head.lock().snapshot = age;
            Ok(true)
        })
    }

    /// Runs beside [`History::load`], so that [`History::check_database`] has less to wait for.
    pub(crate) async fn inspect_early(self: Arc<Self>) {
        let inspection = self.opens_database.run_until_cancelled(self.inspect());
        self.closed.run_until_cancelled(inspection).await;
    }

    /// Checks SlateDB's objects for damage, until that has once succeeded.
    fn inspect(&self) -> BoxFuture<'_, Result<()>> {
        let inspect = || async {
            if self.store.inspect().await? { Ok(()) } else { Err(Error::no_manifest()) }
        };
        Box::pin(async move { self.inspected.get_or_try_init(inspect).await.copied() })
    }

    /// Fails unless SlateDB was whole, even if the store was loaded without opening it.
    pub(crate) async fn check_database(&self) -> Result<()> {
        if self.skipped_database.load(SeqCst) { self.inspect().await } else { Ok(()) }
    }

    async fn load_without_snapshot(&self) -> Result<bool> {
        self.opens_database.cancel();
        let (mut follower, asked) = (self.follower.lock().await, Instant::now());
        let (mut found, has_entries) =
            futures::try_join!(self.load_database(&mut follower), self.has_numbered("log"))?;
        if has_entries && !self.has_log() {
            // The store may have been created or upgraded meanwhile.
            found = self.load_database(&mut follower).await?;
            if !self.has_log() {
                return Err(Error::damaged(
                    "it has entries in log/, but manifest/ or wal/ is missing or older than they are",
                ));
            }
        }
        // If the log has moved on, reading it needs the follower again.
        drop(follower);
        match self.has_log() {
            true => self.read_log(None).await?,
            false => self.note_checked(asked),
        }
        Ok(found)
    }

    /// Skips to the snapshot, if it is ahead. `None` if there is none that can be used.
    pub(crate) async fn load_snapshot(&self) -> Result<Option<SnapshotAge>> {
        let Some(bytes) = self.get(&SNAPSHOT.into()).await? else { return Ok(None) };
        let Snapshot { checkpoint, time, placements, blobs } =
            match format::decode(SNAPSHOT.as_bytes(), &bytes) {
                Ok(snapshot) => snapshot,
                Err(error @ Error::Format(_)) => return Err(error),
                Err(error) => {
                    log::warn!("passing over the snapshot, which is only a cache: {error}");
                    return Ok(None);
                }
            };
        let age = SnapshotAge { position: checkpoint.mark.position, time };
        blobs.into_iter().for_each(|(id, bytes)| self.cache.offer(id, bytes));
        let mut head = self.head.lock();
        head.skip_to(checkpoint, placements)?;
        head.snapshot = head.snapshot.filter(|known| known.position > age.position).or(Some(age));
        Ok(Some(age))
    }

    /// Skips to what SlateDB holds now. False if there is no table store.
    pub(super) async fn load_database(&self, follower: &mut Follower) -> Result<bool> {
        let base = self.latest();
        let load = |view: View| async {
            Ok(self.load_view(&view, &base).await?.map(|format| (format, view)))
        };
        match self.read_since(Instant::now(), load).await {
            Ok(Some((Format::One, view))) => follower.skip_to(&view),
            Ok(Some((Format::Two, _))) => {}
            Err(Error::Store(error)) if error.code() == Code::NotFound => return Ok(false),
            other => return other.map(|_| false),
        }
        Ok(true)
    }

    /// Skips to what `view` holds, which is no older than `base`.
    pub(crate) async fn load_view(&self, view: &View, base: &Catalog) -> Result<Option<Format>> {
        let mut format = identify(view).await?;
        if format == Some(Format::One) {
            let read = format1::read(view, base).await;
            // The store may have been upgraded between two reads.
            format = identify(view).await?;
            if format == Some(Format::One) {
                format1::publish(self, read?);
            }
        }
        if format == Some(Format::Two) {
            let bytes = view.get(CHECKPOINT_KEY).await?;
            let bytes = bytes.ok_or_else(|| Error::damaged("the key checkpoint is missing"))?;
            self.head.lock().skip_to(format::decode(CHECKPOINT_KEY, &bytes)?, VecDeque::new())?;
        }
        Ok(format)
    }

    /// Gets past `mark`, whose next entry has left the ring.
    pub(super) async fn skip_past(&self, mark: Mark) -> Result<()> {
        let is_past = || self.head.lock().mark.is_some_and(|now| now.position > mark.position);
        self.load_snapshot().await?;
        if !is_past() {
            self.load_database(&mut *self.follower.lock().await).await?;
        }
        if is_past() { Ok(()) } else { Err(Error::not_folded(mark.position + 1)) }
    }
}

/// The format of the table store in `view`, or `None` if that is empty.
async fn identify(view: &View) -> Result<Option<Format>> {
    let marker = match view.get(MARKER_KEY).await? {
        None if view.rows(None, 1).await?.is_empty() => return Ok(None),
        // The store may have been created between the two reads.
        None => view.get(MARKER_KEY).await?.ok_or_else(format::foreign)?,
        Some(marker) => marker,
    };
    format::read_marker(&marker).map(Some)
}
