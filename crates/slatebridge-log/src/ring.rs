//! The ring's objects: requests for them, and what a cell's content means for a position.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{
    Error as StoreError, GetOptions, ObjectMeta, ObjectStore, PutMode, UpdateVersion,
};
use slatebridge::{Error, Kind, Result, Store};
use tokio::time::sleep;

use crate::cell::{Cell, Header, STOPPED, Ticket, Unreadable};

pub(crate) const FOLDER: &str = "log";

/// What a position's cell says about it.
#[derive(Clone, Debug)]
pub(crate) enum Slot {
    Free(Vacancy),
    Taken(Header, Bytes),
    /// The cell has moved on, and shows that the log reaches at least to `reached`.
    Gone {
        reached: u64,
    },
}

/// The condition under which a free cell may be written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Vacancy {
    /// `None` if there is no object.
    version: Option<UpdateVersion>,
    pub(crate) knock: Option<Ticket>,
}

/// What a cell held when it was last read or written. Replies overtake each other, so
/// it may be older than what is known otherwise.
#[derive(Clone)]
struct Sighting {
    /// The position that can replace this content.
    free_for: u64,
    is_entry: bool,
    version: UpdateVersion,
    knock: Option<Ticket>,
}

/// Why a PUT was not acknowledged. Neither proves that it stored nothing: the client
/// may have retried it, and met its own first attempt.
pub(crate) enum Unacknowledged {
    Refused,
    Failed(Error),
}

pub(crate) struct Ring {
    pub(crate) store: Store,
    pub(crate) objects: Arc<dyn ObjectStore>,
    /// The same, for requests whose failure must not end an open.
    pub(crate) optional_objects: Arc<dyn ObjectStore>,
    pub(crate) size: u64,
    /// The log's id, known from the first read on.
    pub(crate) log: OnceLock<u64>,
    sightings: Mutex<Vec<Option<Box<Sighting>>>>,
    random: Mutex<fastrand::Rng>,
}

impl Vacancy {
    pub(crate) fn e_tag(self) -> Option<String> {
        self.version?.e_tag
    }
}

impl Ring {
    pub(crate) fn new(store: Store, size: u64, seed: u64) -> Self {
        Self {
            objects: store.objects(),
            optional_objects: store.optional_objects(),
            store,
            size,
            log: OnceLock::new(),
            sightings: Mutex::new(vec![None; size as usize]),
            random: Mutex::new(fastrand::Rng::with_seed(seed)),
        }
    }

    pub(crate) fn random(&self) -> u64 {
        self.random.lock().u64(..)
    }

    /// A random time up to `longest`.
    pub(crate) fn jitter(&self, longest: Duration) -> Duration {
        longest.mul_f64(self.random.lock().f64())
    }

    /// Waits longer with each failure in a row, from 100 ms up to about a second.
    pub(crate) async fn back_off(&self, failures: u32) {
        let least = Duration::from_millis(100 << failures.min(3));
        sleep(least + self.jitter(least / 2)).await;
    }

    /// Repeats a request for as long as the store is unavailable.
    pub(crate) async fn patiently<T, F>(&self, request: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut failures = 0;
        loop {
            match request().await {
                Err(error) if error.kind() == Kind::Unavailable => self.back_off(failures).await,
                result => return result,
            }
            failures = failures.saturating_add(1);
        }
    }

    /// While the line is long, each entry at a multiple of this repeats those since the last.
    pub(crate) fn recap_interval(&self) -> u64 {
        self.size.min(8)
    }

    fn index(&self, position: u64) -> usize {
        ((position + self.size - 1) % self.size) as usize
    }

    /// On the first lap a cell's number is its position.
    pub(crate) fn path(&self, position: u64) -> Path {
        format!("{FOLDER}/{:04}", self.index(position) + 1).into()
    }

    pub(crate) fn damaged(&self, position: u64, what: impl Display) -> Error {
        let (store, path) = (&self.store, self.path(position));
        let message = format!(
            "the commit log of {store} is damaged: {path} {what}. If the store was deleted, \
             restored or replaced while it was open, open it again"
        );
        Error::io(Kind::Corruption, message)
    }

