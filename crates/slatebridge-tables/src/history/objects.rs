//! Requests for the objects that are neither SlateDB's nor the log's. Each waits out an outage.

use std::ops::Range;

use bytes::Bytes;
use futures::future::{BoxFuture, ready};
use futures::{StreamExt, TryStreamExt, stream};
use slatebridge::Kind;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{self, ObjectMeta, ObjectStoreExt, PutMode};

use super::History;
use crate::format::{BLOBS_FOLDER, BlobId};
use crate::{Error, Result};

impl History {
    pub(crate) async fn patiently<T, F>(&self, request: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut failures = 0_u32;
        loop {
            if self.closed.is_cancelled() {
                return Err(Error::closed());
            }
            match request().await {
                Err(error) if error.kind() == Some(Kind::Unavailable) => {}
                result => return result,
            }
            self.environment.back_off(failures).await;
            failures = failures.saturating_add(1);
        }
    }

    pub(super) fn get<'a>(&'a self, path: &'a Path) -> BoxFuture<'a, Result<Option<Bytes>>> {
        Box::pin(self.patiently(move || async move {
            match self.store.objects().get(path).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => Ok(Some(found?.bytes().await?)),
            }
        }))
    }

    /// Gives fewer bytes if the object ends too soon.
    pub(super) async fn get_range(&self, path: &Path, range: Range<u64>) -> Result<Option<Bytes>> {
        let objects = self.store.objects();
        self.patiently(|| async {
            match objects.get_range(path, range.clone()).await {
                Ok(bytes) => Ok(Some(bytes)),
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                // Each store refuses a range past the end in its own words.
                Err(error) => match objects.head(path).await {
                    Ok(object) if object.size < range.end => Ok(Some(Bytes::new())),
                    _ => Err(error.into()),
                },
            }
        })
        .await
    }

    /// Deletes external blobs. False if some are left.
    pub(crate) async fn delete(&self, blobs: &[BlobId]) -> bool {
        let paths: Vec<_> = blobs.iter().map(|id| Ok(id.path())).collect();
        let mut deletions =
            self.store.optional_objects().delete_stream(stream::iter(paths).boxed());
        while let Some(deleted) = deletions.next().await {
            match deleted {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => {
                    log::warn!("deleting from {BLOBS_FOLDER}/ failed, so a sweep will: {error}");
                    return false;
                }
            }
        }
        true
    }

    /// Stores an object whose name no one else uses.
    pub(crate) fn create(&self, path: Path, bytes: Bytes) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.log.check()?;
            let objects = self.store.objects();
            self.patiently(|| async {
                match objects.put_opts(&path, bytes.clone().into(), PutMode::Create.into()).await {
                    // An earlier attempt may have stored it, and in a folder not have synced it.
                    Err(object_store::Error::AlreadyExists { .. })
                        if self.store.folder().is_some() =>
                    {
                        Ok(objects.put(&path, bytes.clone().into()).await.map(drop)?)
                    }
                    Err(object_store::Error::AlreadyExists { .. }) => {
                        let cause = format!("{path} was refused, and is not stored");
                        let unstored = slatebridge::Error::io(Kind::Unavailable, cause).into();
                        self.get(&path)
                            .await?
                            .filter(|stored| *stored == bytes)
                            .map(drop)
                            .ok_or(unstored)
                    }
                    result => Ok(result.map(drop)?),
                }
            })
            .await
        })
    }

    /// Whether `folder` has an object that is named by a number, as cells and manifests are.
    pub(crate) async fn has_numbered(&self, folder: &str) -> Result<bool> {
        let is_numbered = |object: &ObjectMeta| {
            let name = object.location.filename().unwrap_or_default();
            ready(name.trim_end_matches(".manifest").parse::<u64>().is_ok())
        };
        self.patiently(|| async {
            let mut objects =
                self.store.objects().list(Some(&folder.into())).try_filter(is_numbered);
            Ok(objects.try_next().await?.is_some())
        })
        .await
    }
}
