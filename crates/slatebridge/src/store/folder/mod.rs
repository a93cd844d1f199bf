//! A local folder as an object store, with `If-Match` for the objects of the commit log.

pub mod swap;

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::{fmt, time};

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

use swap::{Swap, digest};

/// Directly under `log/`, a GET and a PUT give the content's digest as the ETag, and
/// a PUT can be conditional on it. All else is the plain file system, with fsync.
#[derive(Debug)]
pub(super) struct Folder {
    files: LocalFileSystem,
    log: Path,
}

fn failed(error: io::Error) -> Error {
    Error::Generic { store: "folder", source: Box::new(error) }
}

impl Folder {
    /// Paths are absolute, and the database is at `root`.
    pub(super) fn new(root: &Path) -> Self {
        Self { files: LocalFileSystem::new().with_fsync(true), log: root.clone().join("log") }
    }

    /// The file, if `location` is one of the log's.
    fn log_file(&self, location: &Path) -> Option<PathBuf> {
        let is_in_log = location.prefix_match(&self.log)?.count() == 1;
        is_in_log.then(|| self.files.path_to_filesystem(location).ok())?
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
        let file = self.log_file(location);
        let (Some(folder), Some(name)) =
            (file.as_ref().and_then(|f| f.parent()), location.filename())
        else {
            return self.files.put_opts(location, payload, options).await;
        };
        let e_tag = Some(digest(payload.iter().map(|part| &part[..])));
        let PutMode::Update(expected) = options.mode else {
            return Ok(PutResult {
                e_tag,
                ..self.files.put_opts(location, payload, options).await?
            });
        };
        let swap = Swap::new(folder, name, expected.e_tag.unwrap_or_default(), payload);
        if spawn_blocking(|| swap.run()).await?.map_err(failed)? {
            return Ok(PutResult { e_tag, version: None, extensions: Default::default() });
        }
        let source = "the file has changed, or another process is changing it".into();
        Err(Error::Precondition { path: location.to_string(), source })
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let is_whole = !options.head && options.range.is_none();
        let Some(file) = self.log_file(location).filter(|_| is_whole) else {
            return self.files.get_opts(location, options).await;
        };
        let read = move || -> io::Result<(Vec<u8>, time::SystemTime)> {
            let (mut file, mut content) = (File::open(file)?, Vec::new());
            file.read_to_end(&mut content)?;
            Ok((content, file.metadata()?.modified()?))
        };
        let (content, modified) =
            spawn_blocking(read).await?.map_err(|error| match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::IsADirectory => {
                    Error::NotFound { path: location.to_string(), source: Box::new(error) }
                }
                _ => failed(error),
            })?;
        let meta = ObjectMeta {
            location: location.clone(),
            last_modified: modified.into(),
            size: content.len() as u64,
            e_tag: Some(digest([&content[..]])),
            version: None,
        };
        options.check_preconditions(&meta)?;
        Ok(GetResult {
            payload: GetResultPayload::Stream(stream::iter([Ok(content.into())]).boxed()),
            range: 0..meta.size,
            meta,
            attributes: Default::default(),
            extensions: Default::default(),
        })
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.files.put_multipart_opts(location, options).await
    }

    fn delete_stream(
        &self,
        locations: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        self.files.delete_stream(locations)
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
        self.files.copy_opts(from, to, options).await
    }

    async fn rename_opts(&self, from: &Path, to: &Path, options: RenameOptions) -> Result<()> {
        self.files.rename_opts(from, to, options).await
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.fmt(f)
    }
}
