//! One budget of memory for blocks and rows, of one database or of several.

mod blocks;
mod rows;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use foldhash::fast::FixedState;
use parking_lot::Mutex;
use slatedb::db_cache::{CachedEntry, CachedKey};

use crate::{Config, Error, Result};
pub(crate) use rows::RowCache;

/// What an entry takes beside its bytes: its key, its links and its slot in the table.
const ENTRY_BYTES: usize = 256;
/// An index of a sorted file must fit into one shard.
const MIN_SHARD_BYTES: u64 = 32 << 20;
const MAX_SHARDS: u64 = 16;

/// By process, since a forked child must not use locks that its parent's threads may hold.
static SHARED: Mutex<BTreeMap<(u32, String), Weak<Budget>>> = Mutex::new(BTreeMap::new());

/// Each starts with the number of the database that it belongs to.
#[derive(Clone, Hash, PartialEq, Eq)]
enum Key {
    Block(u64, CachedKey),
    /// By the hash of its key.
    Row(u64, u64),
}

enum Item {
    Block(CachedEntry),
    Row(rows::Entry),
}

/// It has no task or thread of its own: a fetch runs on the runtime of its database.
struct Budget {
    entries: foyer::Cache<Key, Item, FixedState>,
    bytes: u64,
    users: AtomicU64,
}

impl Budget {
    fn new(bytes: u64) -> Arc<Self> {
        let entries = foyer::CacheBuilder::new(usize::try_from(bytes).unwrap_or(usize::MAX))
            .with_hash_builder(FixedState::default())
            // A hit takes no exclusive lock.
            .with_eviction_config(foyer::SieveConfig {})
            .with_shards((bytes / MIN_SHARD_BYTES).clamp(1, MAX_SHARDS) as usize)
            .with_weighter(|_, item: &Item| match item {
                Item::Block(block) => ENTRY_BYTES + block.size(),
                Item::Row(row) => ENTRY_BYTES + row.bytes(),
            });
        Arc::new(Self { entries: entries.build(), bytes, users: AtomicU64::new(0) })
    }

    fn shared(name: &str, bytes: u64) -> Result<Arc<Self>> {
        let mut shared = SHARED.lock();
        shared.retain(|_, budget| budget.strong_count() > 0);
        let slot = shared.entry((std::process::id(), name.to_owned())).or_default();
        let budget = slot.upgrade().unwrap_or_else(|| Self::new(bytes));
        if budget.bytes != bytes {
            return Err(Error::invalid(format!(
                "the shared cache `{name}` is in use with `cache_bytes` = {}, not {bytes}",
                budget.bytes
            )));
        }
        *slot = Arc::downgrade(&budget);
        Ok(budget)
    }
}

/// How often a cache has had what was asked for.
#[derive(Default)]
pub(crate) struct Lookups {
    pub(crate) hits: AtomicU64,
    pub(crate) misses: AtomicU64,
}

impl Lookups {
    fn count<T>(&self, found: Option<T>) -> Option<T> {
        if found.is_some() { &self.hits } else { &self.misses }.fetch_add(1, Relaxed);
        found
    }
}

/// One open database's use of a budget.
pub(crate) struct Cache {
    budget: Arc<Budget>,
    user: u64,
    pub(crate) lookups: Lookups,
}

impl Cache {
    pub(crate) fn new(config: &Config) -> Result<Arc<Self>> {
        let budget = match &config.shared_cache {
            Some(name) => Budget::shared(name, config.cache_bytes)?,
            None => Budget::new(config.cache_bytes),
        };
        let user = budget.users.fetch_add(1, Relaxed);
        Ok(Arc::new(Self { budget, user, lookups: Lookups::default() }))
    }

    /// Of all who share the budget.
    pub(crate) fn bytes_in_use(&self) -> u64 {
        self.budget.entries.usage() as u64
    }
}
