//! What this process knows of the store: its newest version, its log and its blobs.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use slatebridge::sharing::{Backoff, News, Shared, Tail, View};
use slatebridge::{Code, Kind};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::blobs::{Blob, Cache};
use crate::catalog::Catalog;
use crate::format::{self, BlobId, CHECKPOINT_KEY, MARKER_KEY, Stored};
use crate::record::{Garbage, Record};
use crate::segment::{Directory, Segment, SegmentData};
use crate::token::{Outcome, Token};
use crate::{Error, Result};

/// The log is read this many records at a time.
pub(crate) const PAGE: usize = 512;
/// Replaced blobs stay cached, for running transactions, until this many more follow.
const REPLACED_BLOBS_CACHED: usize = 4096;
/// A reader can lose a race with garbage collection, but hardly this often in a row.
const READ_ATTEMPTS: usize = 3;

pub(crate) struct History {
    pub(crate) shared: Arc<Shared>,
    pub(crate) cache: Cache,
    pub(crate) closed: CancellationToken,
    /// Always a durable version, and never goes back.
    latest: Mutex<Arc<Catalog>>,
    replaced: Mutex<VecDeque<BlobId>>,
    tail: tokio::sync::Mutex<Tail>,
    /// `latest` includes every commit acknowledged before this.
    checked: Mutex<Option<Instant>>,
}

impl History {
    pub(crate) fn new(shared: Arc<Shared>, cache: Cache) -> Self {
        Self {
            tail: Tail::new(shared.clone()).into(),
            shared,
            cache,
            closed: CancellationToken::new(),
            latest: Mutex::default(),
            replaced: Mutex::default(),
            checked: Mutex::default(),
        }
    }

    pub(crate) fn latest(&self) -> Arc<Catalog> {
        self.latest.lock().clone()
    }

    /// Makes a durable version the latest, unless a later one is known.
    pub(crate) fn publish(&self, catalog: Catalog) {
        let mut latest = self.latest.lock();
        if catalog.version > latest.version {
            *latest = Arc::new(catalog);
        }
    }

    pub(crate) fn note_garbage(&self, garbage: &[Garbage]) {
        let mut replaced = self.replaced.lock();
        replaced.extend(garbage.iter().map(|(Garbage::Blob(id) | Garbage::Directory(id))| id));
        let excess = replaced.len().saturating_sub(REPLACED_BLOBS_CACHED);
        replaced.drain(..excess).for_each(|id| self.cache.remove(id));
    }