    /// The cell is free for a position that is known to have been written.
    pub(crate) fn lost(&self, position: u64) -> Error {
        self.damaged(position, format_args!("is missing or out of date: entry {position} is lost"))
    }

    pub(crate) fn newer(&self, position: u64, format: u8) -> Error {
        let (store, path) = (&self.store, self.path(position));
        Error::invalid(format!("{path} of {store} has log format {format}; upgrade Slatebridge"))
    }

    pub(crate) fn forked(&self, position: u64) -> Error {
        self.damaged(position, "belongs to another history than the entries around it")
    }

    /// Reads the cell of `position`. The position a lap before it must have been written.
    pub(crate) async fn get(&self, position: u64) -> Result<Slot> {
        let found = self.get_unless(position, None).await?;
        found.ok_or_else(|| Error::internal("a plain GET was answered with 'not modified'"))
    }

    /// The same, but `None` if the cell still has this ETag, which spares its body.
    pub(crate) async fn get_unless(
        &self,
        position: u64,
        unless: Option<String>,
    ) -> Result<Option<Slot>> {
        let path = self.path(position);
        let request = || async {
            let options = GetOptions { if_none_match: unless.clone(), ..GetOptions::default() };
            let object = match self.objects.get_opts(&path, options).await {
                Err(StoreError::NotModified { .. }) => return Ok(None),
                Err(StoreError::NotFound { .. }) if position <= self.size => {
                    self.sightings.lock()[self.index(position)] = None;
                    return Ok(Some(Slot::Free(Vacancy::default())));
                }
                Err(StoreError::NotFound { .. }) => {
                    return Err(self.damaged(position, "is missing"));
                }
                object => object?,
            };
            let ObjectMeta { e_tag, version, .. } = object.meta.clone();
            let cell = self.decode(position, object.bytes().await?)?;
            let version = UpdateVersion { e_tag, version };
            self.sight(&cell, version.clone());
            self.interpret(position, cell, version).map(Some)
        };
        self.patiently(request).await
    }

    fn decode(&self, position: u64, bytes: Bytes) -> Result<Cell> {
        let cell = Cell::decode(bytes, self.size).map_err(|why| match why {
            Unreadable::Damaged(what) => self.damaged(position, what),
            Unreadable::OtherRing(size) => {
                self.damaged(position, format_args!("belongs to a ring of {size} cells"))
            }
            Unreadable::NewerFormat(format) => self.newer(position, format),
            Unreadable::Stop => self.damaged(position, STOPPED),
        })?;
        let mark = cell.mark();
        if self.log.get() != Some(&mark.log) {
            return Err(self.damaged(position, "belongs to another store"));
        }
        if self.index(mark.position) != self.index(position) {
            let path = self.path(mark.position);
            return Err(self.damaged(position, format_args!("holds what belongs in {path}")));
        }
        Ok(cell)
    }

    fn interpret(&self, position: u64, cell: Cell, version: UpdateVersion) -> Result<Slot> {
        let (held, version) = (cell.mark().position, Some(version));
        match cell {
            Cell::Entry(header, payload) if held == position => Ok(Slot::Taken(header, payload)),
            Cell::Entry(..) if held > position => Ok(Slot::Gone { reached: held }),
            Cell::Entry(..) if held + self.size == position => {
                Ok(Slot::Free(Vacancy { version, knock: None }))
            }
            Cell::Stub { knock, .. } if held == position => {
                Ok(Slot::Free(Vacancy { version, knock }))
            }
            // No stub is put over the newest entry, so the one after it exists.
            Cell::Stub { .. } if held > position => {
                Ok(Slot::Gone { reached: held - self.size + 1 })
            }
            _ => Err(self.lost(position - self.size)),
        }
    }

    fn sight(&self, cell: &Cell, version: UpdateVersion) {
        let position = cell.mark().position;
        let (free_for, is_entry, knock) = match cell {
            Cell::Entry(..) => (position + self.size, true, None),
            Cell::Stub { knock, .. } => (position, false, *knock),
        };
        let seen = Sighting { free_for, is_entry, version, knock };
        self.sightings.lock()[self.index(position)] = Some(Box::new(seen));
    }

