//! Noticing that a store was deleted or restored under an open database.
//!
//! A writer only ever creates the next object, which succeeds all the better when
//! the earlier ones are gone. So a task keeps asking for the newest manifest and WAL
//! object that the process has seen. They may be gone only if they were collected.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::manifests::{boundary, newest_manifest};
use crate::store::names::Series;
use crate::store::{Fingerprint, Landmark, Requests, Seen, Store, Track};
use crate::{Error, Kind, Result};

/// Leaves time for the few requests that confirm a loss, within the 2 s that are promised.
const PERIOD: Duration = Duration::from_millis(900);
/// The least wait between two comparisons, however many writes ask for one.
const REST: Duration = Duration::from_millis(50);
/// An idle process looks for a hole ahead of it in one comparison of so many.
const LOOK_AHEAD_EVERY: u32 = 10;
/// A comparison that hangs holds up writes, so it is given up, later each time in a row.
const PATIENCE: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(64);

/// Monitors a store until it is stopped or dropped.
pub(crate) struct Monitor(Option<(Arc<Seen>, AbortOnDropHandle<()>)>);

impl Monitor {
    /// Returns the store through which all requests of the database must go. A
    /// store that is monitored already stays its first monitor's.
    pub(crate) fn start(store: &Store) -> (Store, Self) {
        if store.seen().is_some() {
            return (store.clone(), Self(None));
        }
        let seen = Arc::<Seen>::default();
        let store = store.recording_in(seen.clone());
        let task = tokio::spawn(run(store.clone(), seen.clone()));
        (store, Self(Some((seen, AbortOnDropHandle::new(task)))))
    }

    pub(crate) fn stop(&self) {
        if let Some((seen, task)) = &self.0 {
            task.abort();
            seen.end();
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.stop();
    }
}

async fn run(store: Store, seen: Arc<Seen>) {
    let comparison = Comparison { requests: store.requests(), store, seen: &seen };
    let (mut last, mut patience) = (Instant::now(), *PATIENCE.start());
    for round in (1..=LOOK_AHEAD_EVERY).cycle() {
        tokio::select! {
            biased;
            () = sleep_until(last + PERIOD) => {}
            () = seen.wanted.notified() => sleep_until(last + REST).await,
        }
        let began = comparison.store.moment();
        last = Instant::now();
        let both = futures::future::try_join(
            comparison.compare(Series::Manifest, false),
            comparison.compare(Series::Wal, round == LOOK_AHEAD_EVERY),
        );
        match timeout(patience, Box::pin(both)).await {
            Ok(Ok(_)) => seen.found_the_same(began),
            Ok(Err(error)) if error.kind() == Kind::Corruption => return seen.condemn(error),
            Ok(Err(_)) | Err(_) => {}
        }
        patience = (last.elapsed() * 2).clamp(*PATIENCE.start(), *PATIENCE.end());
    }
}

struct Comparison<'a> {
    store: Store,
    requests: Requests,
    seen: &'a Seen,
}

impl Comparison<'_> {
    /// Fails with corruption if the series lacks something that it had.
    async fn compare(&self, series: Series, look_ahead: bool) -> Result<()> {
        while let Some(Track { compared, newest }) = self.seen.track(series) {
            let (same, hole) = futures::try_join!(
                self.find_again(series, &compared),
                self.first_hole(series, compared.id, newest.id, look_ahead),
            )?;
            let Some(lost) = same.as_ref().map_or(Some(compared.id), |_| hole) else {
                // The ETag may be a new one, of the same bytes.
                let mark = same.filter(|_| newest == compared).unwrap_or(newest);
                self.seen.advance(series, mark);
                break;
            };
            self.account_for(series, lost).await?;
        }
        Ok(())
    }

    /// `mark` as the store has it now, or `None` if its object seems to be gone.
    async fn find_again(&self, series: Series, mark: &Landmark) -> Result<Option<Landmark>> {
        let (Some(known), path) = (&mark.object, series.path(mark.id)) else {
            return Ok(Some(mark.clone()));
        };
        let Some(meta) = self.requests.head(&path).await? else { return Ok(None) };
        let found = Fingerprint { size: meta.size, e_tag: meta.e_tag, checksum: known.checksum };
        if found != *known {
            let Some(object) = self.requests.get(&path).await? else { return Ok(None) };
            let now = object.fingerprint();
            if now.size != known.size || known.checksum.is_some() && now.checksum != known.checksum
            {
                return Err(Error::replaced(path, "has changed"));
            }
        }
        Ok(Some(Landmark { id: mark.id, object: Some(found) }))
    }

    /// The first object after `compared` that is absent, though a later one was seen.
    /// Asking for the newest alone would not do: it may have been written after the restore.
    async fn first_hole(
        &self,
        series: Series,
        compared: u64,
        newest: u64,
        look_ahead: bool,
    ) -> Result<Option<u64>> {
        let idle = newest == compared;
        if idle && !look_ahead {
            return Ok(None);
        }
        // A busy writer's folder can be too large to list every second.
        if let Some(folder) = self.store.folder().filter(|_| !idle) {
            let folder = folder.to_owned();
            let is_absent = move |id: &u64| !folder.join(series.path(*id).as_ref()).exists();
            let search = move || (compared + 1..=newest).find(is_absent);
            return Ok(tokio::task::spawn_blocking(search).await?);
        }
        let listed = self.requests.series(series, compared).await?;
        let last = listed.last_key_value().map_or(newest, |(last, _)| newest.max(*last));
        Ok((compared + 1..=last).find(|id| !listed.contains_key(id)))
    }

    /// Succeeds if the object is there after all, or was collected.
    async fn account_for(&self, series: Series, id: u64) -> Result<()> {
        let path = series.path(id);
        // Unlike a HEAD, these cannot mistake a missing bucket for a missing object.
        if self.requests.get(&path).await?.is_some() {
            return Ok(());
        }
        let manifest = newest_manifest(&self.requests).await?;
        let manifest = manifest.ok_or_else(|| Error::replaced(&path, "is gone"))?;
        let kept_from = match series {
            Series::Wal => manifest.replay_after_wal_id(),
            _ => manifest.id().min(boundary(&self.requests, series).await?.0.saturating_add(1)),
        };
        if id >= kept_from {
            return Err(Error::replaced(path, "is gone"));
        }
        if series == Series::Wal {
            self.seen.raise_wal_floor(kept_from);
        }
        self.seen.advance(series, Landmark { id: kept_from - 1, object: None });
        Ok(())
    }
}
