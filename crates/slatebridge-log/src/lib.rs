//! An ordered log of opaque entries in an object store, to which any number of
//! processes append. `docs/writers.md` explains the protocol and why it is safe.
//!
//! Entries have the positions 1, 2, 3 and so on, which have nothing to do with
//! any numbering inside their payloads. The log adds entries of its own, whose
//! payload is empty. The caller keeps a [`Mark`] with its state, and moves it over
//! every entry, empty or not.
//!
//! The entries live in a ring of objects, so the caller must *fold* them into
//! storage of its own before the ring comes round.
//!
//! Every call waits out an outage for as long as it is polled, and every future
//! is safe to drop. Once the log has found damage or a replaced store, every call
//! fails with that error, of kind `Corruption`.

#![forbid(unsafe_code)]
#![allow(unused_variables, clippy::unused_async)]

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use slatebridge::{Error, Result, Store};

/// A place in one log: just after the entry at `position`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The log's random id, which its creator chose.
    pub log: u64,
    /// How many entries lie before this place.
    pub position: u64,
    /// The random id of the last of them.
    pub id: u64,
}

impl Mark {
    /// The start of the log with this id. Store it durably before the first append.
    pub fn origin(log: u64) -> Self {
        Self { log, position: 0, id: log }
    }
}

/// One entry, which never changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The place just after it.
    pub mark: Mark,
    /// Empty in the log's own entries.
    pub payload: Bytes,
}

/// Milliseconds since 1970. It may be wrong by any amount.
pub type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

/// What a log takes from its surroundings. Waits use tokio's clock.
#[derive(Clone)]
pub struct Options {
    /// Write nothing, and need no right to.
    pub read_only: bool,
    /// The number of cells, at least 2, and the same for all who use one log.
    pub ring: u64,
    /// Seeds the ids. No two open logs may share one.
    pub seed: u64,
    /// Decides only when a claim to fold has lapsed.
    pub clock: Clock,
}

impl Default for Options {
    /// Writable, with 4,096 cells and the operating system's randomness and time.
    fn default() -> Self {
        let (high, low) = slatebridge::Uuid::new_v4().as_u64_pair();
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        Self { read_only: false, ring: 4096, seed: high ^ low, clock: Arc::new(now) }
    }
}

/// What follows a mark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Read {
    /// These entries, and then the log's end.
    End(Vec<Entry>),
    /// These entries, at least one. Apply them and read on.
    More(Vec<Entry>),
    /// The next entry has left the ring. A fold that is opened from now on holds
    /// it, so load that and read on from its mark.
    Gone,
}

/// What became of an append. In every case its PUTs can no longer land.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Appended {
    /// The entry is stored durably, and this is its mark.
    Landed(Mark),
    /// It is not stored: another has the position, or the turn. Call
    /// [`Turn::renew`], apply [`Log::known`], check again and append again.
    Lost,
    /// It was sent, and the position has since left the ring. Only the fold can
    /// tell whose entry it was.
    Gone,
    /// Nothing was sent, because the ring is full. Fold, call [`Log::note_folded`]
    /// and append again.
    Full,
}

/// Whether this process should fold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    /// No fold is due, or another process has claimed it.
    NotDue,
    /// One of its entries claimed the fold. Fold in the background, and before closing.
    Claimed,
    /// It has the claim, and earlier claimants did not finish. Fold before the next
    /// append, or a series of processes that never close would fill the ring.
    Overdue,
}

/// One process's access to a log. Clones share it. It keeps the objects under `log/`.
#[derive(Clone)]
pub struct Log;

/// This process's leave to append, which one holder has at a time. It affects
/// only speed, and lapses if it is held for long while others wait.
pub struct Turn;

fn pending<T>() -> Result<T> {
    Err(Error::internal("the log is not built yet"))
}

impl Log {
    /// Returns at once. In the background, on the current tokio runtime, it checks
    /// that the store honours conditional writes (unless read-only), and from the
    /// first read on that the store has not been deleted or restored.
    pub fn open(store: Store, options: Options) -> Self {
        Self
    }

