//! A bucket that outlives its first credentials, and is found in whichever region it is.
//!
//! A request that is refused for either reason has changed nothing, so it is sent again.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::ready;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use slatedb::object_store::path::Path;
use slatedb::object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use tokio::time::Instant;

use super::client::Client;
use super::login::Login;
use super::{Lookup, Options, Provider};
use crate::store::answer::Rejection;
use crate::store::failure::describe;
use crate::store::secrets::Secrets;

/// Enough for a region, a replaced secret and its refreshed token.
const MOST_MENDS: u32 = 3;

#[derive(Clone)]
pub(crate) struct Bucket(Arc<Login>);

impl Bucket {
    /// `url` is the scheme and the bucket alone.
    pub(in crate::store) fn connect(
        provider: Provider,
        url: String,
        options: Options,
        host: Option<Lookup>,
    ) -> crate::Result<(Self, Secrets)> {
        let login = Login::new(provider, url, options, host)?;
        let secrets = login.client().secrets.clone();
        Ok((Self(Arc::new(login)), secrets))
    }

    async fn send<T, Request: Future<Output = Result<T>>>(
        &self,
        request: impl Fn(Arc<dyn ObjectStore>) -> Request,
    ) -> Result<T> {
        let mut mends = 0;
        loop {
            let (client, sent) = (self.0.client(), Instant::now());
            let error = match request(client.objects.clone()).await {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            match Rejection::within(&error).and_then(|rejection| rejection.remedy.clone()) {
                Some(remedy)
                    if mends < MOST_MENDS
                        && self.0.mend(&client, sent, remedy.clone()).boxed().await =>
                {
                    mends += 1
                }
                _ => return Err(client.cleared(error)),
            }
        }
    }

    /// Only the first page is asked for again.
    fn listing(
        &self,
        prefix: Option<&Path>,
        offset: Option<&Path>,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        let (bucket, prefix, offset) = (self.clone(), prefix.cloned(), offset.cloned());
        let unordered = self.0.client().is_directory_bucket;
        let first_page = async move {
            let begin = |objects: Arc<dyn ObjectStore>| {
                let mut items = match offset.as_ref().filter(|_| !unordered) {
                    Some(offset) => objects.list_with_offset(prefix.as_ref(), offset),
                    None => objects.list(prefix.as_ref()),
                };
                async move {
                    Ok(match items.try_next().await? {
                        Some(first) => stream::once(ready(Ok(first))).chain(items).boxed(),
                        None => stream::empty().boxed(),
                    })
                }
            };
            let items = bucket.send(begin).await?;
            if !unordered {
                return Ok::<_, Error>(items);
            }
            let mut all: Vec<ObjectMeta> = items.try_collect().await?;
            all.retain(|item| offset.as_ref().is_none_or(|offset| item.location > *offset));
            all.sort_by(|one, other| one.location.cmp(&other.location));
            Ok(stream::iter(all).map(Ok).boxed())
        };
        let login = self.0.clone();
        first_page.try_flatten_stream().map_err(move |error| login.client().cleared(error)).boxed()
    }
}

impl Client {
    /// The layers above know only the first client's credentials, and a URL may hold this one's.
    fn cleared(&self, error: Error) -> Error {
        if Rejection::within(&error).is_some() {
            return error;
        }
        let told = describe(&error);
        let source = self.secrets.remove_from(&told);
        match error {
            _ if source == told => error,
            Error::Generic { store, .. } => Error::Generic { store, source: source.into() },
            Error::NotFound { path, .. } => Error::NotFound { path, source: source.into() },
            Error::AlreadyExists { path, .. } => {
                Error::AlreadyExists { path, source: source.into() }
            }
            Error::Precondition { path, .. } => Error::Precondition { path, source: source.into() },
            Error::NotModified { path, .. } => Error::NotModified { path, source: source.into() },
            _ => error,
        }
    }
}

#[async_trait]
impl ObjectStore for Bucket {
    async fn put_opts(
        &self,
        location: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.send(|objects| {
            let (payload, options) = (payload.clone(), options.clone());
            async move { objects.put_opts(location, payload, options).await }
        })
        .await
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.send(|objects| {
            let options = options.clone();
            async move { objects.put_multipart_opts(location, options).await }
        })
        .await
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        self.send(|objects| {
            let options = options.clone();
            async move { objects.get_opts(location, options).await }
        })
        .await
    }

    /// What is not deleted now is deleted later, so a refusal here mends nothing.
    fn delete_stream(
        &self,
        locations: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let client = self.0.client();
        client.objects.delete_stream(locations).map_err(move |error| client.cleared(error)).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.listing(prefix, None)
    }

    fn list_with_offset(
        &self,
        prefix: Option<&Path>,
        offset: &Path,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        self.listing(prefix, Some(offset))
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.send(|objects| async move { objects.list_with_delimiter(prefix).await }).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.send(|objects| {
            let options = options.clone();
            async move { objects.copy_opts(from, to, options).await }
        })
        .await
    }
}

// The clients' own `Debug` prints their credentials.
impl fmt::Debug for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0.client().objects, f)
    }
}