    /// Reads the store afresh. False if there is none, or it holds nothing at all.
    pub(crate) fn load(&self) -> BoxFuture<'_, Result<bool>> {
        Box::pin(async move {
            let mut tail = self.tail.lock().await;
            let asked = Instant::now();
            let base = self.latest();
            let load = |view: View| async {
                let found = self.identify(&view).await?;
                if found {
                    self.catch_up(&view, &base).await?;
                }
                Ok(found.then_some(view))
            };
            match self.read_since(asked, load).await {
                Ok(Some(view)) => tail.skip_to(&view),
                Err(Error::Store(error)) if error.code() == Code::NotFound => return Ok(false),
                other => return other.map(|_| false),
            }
            *self.checked.lock() = Some(asked);
            Ok(true)
        })
    }

    /// Whether `view` is of a table store that this release can read, or is empty.
    pub(crate) async fn identify(&self, view: &View) -> Result<bool> {
        let marker = match view.get(MARKER_KEY).await? {
            None if view.rows(None, 1).await?.is_empty() => return Ok(false),
            // The store may have been created between the two reads.
            None => view.get(MARKER_KEY).await?.ok_or_else(format::foreign)?,
            Some(marker) => marker,
        };
        format::check_marker(&marker).map(|()| true)
    }

    /// Learns of every commit acknowledged more than `staleness` ago.
    pub(crate) fn refresh(&self, staleness: Duration) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let asked = Instant::now();
            let is_fresh = || {
                self.checked.lock().is_some_and(|checked| {
                    checked.checked_add(staleness).is_none_or(|until| until > asked)
                })
            };
            if is_fresh() {
                return Ok(());
            }
            let mut tail = self.tail.lock().await;
            if is_fresh() {
                return Ok(());
            }
            let began = Instant::now();
            let followed = match tail.poll().await? {
                News::Writes(writes) => self.follow(writes).is_ok(),
                News::Lost => false,
            };
            if !followed {
                // Until a view has been read, the tail must not pass for up to date.
                *tail = Tail::new(self.shared.clone());
                let base = self.latest();
                let catch_up =
                    |view: View| async { self.catch_up(&view, &base).await.map(|()| view) };
                tail.skip_to(&self.read_since(Instant::now(), catch_up).await?);
            }
            *self.checked.lock() = Some(began);
            Ok(())
        })
    }

    /// Applies what the tail saw. Whatever is wrong with it, reading a view either
    /// mends or reports.
    fn follow(&self, writes: Vec<(Bytes, Bytes)>) -> Result<()> {
        let mut records = Vec::new();
        for (key, value) in writes {
            if let Some(id) = BlobId::from_key(&key) {
                // A copy, or a small blob would keep its whole WAL object in memory.
                self.cache.insert(id, Blob::Encoded(Bytes::copy_from_slice(&value)));
            } else if format::log_version(&key).is_some() {
                records.push(format::decode::<Record>(&key, &value)?);
            }
        }
        let latest = self.latest();
        records.retain(|record| record.version > latest.version);
        if !records.is_empty() {
            let mut catalog = Catalog::clone(&latest);
            for record in &records {
                catalog.replay(record)?;
                self.note_garbage(&record.garbage);
            }
            self.publish(catalog);
        }
        Ok(())
    }

    /// Publishes the last version in `view`, which is no older than `base`.
    pub(crate) async fn catch_up(&self, view: &View, base: &Catalog) -> Result<()> {
        let mut catalog = base.clone();
        let mut checkpoint_read = base.version == 0;
        if checkpoint_read {
            skip_to_checkpoint(view, &mut catalog).await?;
        }
        loop {
            // The known version is read again, to show that this log continues it.
            let first = catalog.version.max(1);
            let page = records(view, first..u64::MAX).await?;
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
                self.publish(catalog);
                return Ok(());
            }
        }
    }

    /// Reads from a view opened after `since`, and from newer ones if that fails.
    async fn read_since<T, F>(&self, mut since: Instant, read: impl Fn(View) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let (mut backoff, mut failures) = (Backoff::default(), 0);
        loop {
            if self.closed.is_cancelled() {
                return Err(Error::closed());
            }
            let result = async { read(self.shared.view_since(since).await?).await }.await;
            match &result {
                Err(Error::Store(error)) if error.kind() == Kind::Unavailable => {}
                Err(Error::Store(error)) if error.kind() == Kind::Corruption => failures += 1,
                _ => return result,
            }
            if failures == READ_ATTEMPTS {
                return result;
            }
            since = Instant::now();
            backoff.wait().await;
        }
    }

    /// Looks for something immutable that was stored before this call. Any view
    /// that has it is right, but only a new one can say that it is gone.
    async fn find<T, F>(&self, read: impl Fn(View) -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let asked = Instant::now();
        if let Some(view) = self.shared.view()
            && let Ok(Some(found)) = read(view).await
        {
            return Ok(Some(found));
        }
        self.read_since(asked, read).await
    }

    /// The first page of `versions`, which are published. `None` if it has been trimmed.
    pub(crate) fn log(&self, versions: Range<u64>) -> BoxFuture<'_, Result<Option<Vec<Record>>>> {
        Box::pin(async move {
            let versions = versions.start..versions.end.min(versions.start + PAGE as u64);
            let read = |view: View| {
                let versions = versions.clone();
                async move {
                    let page = records(&view, versions.clone()).await?;
                    Ok(page.iter().map(|record| record.version).eq(versions).then_some(page))
                }
            };
            self.find(read).await
        })
    }

    /// What the log says of `token`, or `None` while its version is still free.
    pub(crate) async fn outcome(&self, token: Token) -> Result<Option<Outcome>> {
        if token.version > self.latest().version {
            return Ok(None);
        }
        Ok(Some(match self.log(token.version..token.version + 1).await? {
            Some(page) if page.iter().any(|record| record.token == token.id) => Outcome::Landed,
            Some(_) => Outcome::NotLanded,
            None => Outcome::Unknown,
        }))
    }

    /// The rows of a segment that `version` refers to.
    pub(crate) async fn segment(
        &self,
        segment: &Segment,
        version: u64,
    ) -> Result<Arc<SegmentData>> {
        if let Some(data) = &segment.local {
            return Ok(data.clone());
        }
        match self.cache.get(segment.blob) {
            Some(Blob::Segment(data)) => Ok(data),
            cached => self.fetch(segment.blob, cached, version, Blob::Segment).await,
        }
    }

    pub(crate) async fn directory(&self, id: BlobId, version: u64) -> Result<Arc<Directory>> {
        match self.cache.get(id) {
            Some(Blob::Directory(directory)) => Ok(directory),
            cached => self.fetch(id, cached, version, Blob::Directory).await,
        }
    }

    fn stored<'a>(&'a self, key: &'a [u8]) -> BoxFuture<'a, Result<Option<Bytes>>> {
        Box::pin(self.find(move |view| async move { Ok(view.get(key).await?) }))
    }

    async fn fetch<T: Stored>(
        &self,
        id: BlobId,
        cached: Option<Blob>,
        version: u64,
        wrap: fn(Arc<T>) -> Blob,
    ) -> Result<Arc<T>> {
        let key = &id.key();
        let bytes = match cached {
            Some(Blob::Encoded(bytes)) => Some(bytes),
            _ => self.stored(key).await?,
        };
        let Some(bytes) = bytes else {
            self.refresh(Duration::ZERO).await?;
            return Err(match version < self.latest().horizon.swept {
                true => Error::SnapshotTooOld,
                false => Error::damaged(format!("{} {} is missing", T::NAME, key.escape_ascii())),
            });
        };
        let value = Arc::new(format::decode::<T>(key, &bytes)?);
        self.cache.insert(id, wrap(value.clone()));
        Ok(value)
    }
}

/// Up to a page of the records in `versions`.
async fn records(view: &View, versions: Range<u64>) -> Result<Vec<Record>> {
    let keys = format::log_key(versions.start)..format::log_key(versions.end);
    let rows = view.rows(Some(keys), PAGE).await?;
    rows.iter().map(|(key, value)| format::decode(key, value)).collect()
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
