//! The newest objects that an open database has seen, and whether its store still has them.
//!
//! Every request adds to this record for free, and `integrity::monitor` compares it
//! with the store. Writes wait while the last comparison is too old to trust.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use slatedb::object_store::path::Path;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use super::names::Series;
use crate::clock::Moment;
use crate::{Error, Result};

/// No write is sent later than this after the store was last found to be the same.
const TRUSTED_FOR: Duration = Duration::from_secs(2);

/// What tells an object from another of the same name.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fingerprint {
    pub(crate) size: u64,
    pub(crate) e_tag: Option<String>,
    /// Known if the object was seen whole. A copy keeps this, and may not keep the ETag.
    pub(crate) checksum: Option<u32>,
}

/// A place in a series, with the object that was seen there, if one was.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Landmark {
    pub(crate) id: u64,
    pub(crate) object: Option<Fingerprint>,
}

#[derive(Clone, Debug)]
pub(crate) struct Track {
    /// The series was whole up to here at the last comparison.
    pub(crate) compared: Landmark,
    pub(crate) newest: Landmark,
}

#[derive(Default)]
struct State {
    wal: Option<Track>,
    manifest: Option<Track>,
    /// WAL objects before this one may have been collected, so their names prove nothing.
    wal_floor: u64,
    /// The last manifest that this process wrote, and its own time just before.
    written: Option<(u64, SystemTime)>,
}

impl State {
    fn track(&mut self, series: Series) -> Option<&mut Option<Track>> {
        match series {
            Series::Wal => Some(&mut self.wal),
            Series::Manifest => Some(&mut self.manifest),
            Series::Compactions => None,
        }
    }
}

#[derive(Default)]
pub(crate) struct Seen {
    state: Mutex<State>,
    verdict: OnceLock<Error>,
    /// When the last good comparison began. `None` while nothing is monitored.
    compared: watch::Sender<Option<Moment>>,
    /// Asks for a comparison now.
    pub(crate) wanted: Notify,
}

impl Seen {
    /// Starts to follow `series` from `mark`, as read at `when`, unless it is followed already.
    pub(crate) fn start(&self, series: Series, mark: Landmark, when: Moment) {
        if let Some(track @ None) = self.state.lock().track(series) {
            *track = Some(Track { compared: mark.clone(), newest: mark });
            self.compared.send_replace(Some(when));
        }
    }

    pub(crate) fn track(&self, series: Series) -> Option<Track> {
        self.state.lock().track(series)?.clone()
    }

    /// `object` is asked for only if `path` is news.
    pub(super) fn note(&self, path: &Path, object: impl FnOnce() -> Fingerprint) {
        let Some((series, id)) = Series::of(path) else { return };
        let is_news = |track: &Track| {
            let unsure = track.newest.object.as_ref().is_none_or(|seen| seen.checksum.is_none());
            id > track.newest.id || id == track.newest.id && unsure
        };
        if self.track(series).as_ref().is_some_and(is_news) {
            let mark = Landmark { id, object: Some(object()) };
            if let Some(Some(track)) = self.state.lock().track(series)
                && is_news(track)
            {
                track.newest = mark;
            }
        }
    }

    pub(super) fn note_own_manifest(&self, id: u64, sent: SystemTime) {
        self.state.lock().written = Some((id, sent));
    }

    pub(crate) fn own_manifest(&self) -> Option<(u64, SystemTime)> {
        self.state.lock().written
    }

    /// The next comparison starts from `mark`.
    pub(crate) fn advance(&self, series: Series, mark: Landmark) {
        if let Some(Some(track)) = self.state.lock().track(series)
            && mark.id >= track.compared.id
        {
            if mark.id > track.newest.id || track.newest == track.compared {
                track.newest = mark.clone();
            }
            track.compared = mark;
        }
    }

    pub(crate) fn raise_wal_floor(&self, id: u64) {
        let floor = &mut self.state.lock().wal_floor;
        *floor = id.max(*floor);
    }

    /// Whether another writer has long since logged and flushed past `id`.
    pub(super) fn is_overtaken(&self, id: u64) -> bool {
        id <= self.state.lock().wal_floor
    }

    pub(crate) fn found_the_same(&self, since: Moment) {
        self.compared.send_modify(|compared| *compared = compared.map(|_| since));
    }

    /// No comparison will follow, so no write must wait for one.
    pub(crate) fn end(&self) {
        self.compared.send_replace(None);
    }

    /// Refuses every request from now on.
    pub(crate) fn condemn(&self, why: Error) {
        let verdict = self.verdict.get_or_init(|| why);
        log::error!("{verdict}");
        self.end();
    }

    pub(crate) fn check(&self) -> Result<()> {
        self.verdict.get().map_or(Ok(()), |verdict| Err(verdict.clone()))
    }

    /// Resolves with what [`Seen::condemn`] was given.
    pub(crate) async fn condemned(&self) -> Error {
        // Cannot fail: `self` holds the sender.
        let _ = self.compared.subscribe().wait_for(|_| self.verdict.get().is_some()).await;
        self.check().err().unwrap_or_else(Error::closed)
    }

    /// Waits until a write may be sent, which takes time only after an outage or a stop.
    pub(super) async fn admit_write(&self) -> Result<()> {
        if self.compared.borrow().is_some_and(|at| !at.is_within(TRUSTED_FOR)) {
            self.compare().await?;
        }
        self.check()
    }

    /// Waits for a comparison that begins after this call.
    pub(crate) async fn compare(&self) -> Result<()> {
        let (asked, mut compared) = (Instant::now(), self.compared.subscribe());
        if compared.borrow().is_some() {
            self.wanted.notify_one();
            // Cannot fail: `self` holds the sender.
            let _ = compared.wait_for(|at| at.is_none_or(|at| at.is_no_earlier_than(asked))).await;
        }
        self.check()
    }
}
