//! The object store as SlateDB sees it.

mod delete;
mod read;
mod write;

use std::fmt;
use std::future::Future;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use slatedb::object_store::path::Path;
use slatedb::object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta,
    ObjectStore, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result, UploadPart,
};
use tokio_util::sync::CancellationToken;

use super::failure::{Verb, lasting};
use super::names::Series;
use super::wal::WalState;
use super::{Inspected, Store};
pub(crate) use delete::Undeletable;
pub(crate) use read::SortedFiles;

/// The most that S3 takes in one request.
const DELETES_AT_ONCE: usize = 1000;

/// Judges every answer, seals and checks what SlateDB leaves unchecked, follows
/// the WAL, and can be cut off.
pub(crate) struct Watched {
    watch: Watch,
    /// Marks the objects that this view seals.
    author: u64,
    pub(crate) wal: WalState,
    pub(crate) sorted_files: SortedFiles,
    pub(crate) inspected: Mutex<Inspected>,
    /// In a view for SlateDB, whether the manifests that it writes get the mark of format 2.
    /// It makes each from the one before, so having read a mark is enough to keep it.
    marks: Option<AtomicBool>,
}

#[derive(Clone)]
struct Watch {
    store: Store,
    cut_off: CancellationToken,
}

/// One of the few errors that SlateDB does not retry.
fn cut_off() -> Error {
    Error::NotSupported { source: "the database is closed".into() }
}

impl Watch {
    async fn request<T>(
        &self,
        verb: Verb,
        path: &Path,
        request: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.store.check().map_err(lasting)?;
        let result = self.cut_off.run_until_cancelled(request).await.ok_or_else(cut_off)?;
        self.store.failures.record(verb, path, result)
    }

    async fn admit_write(&self) -> Result<()> {
        let Some(seen) = self.store.seen() else { return Ok(()) };
        let admitted = self.cut_off.run_until_cancelled(seen.admit_write()).await;
        admitted.ok_or_else(cut_off)?.map_err(lasting)
    }

    /// Leaves out the marker that some tools put in place of an empty folder.
    fn listing(
        &self,
        folder: Option<&Path>,
        items: BoxStream<'static, Result<ObjectMeta>>,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        let state = (self.clone(), folder.cloned().unwrap_or_default(), items);
        let next = |(watch, folder, mut items): (Self, Path, BoxStream<'static, _>)| async move {
            loop {
                match watch.request(Verb::List, &folder, items.try_next()).await? {
                    Some(ObjectMeta { location, .. }) if location == folder => {}
                    item => return Ok(item.map(|item| (item, (watch, folder, items)))),
                }
            }
        };
        stream::try_unfold(state, next).boxed()
    }
}

impl Watched {
    /// A view for SlateDB comes with `sorted_files`.
    pub(super) fn new(store: Store, sorted_files: Option<SortedFiles>) -> Self {
        Self {
            author: store.seed(),
            watch: Watch { store, cut_off: CancellationToken::new() },
            wal: WalState::default(),
            marks: sorted_files.as_ref().map(|_| AtomicBool::new(false)),
            sorted_files: sorted_files.unwrap_or_default(),
            inspected: Mutex::default(),
        }
    }

    /// Cancelling this token fails every request, in flight or to come, which is
    /// the only way to end SlateDB's retries and its polling. WAL data that has been
    /// sent is exempt: commits wait to learn what became of it.
    pub(crate) fn cut_off(&self) -> &CancellationToken {
        &self.watch.cut_off
    }

    /// Every manifest that SlateDB writes from now on has the mark.
    pub(crate) fn use_format_2(&self) {
        self.marks.iter().for_each(|marks| marks.store(true, SeqCst));
    }

    pub(crate) fn is_format_2(&self) -> bool {
        self.marks.as_ref().is_some_and(|marks| marks.load(SeqCst))
    }

    fn objects(&self) -> &dyn ObjectStore {
        &*self.watch.store.objects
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
        self.inspected.lock().note_write(location);
        self.watch.admit_write().await?;
        self.write(location, payload, options).await
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.watch.admit_write().await?;
        let upload = self.objects().put_multipart_opts(location, options);
        let upload = self.watch.request(Verb::Overwrite, location, upload).await?;
        Ok(Box::new(Upload { upload, watch: self.watch.clone(), location: location.clone() }))
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        let inspected = self.inspected.lock().get(location, &options);
        let has_start = !options.head && options.range.is_none();
        let object = match inspected {
            Some(answer) => answer?,
            None => self.read(location, options).await?,
        };
        match Series::of(location) {
            Some((Series::Manifest, _)) if has_start && self.marks.is_some() => {
                self.unmark(object).await
            }
            _ => Ok(object),
        }
    }

    fn delete_stream(
        &self,
        locations: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let (gate, watch) = (self.watch.clone(), self.watch.clone());
        let admitted = locations.and_then(move |location| {
            let gate = gate.clone();
            async move { gate.admit_write().await.map(|()| location) }
        });
        // Unlike a listing, this goes on after an error.
        let deleted = admitted.ready_chunks(DELETES_AT_ONCE).flat_map(move |locations| {
            let watch = watch.clone();
            async move { stream::iter(watch.delete(locations).await) }.flatten_stream()
        });
        deleted.take_until(self.watch.cut_off.clone().cancelled_owned()).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        if prefix.is_some_and(|prefix| prefix.as_ref() == Series::Manifest.folder())
            && let Some(listing) = self.inspected.lock().listing.take()
        {
            return stream::iter(listing).map(Ok).boxed();
        }
        self.watch.listing(prefix, self.objects().list(prefix))
    }

    fn list_with_offset(
        &self,
        prefix: Option<&Path>,
        offset: &Path,
    ) -> BoxStream<'static, Result<ObjectMeta>> {
        self.watch.listing(prefix, self.objects().list_with_offset(prefix, offset))
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let listing = self.objects().list_with_delimiter(prefix);
        self.watch.request(Verb::List, prefix.unwrap_or(&Path::ROOT), listing).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.watch.admit_write().await?;
        self.watch.request(Verb::Copy, to, self.objects().copy_opts(from, to, options)).await
    }
}

struct Upload {
    upload: Box<dyn MultipartUpload>,
    watch: Watch,
    location: Path,
}

#[async_trait]
impl MultipartUpload for Upload {
    fn put_part(&mut self, data: PutPayload) -> UploadPart {
        let part = self.upload.put_part(data);
        let (watch, location) = (self.watch.clone(), self.location.clone());
        async move { watch.request(Verb::Overwrite, &location, part).await }.boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        self.watch.request(Verb::Overwrite, &self.location, self.upload.complete()).await
    }

    async fn abort(&mut self) -> Result<()> {
        self.watch.store.failures.record(Verb::Delete, &self.location, self.upload.abort().await)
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
        fmt::Display::fmt(self.objects(), f)
    }
}
