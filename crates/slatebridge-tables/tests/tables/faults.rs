//! An object store that records requests, and can hold or fail the WAL's.

use std::fmt;
use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use tokio::sync::watch;

/// What happens to writes of WAL objects that hold data.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Wal {
    #[default]
    Works,
    /// They wait, unsent.
    Held,
    /// They land, and the reply waits.
    ReplyHeld,
    /// They land, and the writer is told that it was fenced.
    FalselyFenced,
}

#[derive(Debug)]
pub struct Faults {
    inner: Arc<dyn ObjectStore>,
    requests: Arc<Mutex<Vec<String>>>,
    wal: watch::Sender<Wal>,
    held: watch::Sender<bool>,
    /// A lie that the next read of this object backs up.
    disowned: Mutex<Option<Path>>,
}

impl Faults {
    pub fn over(inner: Arc<dyn ObjectStore>) -> Arc<Self> {
        let (requests, wal, held, disowned) = Default::default();
        Arc::new(Self { inner, requests, wal, held, disowned })
    }

    pub fn set(&self, wal: Wal) {
        self.held.send_replace(false);
        self.wal.send_replace(wal);
    }

    pub async fn until_held(&self) {
        self.held.subscribe().wait_for(|held| *held).await.unwrap();
    }

    /// The requests since the last call, such as `PUT wal/…`.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock())
    }

    fn note(&self, verb: &str, path: &Path) {
        self.requests.lock().push(format!("{verb} {path}"));
    }

    async fn hold_while(&self, mode: Wal) {
        if *self.wal.borrow() == mode {
            self.held.send_replace(true);
            self.wal.subscribe().wait_for(|now| *now != mode).await.unwrap();
        }
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("faults")
    }
}

#[async_trait::async_trait]
impl ObjectStore for Faults {
    async fn put_opts(&self, path: &Path, data: PutPayload, opts: PutOptions) -> Result<PutResult> {
        self.note("PUT", path);
        if !path.as_ref().starts_with("wal/") || data.content_length() == 0 {
            return self.inner.put_opts(path, data, opts).await;
        }
        self.hold_while(Wal::Held).await;
        let result = self.inner.put_opts(path, data, opts).await?;
        self.hold_while(Wal::ReplyHeld).await;
        if *self.wal.borrow() == Wal::FalselyFenced {
            self.set(Wal::Works);
            *self.disowned.lock() = Some(path.clone());
            return Err(Error::AlreadyExists { path: path.to_string(), source: "a lie".into() });
        }
        Ok(result)
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        opts: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.note("PUT", path);
        self.inner.put_multipart_opts(path, opts).await
    }

    async fn get_opts(&self, path: &Path, mut opts: GetOptions) -> Result<GetResult> {
        self.note("GET", path);
        if self.disowned.lock().take_if(|disowned| disowned == path).is_some() {
            opts.range = Some((0..1).into());
        }
        self.inner.get_opts(path, opts).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let requests = self.requests.clone();
        let note = move |path: &Path| requests.lock().push(format!("DELETE {path}"));
        self.inner.delete_stream(paths.inspect_ok(note).boxed())
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.note("LIST", prefix.unwrap_or(&Path::ROOT));
        self.inner.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.note("LIST", prefix.unwrap_or(&Path::ROOT));
        self.inner.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, opts: CopyOptions) -> Result<()> {
        self.note("PUT", to);
        self.inner.copy_opts(from, to, opts).await
    }
}
