//! The settings of one open database.

mod engine;
mod parse;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use slatedb::Settings;
use slatedb::config::CompactorOptions;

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
    /// The memory for cached rows, blocks, indexes and filters.
    pub cache_bytes: u64,
    /// The databases of this process that give one name share one cache. All must give the
    /// same `cache_bytes`.
    pub shared_cache: Option<String>,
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
            shared_cache: None,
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

    /// What the compactor runs with. It compresses as the writer does, unless told otherwise.
    #[doc(hidden)]
    pub fn compactor(&self) -> CompactorOptions {
        let mut options = self.engine.compactor_options.clone().unwrap_or_else(engine::compactor);
        if let Some(worker) = &mut options.worker {
            worker.compression_codec = worker.compression_codec.or(self.engine.compression_codec);
        }
        options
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

    /// Whether the writer or its compactor compresses, which takes key-value format 2.
    pub(crate) fn compresses(&self) -> bool {
        self.engine.compression_codec.is_some()
            || self.engine.compactor_options.as_ref().is_some_and(compactor_compresses)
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
            .field("shared_cache", &self.shared_cache)
            .field("wal_backlog", &self.wal_backlog)
            .finish()
    }
}

pub(crate) fn compactor_compresses(options: &CompactorOptions) -> bool {
    options.worker.as_ref().is_some_and(|worker| worker.compression_codec.is_some())
}

fn unknown(key: &str) -> Error {
    Error::invalid(format!("unknown setting `{key}`"))
}

fn bad_value(key: &str, why: impl fmt::Display) -> Error {
    Error::invalid(format!("bad value for the setting `{key}`: {why}"))
}
