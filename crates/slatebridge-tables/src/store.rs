//! Opening and closing a table store.

use std::sync::Arc;
use std::time::Duration;

use slatebridge::{Config, Store};
use slatebridge_log::Turn;
use tokio_util::task::AbortOnDropHandle;

use crate::catalog::record::Change;
use crate::commit::token::{Outcome, Token};
use crate::commit::{self, Committer, Proposal, Queue};
use crate::environment::{Environment, millis};
use crate::format1::{self, Purpose};
use crate::history::{Cache, History};
use crate::maintenance::FoldRunner;
use crate::transaction::Counters;
use crate::{Error, Result, Transaction};

/// SlateDB's own cache needs room for its indexes, however small the limit.
const MIN_BLOCK_CACHE: usize = 4 << 20;
const MAX_BLOCK_CACHE: usize = 32 << 20;

const DEFAULT_RETENTION: Duration = Duration::from_mins(15);

/// The retention of a store whose log is started by a process that was `given` this one.
pub(crate) fn first_retention(given: Duration) -> Duration {
    if given == DEFAULT_RETENTION { Duration::from_hours(24) } else { given }
}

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
    /// While this process writes, it keeps replaced data for at least this long, or for
    /// the store's own [retention](TableStore::retention) if that is longer. If the process
    /// creates or upgrades the store, this becomes the store's own; the default then means a day.
    pub retention: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            read_only: false,
            cache_bytes: 256 << 20,
            max_staleness: Duration::ZERO,
            retention: DEFAULT_RETENTION,
        }
    }
}

/// An open table store. Clones share it.
#[derive(Clone)]
pub struct TableStore(Arc<Inner>);

struct Inner {
    history: Arc<History>,
    /// Absent when read-only.
    writing: Option<(Queue, FoldRunner)>,
    max_staleness: Duration,
    counters: Counters,
    _inspecting: AbortOnDropHandle<()>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.writing.iter().for_each(|(queue, _)| queue.close());
    }
}

impl TableStore {
    /// Opens the table store in `store`, or creates it unless read-only. Opening
    /// one that exists changes nothing: one of format 1 is upgraded by its first commit.
    pub async fn open(store: Store, config: &Config, options: Options) -> Result<Self> {
        Self::open_in(Environment::real(), store, config, options, true).await
    }

    /// For a host that calls [`begin`](Self::begin) next. The check for damage takes a round
    /// trip more than the rest of an open, and is left to end during that call.
    #[doc(hidden)]
    pub async fn open_for_begin(store: Store, config: &Config, options: Options) -> Result<Self> {
        Self::open_in(Environment::real(), store, config, options, false).await
    }

    /// For simulations: all ids come from the seed in `log`, and all wall time from its
    /// clock. Thresholds shrink with its ring.
    #[doc(hidden)]
    pub async fn open_with(
        store: Store,
        config: &Config,
        options: Options,
        log: slatebridge_log::Options,
    ) -> Result<Self> {
        Self::open_in(Environment::simulated(log), store, config, options, true).await
    }

    async fn open_in(
        mut environment: Environment,
        store: Store,
        config: &Config,
        options: Options,
        awaits_inspection: bool,
    ) -> Result<Self> {
        environment.log.read_only = options.read_only;
        let mut config = config.clone();
        // Scans are served from our own cache, so SlateDB's needs little.
        let block_cache = (options.cache_bytes / 8).min(MAX_BLOCK_CACHE);
        config.cache_bytes = block_cache.max(MIN_BLOCK_CACHE) as u64;
        let cache = Cache::new(options.cache_bytes - block_cache);
        let history = History::new(store.clone(), config, cache, environment, options.retention);
        let history = Arc::new(history);
        let inspecting = AbortOnDropHandle::new(tokio::spawn(history.clone().inspect_early()));
        let opening = async {
            let found = history.load().await?;
            if awaits_inspection {
                history.check_database().await?;
            }
            match (found, options.read_only) {
                (true, true) => Ok(None),
                (false, true) => {
                    Err(Error::NotFound(format!("there is no table store in {store}")))
                }
                (found, false) => create_or_join(&history, found).await,
            }
        };
        let opening = async { Ok(opening.await) };
        let turn = store.fail_fast(opening).await?.map_err(|error| match error {
            Error::Format(why) => Error::Format(format!("cannot open {store}: {why}")),
            other => other,
        })?;
        let writing = (!options.read_only).then(|| {
            let runner = FoldRunner::new(history.clone());
            (Committer::start(history.clone(), runner.clone(), turn), runner)
        });
        Ok(Self(Arc::new(Inner {
            history,
            writing,
            max_staleness: options.max_staleness,
            counters: Counters::default(),
            _inspecting: inspecting,
        })))
    }

    /// Begins a transaction that sees every commit acknowledged so far, by any
    /// process, apart from what [`Options::max_staleness`] allows.
    pub async fn begin(&self) -> Result<Transaction> {
        self.check_open()?;
        let history = &self.0.history;
        futures::try_join!(history.refresh(self.0.max_staleness), history.check_database())?;
        Ok(self.begin_cached())
    }