    /// The entries after `after`. Once it gives [`Read::End`], the caller has every
    /// entry that was acknowledged before that call. With no news it is one GET, and
    /// the next append then needs none. The first read also checks that the log holds
    /// `after`, and looks for entries beyond a missing one. Concurrent calls share requests.
    pub async fn read(&self, after: Mark) -> Result<Read> {
        pending()
    }

    /// The entries after `after` that this process has in memory, without a request.
    /// After [`Appended::Lost`] or a wait for a turn it may be too few, even none:
    /// if their last is not [`Log::head`], call [`Log::read`].
    pub fn known(&self, after: Mark) -> Vec<Entry> {
        Vec::new()
    }

    /// The newest place that this process knows of.
    pub fn head(&self) -> Mark {
        Mark::default()
    }

    /// Waits until this process knows of an entry with a payload after `after`. It
    /// sends nothing: race it with a wait for a turn, to report a conflict early.
    pub async fn news(&self, after: Mark) {}

    /// The entries at `positions`, none of them beyond [`Log::head`], from memory or
    /// with parallel GETs. `None` for each that has left the ring, and so is folded.
    pub async fn entries(&self, positions: Range<u64>) -> Result<Vec<Option<Entry>>> {
        pending()
    }

    /// Fails if damage or a replaced store has been found. It sends nothing.
    pub fn check(&self) -> Result<()> {
        pending()
    }

    /// Waits for a turn, for an entry that is ready. With no one in line it returns
    /// at once and sends nothing. Callers in one process are served in order. The
    /// log must have been read.
    pub async fn turn(&self) -> Result<Turn> {
        pending()
    }

    /// Waits for a turn and keeps other processes out, for work that has lost a race
    /// and will take about `work` to do again. Read after it, and hand the turn to
    /// whoever appends. In an empty log it always writes the first entry, so that a
    /// creator heads the line.
    pub async fn reserve(&self, work: Duration) -> Result<Turn> {
        pending()
    }

    /// Decides every append that any process sent before this call: afterwards it is
    /// at or before [`Log::head`], or never lands. It appends an empty entry, out of
    /// turn, unless another's does as well. False if the ring is full: fold first.
    pub async fn settle(&self) -> Result<bool> {
        pending()
    }

    /// Makes the entries that have been read durable. In a folder, another process's
    /// entry shows just before it is synced; in a bucket this does nothing. Call it
    /// before storing a mark, and before reporting that such an entry has landed.
    pub async fn sync(&self) -> Result<()> {
        pending()
    }

    /// Whether this process should fold. Ask after each append.
    pub fn fold_due(&self) -> Fold {
        Fold::NotDue
    }

    /// The position up to which entries are known to be folded.
    pub fn folded(&self) -> u64 {
        0
    }

    /// Notes that entries up to `position` are folded, durably and for every reader
    /// that opens from now on, so their cells may be reused. It ends this process's
    /// claim. The next entry tells the others.
    pub fn note_folded(&self, position: u64) {}

    /// Tells the others of [`Log::note_folded`] and [`Log::expire`] now, with an
    /// empty entry, unless an entry has done so.
    pub async fn announce(&self) -> Result<()> {
        pending()
    }

    /// Erases the payloads of folded entries up to `position`, apart from the log's
    /// newest entry. It costs two requests for each that is still in the ring, and goes
    /// on from where the last call of any process was announced to have ended.
    pub async fn expire(&self, position: u64) -> Result<()> {
        pending()
    }

    /// Leaves the line, announces what is left to announce and stops the background
    /// work, within a few seconds. With nothing to tell, it sends nothing.
    pub async fn close(&self) {}
}

impl Turn {
    /// Appends `payload`, which is not empty, directly after `after` or not at all.
    /// It is one conditional PUT if the log was read to its end or appended to last.
    ///
    /// After an error whose code is `CommitOutcomeUnknown`, or if the future is dropped,
    /// the entry may yet land at that one position: [`Log::settle`] decides it. After
    /// any other error it has not landed and will not.
    pub async fn append(&mut self, after: Mark, payload: Bytes) -> Result<Appended> {
        pending()
    }

    /// Waits until it is this process's turn again, ahead of its other callers.
    pub async fn renew(&mut self) -> Result<()> {
        pending()
    }
}
