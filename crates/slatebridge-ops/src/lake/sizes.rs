//! The size of a file that is named as DuckDB names it.

use std::collections::HashMap;

use slatebridge::object_store::path::Path;
use slatebridge::object_store::{Error as StoreError, ObjectStoreExt};
use slatebridge::{Config, Error, Kind, Result, Store};
use tokio::sync::Mutex;

use crate::Meter;
use crate::insist::insist;

const MAX_STORES: usize = 64;

pub(super) struct Sizes<'a> {
    config: &'a Config,
    meter: &'a Meter,
    stores: Mutex<HashMap<String, Store>>,
}

impl<'a> Sizes<'a> {
    pub(super) fn new(config: &'a Config, meter: &'a Meter) -> Self {
        Self { config, meter, stores: Mutex::default() }
    }

    /// `None` if there is no such file.
    pub(super) async fn of(&self, url: &str) -> Result<Option<u64>> {
        let (root, name) = split(url);
        let size = self.within(root, name).await;
        // The path is the catalog's, so a bad one is no misuse by the caller.
        size.map_err(|error| Error::io(error.kind(), error.message()).context("the lake's files"))
    }

    async fn within(&self, root: &str, name: &str) -> Result<Option<u64>> {
        let path = Path::parse(name).map_err(|error| Error::io(Kind::Other, error.to_string()))?;
        let store = self.store(root).await?;
        let objects = store.objects();
        insist(&store, || async {
            match objects.head(&path).await {
                Err(StoreError::NotFound { .. }) => Ok(None),
                found => Ok(Some(found?.size)),
            }
        })
        .await
    }

    async fn store(&self, root: &str) -> Result<Store> {
        let mut stores = self.stores.lock().await;
        if let Some(store) = stores.get(root) {
            return Ok(store.clone());
        }
        if stores.len() >= MAX_STORES {
            stores.clear();
        }
        let store = self.meter.wrap(Store::connect(root, "", self.config).await?);
        stores.insert(root.into(), store.clone());
        Ok(store)
    }
}

/// A file's store, and its name there. A bucket's store takes in the first folder, which in one
/// of Azure's spellings is the container.
fn split(url: &str) -> (&str, &str) {
    // DuckDB decodes nothing in a file URL.
    let url = url.strip_prefix("file://").unwrap_or(url);
    let slash = match url.find("://") {
        Some(_) => url.match_indices('/').take(4).last().map(|(at, _)| at),
        None => url.rfind('/'),
    };
    slash.map_or((".", url), |slash| url.split_at(slash + 1))
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn a_file_is_looked_for_in_its_own_store() {
        assert_eq!(split("s3://bucket/data/main/t/a"), ("s3://bucket/data/", "main/t/a"));
        assert_eq!(split("s3://bucket/a"), ("s3://bucket/", "a"));
        assert_eq!(split("az://me.host/container/t/a"), ("az://me.host/container/", "t/a"));
        assert_eq!(split("file:///a%20b/t/a"), ("/a%20b/t/", "a"));
        assert_eq!(split("../data/a"), ("../data/", "a"));
        assert_eq!(split("a"), (".", "a"));
    }
}
