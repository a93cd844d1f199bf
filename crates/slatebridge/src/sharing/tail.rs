//! Following other processes' writes through the WAL.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{BoxFuture, try_join_all};
use slatedb::{RowEntry, ValueDeletable};

use super::{Shared, View, WAL_MIN_AGE};
use crate::Result;
use crate::clock::Moment;
use crate::store::names::Series;
use crate::store::{Requests, wal};

/// Past this much news, a new view is cheaper than reading on.
const MAX_OBJECTS: u64 = 256;
const MAX_BYTES: usize = 64 << 20;
const MAX_CONCURRENT_READS: u64 = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    /// The last WAL object whose writes are known.
    pub(super) wal: u64,
    /// A moment before which no later object that holds data was written.
    pub(super) confirmed: Option<Moment>,
}

/// What has been written since a [`Tail`] last looked.
pub enum News {
    /// Every key and value that was put, object by object. Often none.
    Writes(Vec<(Bytes, Bytes)>),
    /// Too much, or it has been collected. Read a new view, and [`Tail::skip_to`] it.
    Lost,
}

/// A place in the WAL.
pub struct Tail {
    shared: Arc<Shared>,
    position: Position,
    /// How long after its writing a WAL object is certain not to have been collected.
    horizon: Duration,
}

impl Tail {
    /// A tail at the start of the WAL.
    pub fn new(shared: Arc<Shared>) -> Self {
        let collector = shared.config.engine.garbage_collector_options.as_ref();
        let wal = collector.and_then(|options| options.wal_options);
        let horizon = wal.map_or(WAL_MIN_AGE, |wal| wal.min_age) / 4;
        Self { shared, position: Position::default(), horizon }
    }

    /// Takes all that `view` holds as known.
    pub fn skip_to(&mut self, view: &View) {
        self.position = view.position();
    }

    /// Every write acknowledged before this call that is not known yet. If there
    /// is none, this costs one request. Dropping the future loses nothing.
    ///
    /// Asking for the next object is cheap however long the WAL is, but "not
    /// found" may also mean "collected". So it is believed only while the object
    /// would be too young for that, and otherwise the WAL is listed.
    pub fn poll(&mut self) -> BoxFuture<'_, Result<News>> {
        Box::pin(async move {
            let own_end = self.skip_own_writes();
            let store = self.shared.monitored.requests();
            // What follows a writer's last object is a fence, and those are kept for
            // good. That vouches for this one object, and not for any beyond it.
            let probing = |position: Position| {
                own_end == Some(position.wal)
                    || position.confirmed.is_some_and(|at| at.is_within(self.horizon))
            };
            let mut position = self.position;
            let (mut writes, mut bytes, mut window) = (Vec::new(), 0, 1);
            loop {
                let asked = self.shared.monitored.moment();
                let listed = !probing(position);
                if listed {
                    let later = store.series(Series::Wal, position.wal).await?;
                    window = later
                        .last_key_value()
                        .map_or(0, |(last, _)| last.saturating_sub(position.wal));
                }
                let end = position.wal + window;
                if end - self.position.wal > MAX_OBJECTS {
                    return Ok(News::Lost);
                }
                let mut missing = false;
                while position.wal < end && !missing {
                    if bytes > MAX_BYTES {
                        return Ok(News::Lost);
                    }
                    let ids = position.wal + 1..=end.min(position.wal + MAX_CONCURRENT_READS);
                    for object in try_join_all(ids.map(|id| read(&store, id))).await? {
                        let Some(rows) = object else {
                            missing = true;
                            break;
                        };
                        position.wal += 1;
                        if rows.is_empty() {
                            self.shared.last_fence.fetch_max(position.wal, SeqCst);
                        }
                        for (key, value) in rows.into_iter().filter_map(put) {
                            bytes += value.len();
                            writes.push((key, value));
                        }
                    }
                }
                if listed && missing {
                    return Ok(News::Lost);
                }
                // The process may have been stopped while it asked, so the age is judged again.
                if listed || missing && probing(position) {
                    self.position = Position { wal: position.wal, confirmed: Some(asked) };
                    return Ok(News::Writes(writes));
                }
                window = (window * 2).min(MAX_CONCURRENT_READS);
            }
        })
    }

    /// Returns the last object of this process's writer, if that is known.
    fn skip_own_writes(&mut self) -> Option<u64> {
        let writer = self.shared.writer.lock().clone();
        let own_end = writer.and_then(|writer| writer.settled_wal());
        let known = own_end.unwrap_or_else(|| self.shared.own_wal.load(SeqCst));
        self.position.wal = self.position.wal.max(known);
        own_end
    }
}

/// The rows of an object, if it exists. A fence has none.
async fn read(store: &Requests, id: u64) -> Result<Option<Vec<RowEntry>>> {
    match store.get(&Series::Wal.path(id)).await? {
        Some(object) => wal::decode(id, object.bytes).await.map(Some),
        None => Ok(None),
    }
}

fn put(row: RowEntry) -> Option<(Bytes, Bytes)> {
    match row.value {
        ValueDeletable::Value(value) => Some((row.key, value)),
        _ => None,
    }
}
