//! The core's own requests, which wait out an outage as SlateDB's do.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use slatedb::object_store::path::Path;
use slatedb::object_store::{self, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};

use super::names::{Series, UNFINISHED};
use super::{Object, Store, Watched};
use crate::{Error, Kind, Result};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Requests {
    store: Store,
    pub(crate) objects: Arc<Watched>,
}

fn found<T>(result: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match result {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn was_absent<T>(created: object_store::Result<T>) -> object_store::Result<bool> {
    match created {
        Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
        other => other.map(|_| true),
    }
}

impl Store {
    /// For requests that only save time or space. Their failures end no open and explain no timeout.
    #[doc(hidden)]
    pub fn optional_objects(&self) -> Arc<dyn ObjectStore> {
        Self { failures: Arc::new(self.failures.apart()), optional: true, ..self.clone() }.objects()
    }
}

impl Requests {
    pub(super) fn new(store: Store) -> Self {
        Self { objects: store.watch(), store }
    }

    /// Repeats a request for as long as the store is unavailable.
    pub(crate) async fn patiently<T, F>(&self, request: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let mut wait = FIRST_WAIT;
        loop {
            match request().await {
                // Any other error is an answer, which would only come again.
                Err(error @ object_store::Error::Generic { .. }) => match Error::from(error) {
                    error if error.kind() == Kind::Unavailable => {}
                    error => return Err(error),
                },
                result => return Ok(result?),
            }
            let jitter = Duration::from_millis(self.store.seed() % wait.as_millis() as u64);
            tokio::time::sleep(wait + jitter / 2).await;
            wait = (wait * 2).min(LONGEST_WAIT);
        }
    }

    pub(crate) async fn get(&self, path: &Path) -> Result<Option<Object>> {
        let get = || async {
            let result = self.objects.get(path).await?;
            Ok(Object { meta: result.meta.clone(), bytes: result.bytes().await? })
        };
        self.patiently(|| async { found(get().await) }).await
    }

    /// An object that the database cannot do without.
    pub(crate) async fn require(&self, path: &Path) -> Result<Object> {
        self.get(path).await?.ok_or_else(|| Error::damaged(path, "is missing"))
    }

    pub(crate) async fn head(&self, path: &Path) -> Result<Option<ObjectMeta>> {
        self.patiently(|| async { found(self.objects.head(path).await) }).await
    }

    /// Whether the object was absent.
    pub(crate) async fn create(&self, path: &Path, bytes: Bytes) -> Result<bool> {
        let create = || self.objects.put_opts(path, bytes.clone().into(), PutMode::Create.into());
        self.patiently(|| async { was_absent(create().await) }).await
    }

    /// Whether the store takes a create of `object`, which exists, byte for byte.
    pub(crate) async fn recreate(&self, object: &Object) -> Result<bool> {
        let (path, bytes) = (&object.meta.location, &object.bytes);
        let create = || self.objects.send(path, bytes.clone().into(), PutMode::Create.into());
        self.patiently(|| async { was_absent(create().await) }).await
    }

    pub(crate) async fn list(&self, folder: &str) -> Result<Vec<ObjectMeta>> {
        let folder = Path::from(folder);
        self.patiently(|| self.objects.list(Some(&folder)).try_collect()).await
    }

    /// The objects of `series` after the id `after`.
    pub(crate) async fn series(
        &self,
        series: Series,
        after: u64,
    ) -> Result<BTreeMap<u64, ObjectMeta>> {
        let (folder, offset) = (Path::from(series.folder()), series.path(after));
        let list = || match after {
            0 => self.objects.list(Some(&folder)).try_collect::<Vec<_>>(),
            _ => self.objects.list_with_offset(Some(&folder), &offset).try_collect(),
        };
        let numbered = |meta: ObjectMeta| Some((Series::of(&meta.location)?.1, meta));
        let listed = self.patiently(list).await?;
        if listed.iter().any(|meta| meta.location.as_ref() == UNFINISHED) {
            return Err(Error::io(
                Kind::Corruption,
                format!(
                    "a backup, restore or repair of the database is incomplete, as {UNFINISHED} \
                     shows. Wait for it, or run it again if it was interrupted"
                ),
            ));
        }
        Ok(listed.into_iter().filter_map(numbered).filter(|(id, _)| *id > after).collect())
    }
}