    fn sighting(&self, position: u64) -> Option<Box<Sighting>> {
        self.sightings.lock()[self.index(position)].clone()
    }

    /// The ETag with which the cell was seen to hold the entry at `position`.
    pub(crate) fn e_tag(&self, position: u64) -> Option<String> {
        self.sighting(position).filter(|_| self.was_seen_holding(position))?.version.e_tag
    }

    /// When the cell was last written, in milliseconds since 1970 by the store's clock.
    pub(crate) async fn last_modified(&self, position: u64) -> Result<u64> {
        let path = self.path(position);
        let request = || async {
            let options = GetOptions { head: true, ..GetOptions::default() };
            match self.objects.get_opts(&path, options).await {
                Ok(object) => Ok(object.meta.last_modified.timestamp_millis().max(0) as u64),
                // A HEAD does not tell a missing object from a missing bucket.
                Err(error @ StoreError::NotFound { .. }) => match self.get(position).await? {
                    Slot::Free(_) => Err(self.lost(position)),
                    _ => Err(error.into()),
                },
                Err(error) => Err(error.into()),
            }
        };
        self.patiently(request).await
    }

    pub(crate) fn was_seen_holding(&self, position: u64) -> bool {
        let seen = self.sighting(position);
        seen.is_some_and(|seen| seen.is_entry && seen.free_for == position + self.size)
    }

    /// The condition for writing `position`, if its cell was free when last seen. If
    /// that is out of date, the PUT is refused.
    pub(crate) fn vacancy(&self, position: u64) -> Option<Vacancy> {
        match self.sighting(position) {
            None => (position <= self.size).then(Vacancy::default),
            Some(seen) => (seen.free_for == position)
                .then_some(Vacancy { version: Some(seen.version), knock: seen.knock }),
        }
    }

    /// One conditional PUT. The entry a lap before the cell's position must be folded.
    pub(crate) async fn put(&self, cell: &Cell, vacancy: Vacancy) -> Result<(), Unacknowledged> {
        let path = self.path(cell.mark().position);
        let mode = vacancy.version.map_or(PutMode::Create, PutMode::Update);
        match self.objects.put_opts(&path, cell.encode(self.size).into(), mode.into()).await {
            Ok(stored) => {
                self.sight(cell, stored.into());
                Ok(())
            }
            Err(
                StoreError::AlreadyExists { .. }
                | StoreError::Precondition { .. }
                | StoreError::NotFound { .. },
            ) => Err(Unacknowledged::Refused),
            Err(StoreError::NotImplemented { .. } | StoreError::NotSupported { .. }) => {
                Err(Unacknowledged::Failed(Error::invalid(format!(
                    "{} cannot write {path} on a condition, which tables need",
                    self.store
                ))))
            }
            Err(error) => Err(Unacknowledged::Failed(error.into())),
        }
    }

    /// The cells from that of `position` to the ring's last, each with its number.
    pub(crate) fn list_from(&self, position: u64) -> BoxStream<'static, Result<(u64, ObjectMeta)>> {
        let offset = format!("{FOLDER}/{:04}", self.index(position)).into();
        let objects = self.optional_objects.list_with_offset(Some(&FOLDER.into()), &offset);
        let numbered = |meta: ObjectMeta| {
            let number = number_of(&meta.location);
            std::future::ready(Ok(number.map(|number| (number, meta))))
        };
        objects.map_err(Error::from).try_filter_map(numbered).boxed()
    }

    /// In a folder, makes the names of the cells durable. Their content is before they show.
    pub(crate) async fn sync(&self) -> Result<()> {
        let Some(folder) = self.store.folder() else { return Ok(()) };
        let folder = folder.join(FOLDER);
        let sync = move || match std::fs::File::open(folder) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            folder => folder?.sync_all(),
        };
        Ok(tokio::task::spawn_blocking(sync).await??)
    }
}

/// `None` for any object that is not named as a cell is.
pub(crate) fn number_of(path: &Path) -> Option<u64> {
    let number: u64 = path.filename()?.parse().ok()?;
    (path.as_ref() == format!("{FOLDER}/{number:04}")).then_some(number)
}
