//! The object store as SlateDB sees it.

use std::fmt;
use std::future::Future;
use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use slatedb::object_store::path::Path;
use slatedb::object_store::{
    CopyOptions, Error, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload,
    ObjectMeta, ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
    UploadPart,
};
use tokio_util::sync::CancellationToken;

use super::failure::Failures;
use super::wal::{self, WalState};

/// Passes every error through [`Failures`], follows the WAL, and can be cut off.
pub(crate) struct Watched {
    objects: Arc<dyn ObjectStore>,
    watch: Watch,
    pub(crate) wal: WalState,
}

#[derive(Clone)]
struct Watch {
    failures: Arc<Failures>,
    cut_off: CancellationToken,
}

/// One of the few errors that SlateDB does not retry.
fn cut_off() -> Error {
    Error::NotSupported { source: "the database is closed".into() }
}

impl Watch {
    async fn request<T>(&self, request: impl Future<Output = Result<T>>) -> Result<T> {
        let result = self.cut_off.run_until_cancelled(request).await.ok_or_else(cut_off)?;
        result.map_err(|error| self.failures.record(error))
    }

    fn stream<T: Send + 'static>(
        &self,
        items: BoxStream<'static, Result<T>>,
    ) -> BoxStream<'static, Result<T>> {
        stream::try_unfold((self.clone(), items), |(watch, mut items)| async {
            let item = watch.request(items.try_next()).await?;
            Ok(item.map(|item| (item, (watch, items))))
        })
        .boxed()
    }
}

impl Watched {
    pub(super) fn new(objects: Arc<dyn ObjectStore>, failures: Arc<Failures>) -> Self {
        Self {
            objects,
            watch: Watch { failures, cut_off: CancellationToken::new() },
            wal: WalState::default(),
        }
    }

    /// Cancelling this token fails every request, in flight or to come, which is
    /// the only way to end SlateDB's retries and its polling. WAL data is exempt:
    /// commits wait to learn what became of it.
    pub(crate) fn cut_off(&self) -> &CancellationToken {
        &self.watch.cut_off
    }
}

#[async_trait]
impl ObjectStore for Watched {
    async fn put_opts(
        &self,
        location: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        let (wal_id, bytes) = (wal::object_id(location), payload.content_length());
        let stored = if wal_id.is_some() && bytes > 0 {
            let result = self.wal.put(&*self.objects, location, payload, options).await;
            result.map_err(|error| self.watch.failures.record(error))?
        } else {
            self.watch.request(self.objects.put_opts(location, payload, options)).await?
        };
        if let Some(id) = wal_id {
            self.wal.stored(id, bytes);
        }
        Ok(stored)
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        let upload = self.watch.request(self.objects.put_multipart_opts(location, options)).await?;
        Ok(Box::new(Upload { upload, watch: self.watch.clone() }))
    }

    /// Reads the body too. SlateDB retries a failed request, but a connection
    /// that broke in the middle of a manifest would close the database.
    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let head = options.head;
        let whole = async {
            let result = self.objects.get_opts(location, options).await?;
            if head {
                return Ok(result);
            }
            let (meta, range) = (result.meta.clone(), result.range.clone());
            let (attributes, extensions) = (result.attributes.clone(), result.extensions.clone());
            let payload =
                GetResultPayload::Stream(stream::iter([Ok(result.bytes().await?)]).boxed());
            Ok(GetResult { payload, meta, range, attributes, extensions })
        };
        self.watch.request(whole).await
    }

    fn delete_stream(
        &self,
        locations: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        // Unlike a listing, this goes on after an error.
        let failures = self.watch.failures.clone();
        let deleted =
            self.objects.delete_stream(locations).map_err(move |error| failures.record(error));
        deleted.take_until(self.watch.cut_off.clone().cancelled_owned()).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.watch.stream(self.objects.list(prefix))
    }

    fn list_with_offset(
        &self,
        prefix: Option<&Path>,
        offset: &Path,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        self.watch.stream(self.objects.list_with_offset(prefix, offset))
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.watch.request(self.objects.list_with_delimiter(prefix)).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.watch.request(self.objects.copy_opts(from, to, options)).await
    }
}

struct Upload {
    upload: Box<dyn MultipartUpload>,
    watch: Watch,
}

#[async_trait]
impl MultipartUpload for Upload {
    fn put_part(&mut self, data: PutPayload) -> UploadPart {
        let (part, watch) = (self.upload.put_part(data), self.watch.clone());
        async move { watch.request(part).await }.boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        self.watch.request(self.upload.complete()).await
    }

    async fn abort(&mut self) -> Result<()> {
        self.upload.abort().map_err(|error| self.watch.failures.record(error)).await
    }
}

// The clients' own `Debug` prints their credentials.
impl fmt::Debug for Watched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Upload")
    }
}

impl fmt::Display for Watched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.objects.fmt(f)
    }
}
