//! The settings of one open database.

mod engine;
mod parse;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use slatedb::Settings;
use slatedb::db_cache::DbCache;
use slatedb::db_cache::foyer::{FoyerCache, FoyerCacheOptions};

use crate::{Error, Result};

/// When a commit is sent to the store. Either way it returns only once there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FlushPolicy {
    /// At once. Commits that arrive during a flush share the next one.
    #[default]
    Immediate,
    /// Every `flush_interval`, which caps the requests that a busy writer pays for.
    Timer,
}

/// Settings. Start from [`Config::default`] or [`Config::from_toml`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// SlateDB's own settings.
    pub engine: Settings,
    /// Options of `object_store`, by its names. They win over the environment.
    pub store: BTreeMap<String, String>,
    /// The deadline that a bridge gives each call. Close fits its upkeep into it.
    pub timeout: Duration,
    /// The size of a bridge's runtime; `None` is the core count.
    pub worker_threads: Option<usize>,
    /// When commits are flushed.
    pub flush: FlushPolicy,
    /// The memory for cached blocks, indexes and filters.
    pub cache_bytes: u64,
    /// A running writer flushes its memtable every this many WAL objects. Whoever
    /// opens next replays what is left, so this bounds the recovery from a crash.
    pub wal_backlog: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            engine: engine::defaults(),
            store: BTreeMap::new(),
            timeout: Duration::from_secs(30),
            worker_threads: None,
            flush: FlushPolicy::default(),
            cache_bytes: 512 << 20,
            wal_backlog: 1024,
        }
    }
}

impl Config {
    /// Reads SlateDB's settings from the top level of `text`, store options from
    /// `[store]` and ours from `[bridge]`. An unknown key or a bad value is
    /// refused by name.
    pub fn from_toml(text: &str) -> Result<Self> {
        let config = parse::config(text)?;
        config.engine_settings()?;
        Ok(config)
    }

    /// What SlateDB is opened with, unless it would break a promise.
    pub(crate) fn engine_settings(&self) -> Result<Settings> {
        engine::check(&self.engine)?;
        if self.flush == FlushPolicy::Timer && self.engine.flush_interval.is_none() {
            return Err(Error::invalid("timer flushing needs the setting `flush_interval`"));
        }
        // The core runs these three itself: see `flusher` and `upkeep`.
        Ok(Settings {
            flush_interval: None,
            compactor_options: None,
            garbage_collector_options: None,
            ..self.engine.clone()
        })
    }

    /// How many L0 files call for a compaction.
    #[doc(hidden)]
    pub fn compaction_due_at(&self) -> usize {
        let compactor = self.engine.compactor_options.as_ref();
        compactor.map_or(usize::MAX, |options| engine::min_sources(&options.scheduler_options))
    }

    /// How long a close waits for upkeep that a later process could do as well:
    /// briefly, unless L0 is filling up.
    pub(crate) fn close_patience(&self, l0_files: usize) -> Duration {
        let crowded = l0_files * 2 >= self.engine.l0_max_ssts;
        if crowded { self.timeout / 2 } else { Duration::from_secs(2).min(self.timeout / 2) }
    }

    /// A cache for one instance. Its fetches run on the instance's runtime, so
    /// it must never be shared.
    pub(crate) fn new_cache(&self) -> Arc<dyn DbCache> {
        let options = FoyerCacheOptions { max_capacity: self.cache_bytes, ..Default::default() };
        Arc::new(FoyerCache::new_with_opts(options))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("engine", &self.engine)
            .field("store", &self.store.keys()) // The values hold credentials.
            .field("timeout", &self.timeout)
            .field("worker_threads", &self.worker_threads)
            .field("flush", &self.flush)
            .field("cache_bytes", &self.cache_bytes)
            .field("wal_backlog", &self.wal_backlog)
            .finish()
    }
}

fn unknown(key: &str) -> Error {
    Error::invalid(format!("unknown setting `{key}`"))
}

fn bad_value(key: &str, why: impl fmt::Display) -> Error {
    Error::invalid(format!("bad value for the setting `{key}`: {why}"))
}