    /// Begins a transaction that repeats one which lost a race, once every process and
    /// transaction that asked earlier has had its turn. Others then wait for its commit,
    /// for somewhat longer than `work`: see [`Transaction::work`]. This affects only speed.
    pub async fn begin_in_turn(&self, work: Duration) -> Result<Transaction> {
        let turn = self.wait_for_turn(work).await?;
        Ok(Transaction::new(self.clone(), turn))
    }

    /// Afterwards the latest version is fresh.
    pub(crate) async fn wait_for_turn(&self, work: Duration) -> Result<Option<Turn>> {
        self.queue()?;
        let history = &self.0.history;
        if !history.can_append() {
            return self.begin().await.map(|_| None);
        }
        let turn = history.log.reserve(work).await?;
        history.read_log(Some(&turn)).await?;
        Ok(Some(turn))
    }

    /// Begins a transaction on the newest version that this process knows, without I/O.
    pub fn begin_cached(&self) -> Transaction {
        Transaction::new(self.clone(), None)
    }

    /// Whether the commit of `token` landed. Any process can ask. If it is still
    /// undecided, a store that may write decides it, by taking its place in the log.
    pub async fn outcome(&self, token: Token) -> Result<Outcome> {
        self.check_open()?;
        let runner = self.0.writing.as_ref().map(|(_, runner)| runner);
        commit::settle(&self.0.history, runner, token).await
    }

    /// Folds and sweeps now, which otherwise happens when it is due.
    #[doc(hidden)]
    pub async fn fold(&self) -> Result<()> {
        let (history, (queue, runner)) = (&self.0.history, self.writing()?);
        if !history.is_anchored() {
            return Ok(());
        }
        match runner.fold().await? {
            Some(sweep) => {
                queue
                    .commit(Proposal::of(history, Change::Sweep(sweep)), Arc::default(), None)
                    .await
            }
            None => Ok(history.log.announce().await?),
        }
    }

    /// Where it lives.
    pub fn store(&self) -> &Store {
        &self.0.history.store
    }

    /// The settings that it runs with.
    pub fn config(&self) -> &Config {
        &self.0.history.config
    }

    /// How long every process keeps replaced data, as of the newest version that this
    /// one knows. A store of format 1 has no such setting.
    pub fn retention(&self) -> Option<Duration> {
        let history = &self.0.history;
        history.has_log().then(|| Duration::from_millis(history.latest().retention))
    }

    /// Commits a new [retention](Self::retention). What has been swept stays gone.
    pub async fn set_retention(&self, retention: Duration) -> Result<()> {
        let proposal = Proposal::of(&self.0.history, Change::Retention(millis(retention)));
        self.queue()?.commit(proposal, Arc::default(), None).await
    }

    /// The memory that cached segments take now.
    pub fn cached_bytes(&self) -> usize {
        self.0.history.cache.bytes()
    }

    /// The memory that running transactions hold: the rows that they have not stored yet, and
    /// what they keep to check keys.
    pub fn held_bytes(&self) -> usize {
        self.0.history.held.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Keeps the cache within `bytes`, or [`Options::cache_bytes`] if that is less, from now on.
    /// Transactions and merges then hold less too.
    pub fn limit_cache(&self, bytes: usize) {
        self.0.history.cache.set_limit(bytes);
    }

    /// Waits for the commits in flight, gives the maintenance that is due a few
    /// seconds, and stops every task.
    pub async fn close(&self) -> Result<()> {
        if let Some((queue, _)) = &self.0.writing {
            queue.close();
            queue.stopped().await;
        }
        self.0.history.close().await;
        Ok(())
    }

    pub(crate) fn check_open(&self) -> Result<()> {
        if self.0.history.closed.is_cancelled() { Err(Error::closed()) } else { Ok(()) }
    }

    pub(crate) fn history(&self) -> &Arc<History> {
        &self.0.history
    }

    pub(crate) fn counters(&self) -> &Counters {
        &self.0.counters
    }

    pub(crate) fn queue(&self) -> Result<&Queue> {
        self.writing().map(|(queue, _)| queue)
    }

    fn writing(&self) -> Result<&(Queue, FoldRunner)> {
        self.check_open()?;
        self.0.writing.as_ref().ok_or(Error::ReadOnly)
    }
}

/// Creates the store unless it was `found`, and then returns the creator's turn. Others
/// wait for the creator's first commit, or they would create the same tables.
async fn create_or_join(history: &Arc<History>, found: bool) -> Result<Option<Turn>> {
    let is_new = || history.has_log() && history.latest().version == 0;
    if (!found || is_new() && !history.is_anchored())
        && let Some(turn) = format1::take_over(history, Purpose::Create).await?
    {
        return Ok(Some(turn));
    }
    if is_new() {
        let mark = history.checkpoint()?.mark;
        tokio::select! {
            biased;
            () = history.log.news(mark) => {}
            turn = history.log.turn() => drop(turn?),
        }
        history.refresh(Duration::ZERO).await?;
    }
    Ok(None)
}
