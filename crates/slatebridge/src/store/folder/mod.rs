//! `If-Match` for the objects of the commit log, where they are local files, and the syncs
//! that a folder needs beyond those of each write.

mod durable;
pub mod swap;

use std::fmt;
use std::io::{self, Read};
use std::sync::Arc;

use async_trait::async_trait;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use slatedb::object_store::local::LocalFileSystem;
use slatedb::object_store::path::Path;
use slatedb::object_store::{
    CopyOptions, Error, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload,
    ObjectMeta, ObjectStore, PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult,
    RenameOptions, Result,
};
use tokio::task::spawn_blocking;

use durable::Names;
use swap::{Swap, digest};

const DELETES_PER_SYNC: usize = 1024;

/// For a file directly under `log/`, a GET gives the content's digest as the ETag, and a
/// PUT can be conditional on it. Every other request passes through.
#[derive(Debug)]
pub(super) struct Folder {
    files: Arc<dyn ObjectStore>,
    log: Path,
    /// If so, a PUT gives the digest too. Otherwise the next that relies on its ETag is
    /// refused, and the log reads the file.
    is_surely_local: bool,
    /// Absent for a store of the caller's, whose paths may lead anywhere.
    names: Option<Arc<Names>>,
}

fn failed(error: io::Error) -> Error {
    Error::Generic { store: "folder", source: Box::new(error) }
}

impl Folder {
    /// The file system, with fsync. Paths are absolute, and the database is at `root`.
    pub(super) fn new(root: &Path) -> Self {
        let files = Arc::new(LocalFileSystem::new().with_fsync(true));
        let names = Some(Arc::new(Names::new(root)));
        Self { is_surely_local: true, names, ..Self::around(files, root) }
    }

    /// A store of the caller's, which may be a folder.
    pub(super) fn around(files: Arc<dyn ObjectStore>, root: &Path) -> Self {
        Self { files, log: root.clone().join("log"), is_surely_local: false, names: None }
    }

    async fn before_write(&self, location: &Path) -> Result<()> {
        match self.names.clone() {
            Some(names) => names.before_write(location).await,
            None => Ok(()),
        }
    }

    fn is_in_log(&self, location: &Path) -> bool {
        location.prefix_match(&self.log).is_some_and(|rest| rest.count() == 1)
    }

    /// Whether it was replaced, or `None` if it is no local file.
    async fn replace(
        &self,
        location: &Path,
        expected: String,
        content: PutPayload,
    ) -> Result<Option<bool>> {
        let file = match self.files.get_opts(location, GetOptions::default()).await {
            Err(Error::NotFound { .. }) => return Ok(Some(false)),
            object => object?.payload,
        };
        let GetResultPayload::File(_, file) = file else { return Ok(None) };
        let swap = Swap::new(file, expected, content);
        spawn_blocking(|| swap.run()).await?.map(Some).map_err(failed)
    }
}

#[async_trait]
impl ObjectStore for Folder {
    async fn put_opts(
        &self,
        location: &Path,
        payload: PutPayload,
        options: PutOptions,
    ) -> Result<PutResult> {
        self.before_write(location).await?;
        if !self.is_in_log(location) {
            return self.files.put_opts(location, payload, options).await;
        }
        let (mode, e_tag) =
            (options.mode.clone(), || Some(digest(payload.iter().map(|part| &part[..]))));
        match (self.files.put_opts(location, payload.clone(), options).await, mode) {
            (Ok(stored), _) if self.is_surely_local => Ok(PutResult { e_tag: e_tag(), ..stored }),
            (Err(unable @ Error::NotImplemented { .. }), PutMode::Update(expected)) => {
                let expected = expected.e_tag.unwrap_or_default();
                if self.replace(location, expected, payload.clone()).await?.ok_or(unable)? {
                    return Ok(PutResult {
                        e_tag: e_tag(),
                        version: None,
                        extensions: Default::default(),
                    });
                }
                let source = "the file has changed, or another process is changing it".into();
                Err(Error::Precondition { path: location.to_string(), source })
            }
            (result, _) => result,
        }
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let is_whole = !options.head && options.range.is_none();
        let object = self.files.get_opts(location, options.clone()).await?;
        let mut file = match object.payload {
            GetResultPayload::File(file, _) if is_whole && self.is_in_log(location) => file,
            _ => return Ok(object),
        };
        let read = move || {
            let mut content = Vec::new();
            file.read_to_end(&mut content).map(|_| content)
        };
        let content = spawn_blocking(read).await?.map_err(failed)?;
        let meta = ObjectMeta { e_tag: Some(digest([&content[..]])), ..object.meta };
        options.check_preconditions(&meta)?;
        let payload = GetResultPayload::Stream(stream::iter([Ok(content.into())]).boxed());
        Ok(GetResult { payload, meta, ..object })
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.before_write(location).await?;
        self.files.put_multipart_opts(location, options).await
    }

    fn delete_stream(
        &self,
        locations: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let Some(names) = self.names.clone() else { return self.files.delete_stream(locations) };
        let files = self.files.clone();
        let batches = locations.ready_chunks(DELETES_PER_SYNC).then(move |batch| {
            let (names, files) = (names.clone(), files.clone());
            async move {
                match names.before_delete().await {
                    Ok(()) => files.delete_stream(stream::iter(batch).boxed()),
                    Err(error) => stream::iter([Err::<Path, _>(error)]).boxed(),
                }
            }
        });
        batches.flatten().boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.files.list(prefix)
    }

    fn list_with_offset(
        &self,
        prefix: Option<&Path>,
        offset: &Path,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        self.files.list_with_offset(prefix, offset)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.files.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.before_write(to).await?;
        self.files.copy_opts(from, to, options).await
    }

    async fn rename_opts(&self, from: &Path, to: &Path, options: RenameOptions) -> Result<()> {
        self.before_write(to).await?;
        self.files.rename_opts(from, to, options).await
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.files, f)
    }
}
