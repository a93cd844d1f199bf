//! A database as it would be after a copy or a repair, which can be opened before it is stored.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use slatebridge::Store;
use slatebridge::object_store::memory::InMemory;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    ObjectStoreExt, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use slatebridge_tables::stored::BLOBS;

/// The objects that say which state a database has: manifests, the WAL and the log.
pub(crate) type Tail = BTreeMap<Path, Bytes>;

/// Has a tail in memory, and the sorted files and blobs of a real store.
#[derive(Clone)]
pub(crate) struct Draft {
    tail: Arc<InMemory>,
    bulk: Arc<dyn ObjectStore>,
    name: Arc<str>,
}

impl Draft {
    pub(crate) async fn new(bulk: &Store, tail: &Tail) -> slatebridge::Result<Self> {
        let name = bulk.to_string().into();
        let draft = Self { tail: Arc::default(), bulk: bulk.objects(), name };
        for (path, bytes) in tail {
            draft.tail.put(path, bytes.clone().into()).await?;
        }
        Ok(draft)
    }

    pub(crate) fn store(&self) -> Store {
        Store::new(Arc::new(self.clone()), Path::ROOT)
    }

    /// The tail, with what has been written to it.
    pub(crate) async fn into_tail(self) -> slatebridge::Result<Tail> {
        let mut tail = Tail::new();
        for meta in self.tail.list(None).try_collect::<Vec<_>>().await? {
            tail.insert(meta.location.clone(), self.tail.get(&meta.location).await?.bytes().await?);
        }
        Ok(tail)
    }

    fn holder(&self, path: Option<&Path>) -> Arc<dyn ObjectStore> {
        match path.and_then(|path| path.parts().next()) {
            Some(folder) if ["compacted", BLOBS].contains(&folder.as_ref()) => self.bulk.clone(),
            _ => self.tail.clone(),
        }
    }
}

#[async_trait]
impl ObjectStore for Draft {
    async fn put_opts(&self, at: &Path, payload: PutPayload, how: PutOptions) -> Result<PutResult> {
        self.holder(Some(at)).put_opts(at, payload, how).await
    }

    async fn put_multipart_opts(
        &self,
        at: &Path,
        how: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.holder(Some(at)).put_multipart_opts(at, how).await
    }

    async fn get_opts(&self, at: &Path, how: GetOptions) -> Result<GetResult> {
        self.holder(Some(at)).get_opts(at, how).await
    }

    /// The bulk is not the draft's to delete.
    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.tail.delete_stream(paths).boxed()
    }

    fn list(&self, folder: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.holder(folder).list(folder)
    }

    async fn list_with_delimiter(&self, folder: Option<&Path>) -> Result<ListResult> {
        self.holder(folder).list_with_delimiter(folder).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, how: CopyOptions) -> Result<()> {
        self.holder(Some(to)).copy_opts(from, to, how).await
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
