//! The cache as SlateDB uses it, for the parts of sorted files.

use async_trait::async_trait;
use slatedb::Error;
use slatedb::db_cache::{CacheFetch, CacheLoader, CachedEntry, CachedKey, DbCache};

use super::{Cache, Item, Key};

type Found = Result<Option<CachedEntry>, Error>;
type Fetched = Result<CacheFetch, Error>;

fn block(item: &Item) -> Option<CachedEntry> {
    match item {
        Item::Block(block) => Some(block.clone()),
        Item::Row(_) => None,
    }
}

impl Cache {
    fn find(&self, key: &CachedKey) -> Option<CachedEntry> {
        let found = self.budget.entries.get(&Key::Block(self.user, key.clone()));
        self.lookups.count(found.and_then(|found| block(found.value())))
    }

    /// Readers that miss the same part share one request.
    async fn fetch(&self, key: CachedKey, loader: CacheLoader) -> Fetched {
        if let Some(found) = self.find(&key) {
            return Ok(CacheFetch::hit(found));
        }
        let load = || async move { loader().await.map(Item::Block) };
        let fetch = self.budget.entries.get_or_fetch(&Key::Block(self.user, key), load);
        let fetched = Box::pin(fetch).await.map_err(|error| {
            Error::unavailable("a read through the cache failed".into()).with_source(error.into())
        })?;
        let fetched = block(fetched.value()).map(CacheFetch::miss);
        fetched.ok_or_else(|| Error::internal("the cache has a row in place of a block".into()))
    }
}

#[async_trait]
impl DbCache for Cache {
    async fn get_block(&self, key: &CachedKey) -> Found {
        Ok(self.find(key))
    }

    async fn get_index(&self, key: &CachedKey) -> Found {
        Ok(self.find(key))
    }

    async fn get_filter(&self, key: &CachedKey) -> Found {
        Ok(self.find(key))
    }

    async fn get_stats(&self, key: &CachedKey) -> Found {
        Ok(self.find(key))
    }

    async fn insert(&self, key: CachedKey, value: CachedEntry) {
        self.budget.entries.insert(Key::Block(self.user, key), Item::Block(value));
    }

    async fn remove(&self, key: &CachedKey) {
        self.budget.entries.remove(&Key::Block(self.user, key.clone()));
    }

    fn entry_count(&self) -> u64 {
        self.budget.entries.entries() as u64
    }

    async fn fetch_block(&self, key: CachedKey, loader: CacheLoader) -> Fetched {
        self.fetch(key, loader).await
    }

    async fn fetch_index(&self, key: CachedKey, loader: CacheLoader) -> Fetched {
        self.fetch(key, loader).await
    }

    async fn fetch_filter(&self, key: CachedKey, loader: CacheLoader) -> Fetched {
        self.fetch(key, loader).await
    }

    async fn fetch_stats(&self, key: CachedKey, loader: CacheLoader) -> Fetched {
        self.fetch(key, loader).await
    }
}
