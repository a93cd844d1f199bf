//! Opening and closing a table store.

use std::sync::Arc;
use std::time::Duration;

use slatebridge::sharing::Shared;
use slatebridge::{Config, Store};

use crate::blobs::Cache;
use crate::commit::{Committer, Desk, Proposal};
use crate::history::History;
use crate::token::{Outcome, Token};
use crate::{Error, Result, Transaction};

/// SlateDB's own cache needs room for its indexes, however small the limit.
const MIN_BLOCK_CACHE: usize = 4 << 20;

/// How a table store is opened.
#[derive(Clone, Debug)]
pub struct Options {
    /// Write nothing, and need no right to.
    pub read_only: bool,
    /// The memory for cached data.
    pub cache_bytes: usize,
    /// A new transaction may miss other processes' commits that are younger than
    /// this. At zero it misses none, and beginning it costs one request.
    pub max_staleness: Duration,
    /// While this process writes, it keeps replaced data for at least this long,
    /// for the running transactions of every process.
    pub retention: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            read_only: false,
            cache_bytes: 256 << 20,
            max_staleness: Duration::ZERO,
            retention: Duration::from_secs(15 * 60),
        }
    }
}

/// An open table store. Clones share it.
#[derive(Clone)]
pub struct TableStore(Arc<Inner>);

struct Inner {
    history: Arc<History>,
    /// Absent when read-only.
    desk: Option<Desk>,
    max_staleness: Duration,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.desk.iter().for_each(Desk::close);
    }
}

impl TableStore {
    /// Opens the table store in `store`, or creates it unless read-only. Opening
    /// one that exists fences no one: a process first writes when it commits.
    pub async fn open(store: Store, config: &Config, options: Options) -> Result<Self> {
        let mut config = config.clone();
        // Scans are served from decoded columns, so SlateDB's own cache needs little.
        let block_cache = options.cache_bytes / 8;
        config.cache_bytes = block_cache.max(MIN_BLOCK_CACHE) as u64;
        let shared = Shared::new(store.clone(), &config);
        let history = Arc::new(History::new(shared, Cache::new(options.cache_bytes - block_cache)));
        let opening = async {
            let found = history.load().await?;
            match options.read_only {
                true if found => Ok(None),
                true => Err(Error::NotFound(format!("there is no table store in {store}"))),
                false => {
                    Committer::start(history.clone(), found, options.retention).await.map(Some)
                }
            }
        };
        let opening = async { Ok(opening.await) };
        let desk = store.fail_fast(opening).await?.map_err(|error| match error {
            Error::Format(why) => Error::Format(format!("cannot open {store}: {why}")),
            other => other,
        })?;
        Ok(Self(Arc::new(Inner { history, desk, max_staleness: options.max_staleness })))
    }

    /// Begins a transaction that sees every commit acknowledged so far, by any
    /// process, apart from what [`Options::max_staleness`] allows.
    pub async fn begin(&self) -> Result<Transaction> {
        self.check_open()?;
        self.0.history.refresh(self.0.max_staleness).await?;
        Ok(self.begin_cached())
    }

    /// Begins a transaction on the newest version that this process knows, without I/O.
    pub fn begin_cached(&self) -> Transaction {
        Transaction::new(self.clone())
    }

    /// Whether the commit of `token` landed. Any process can ask. If it is still
    /// undecided, a store that may write decides it, by making an empty commit.
    pub async fn outcome(&self, token: Token) -> Result<Outcome> {
        self.check_open()?;
        let history = &self.0.history;
        history.refresh(Duration::ZERO).await?;
        match (history.outcome(token).await?, &self.0.desk) {
            (Some(outcome), _) => Ok(outcome),
            (None, None) => Ok(Outcome::Unknown),
            (None, Some(desk)) => {
                // Whoever sent the commit is now fenced, or is this process and has had its answer.
                desk.commit(Proposal::empty(), Arc::default()).await?;
                Ok(history.outcome(token).await?.unwrap_or(Outcome::NotLanded))
            }
        }
    }

    /// The memory that cached segments take now.
    pub fn cached_bytes(&self) -> usize {
        self.0.history.cache.bytes()
    }

    /// Waits for the commits in flight, gives the upkeep that is due a few
    /// seconds, and stops every task.
    pub async fn close(&self) -> Result<()> {
        if let Some(desk) = &self.0.desk {
            desk.close();
            desk.stopped().await;
        }
        self.0.history.closed.cancel();
        self.0.history.shared.close().await;
        Ok(())
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        if self.0.history.closed.is_cancelled() { Err(Error::closed()) } else { Ok(()) }
    }

    pub(crate) fn history(&self) -> &Arc<History> {
        &self.0.history
    }

    pub(crate) fn desk(&self) -> Result<&Desk> {
        self.check_open()?;
        self.0.desk.as_ref().ok_or(Error::ReadOnly)
    }
}
