//! A store that records and fails requests, and a caller that keeps the log's payloads.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use slatebridge::object_store::memory::InMemory;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{self as os, ObjectStore, ObjectStoreExt, PutMode};
use slatebridge::{Config, Kind, Result, Store};
use slatebridge_log::{Appended, Log, Mark, Options, Read, Turn};
use tokio::time::{Instant, sleep};

pub const ORIGIN: Mark = Mark { log: 77, position: 0, id: 77 };

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Stores nothing, and says that the object exists, as a 409 does.
    Conflict,
    /// Stores the object, and says that it exists, as a retry does that meets its first attempt.
    RefuseStored,
    Fail,
    LoseReply,
    Forbid,
    IgnoreCondition,
}

type Rule = Box<dyn FnMut(&str, &PutMode) -> Option<Fault> + Send>;

#[derive(Default)]
pub struct Traffic {
    requests: Mutex<Vec<String>>,
    pub writes: Mutex<Vec<(String, Instant)>>,
    pub latency: Mutex<Duration>,
    /// So many GETs from now on never return.
    pub hanging_gets: Mutex<u32>,
    rule: Mutex<Option<Rule>>,
}

impl Traffic {
    /// The requests since the last call.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock())
    }

    pub fn on_put(&self, rule: impl FnMut(&str, &PutMode) -> Option<Fault> + Send + 'static) {
        *self.rule.lock() = Some(Box::new(rule));
    }

    /// Fails the next PUTs of cells, one for each fault.
    pub fn fail(&self, faults: &[Fault]) {
        let mut faults = Vec::from(faults).into_iter();
        self.on_put(move |path, _| if path == "log/probe" { None } else { faults.next() });
    }

    async fn travel(&self) {
        let latency = *self.latency.lock();
        if !latency.is_zero() {
            sleep(latency / 2).await;
        }
    }
}

struct Layer(Arc<dyn ObjectStore>, Arc<Traffic>);

#[async_trait]
impl ObjectStore for Layer {
    async fn put_opts(
        &self,
        location: &Path,
        payload: os::PutPayload,
        mut options: os::PutOptions,
    ) -> os::Result<os::PutResult> {
        self.1.requests.lock().push(format!("PUT {location}"));
        self.1.travel().await;
        let fault =
            self.1.rule.lock().as_mut().and_then(|rule| rule(location.as_ref(), &options.mode));
        let (path, source) = (location.to_string(), "injected".into());
        let error = match fault {
            Some(Fault::Conflict) => return Err(os::Error::AlreadyExists { path, source }),
            Some(Fault::Fail) => return Err(os::Error::Generic { store: "test", source }),
            Some(Fault::Forbid) => return Err(os::Error::PermissionDenied { path, source }),
            Some(Fault::RefuseStored) => Some(os::Error::Precondition { path, source }),
            Some(Fault::LoseReply) => Some(os::Error::Generic { store: "test", source }),
            Some(Fault::IgnoreCondition) => {
                options.mode = PutMode::Overwrite;
                None
            }
            None => None,
        };
        let result = self.0.put_opts(location, payload, options).await;
        if result.is_ok() {
            self.1.writes.lock().push((location.to_string(), Instant::now()));
        }
        self.1.travel().await;
        error.map_or(result, Err)
    }

    async fn get_opts(
        &self,
        location: &Path,
        options: os::GetOptions,
    ) -> os::Result<os::GetResult> {
        self.1.requests.lock().push(format!("GET {location}"));
        let hanging = self.1.hanging_gets.lock().checked_sub(1);
        if let Some(left) = hanging {
            *self.1.hanging_gets.lock() = left;
            std::future::pending::<()>().await;
        }
        self.1.travel().await;
        let result = self.0.get_opts(location, options).await;
        self.1.travel().await;
        result
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, os::Result<os::ObjectMeta>> {
        self.1.requests.lock().push("LIST".into());
        self.0.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> os::Result<os::ListResult> {
        self.0.list_with_delimiter(prefix).await
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: os::PutMultipartOptions,
    ) -> os::Result<Box<dyn os::MultipartUpload>> {
        self.0.put_multipart_opts(location, options).await
    }

    fn delete_stream(
        &self,
        locations: BoxStream<'static, os::Result<Path>>,
    ) -> BoxStream<'static, os::Result<Path>> {
        self.0.delete_stream(locations)
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: os::CopyOptions) -> os::Result<()> {
        self.0.copy_opts(from, to, options).await
    }
}

impl fmt::Debug for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

/// A place for one log.
pub struct Site {
    store: Store,
    ring: u64,
    seeds: AtomicU64,
    pub traffic: Arc<Traffic>,
    _folder: Option<tempfile::TempDir>,
}

impl Site {
    pub fn memory(ring: u64) -> Self {
        Self::new(Store::new(Arc::new(InMemory::new()), Path::ROOT), ring, None)
    }

    pub async fn folder(ring: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let url = folder.path().to_str().unwrap();
        Self::new(
            Store::connect(url, "a b%20", &Config::default()).await.unwrap(),
            ring,
            Some(folder),
        )
    }

    /// A folder that the caller has made a store of.
    pub fn own_folder(ring: u64) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let files = os::local::LocalFileSystem::new_with_prefix(&folder).unwrap();
        Self::new(Store::new(Arc::new(files), "a/b".into()), ring, Some(folder))
    }

    fn new(store: Store, ring: u64, _folder: Option<tempfile::TempDir>) -> Self {
        Self { store, ring, seeds: AtomicU64::new(1), traffic: Arc::default(), _folder }
    }

    pub fn options(&self) -> Options {
        let (seed, start) = (self.seeds.fetch_add(1, Ordering::Relaxed), Instant::now());
        let clock = Arc::new(move || start.elapsed().as_millis() as u64);
        Options { ring: self.ring, seed, clock, ..Options::default() }
    }

    /// A process that has read nothing yet.
    pub fn open_with(&self, options: Options, mark: Mark) -> Caller {
        let store =
            self.store.clone().wrap(|objects| Arc::new(Layer(objects, self.traffic.clone())));
        Caller { log: Log::open(store, options), mark, payloads: Vec::new() }
    }

    pub fn open(&self, mark: Mark) -> Caller {
        self.open_with(self.options(), mark)
    }

    /// A process that has read the whole log.
    pub async fn attach(&self) -> Caller {
        let mut caller = self.open(ORIGIN);
        caller.read().await.unwrap();
        caller
    }

    pub async fn get(&self, path: &str) -> Bytes {
        self.store.objects().get(&path.into()).await.unwrap().bytes().await.unwrap()
    }

    /// Replaces or deletes an object behind the log's back.
    pub async fn set(&self, path: &str, content: Option<Bytes>) {
        match content {
            Some(content) => {
                _ = self.store.objects().put(&path.into(), content.into()).await.unwrap()
            }
            None => self.store.objects().delete(&path.into()).await.unwrap(),
        }
    }

    pub async fn copy(&self) -> Vec<(String, Bytes)> {
        let objects = self.store.objects().list(None).map_ok(|meta| meta.location.to_string());
        let read = |path: os::Result<String>| async {
            let path = path.unwrap();
            (path.clone(), self.get(&path).await)
        };
        let mut copy: Vec<_> = objects.then(read).collect().await;
        copy.sort();
        copy
    }

    pub async fn restore(&self, copy: &[(String, Bytes)]) {
        for (path, _) in self.copy().await {
            self.set(&path, None).await;
        }
        for (path, content) in copy {
            self.set(path, Some(content.clone())).await;
        }
    }
}

#[derive(Clone)]
pub struct Caller {
    pub log: Log,
    pub mark: Mark,
    pub payloads: Vec<String>,
}

impl Caller {
    /// Reads to the end. False if the next entry is gone.
    pub async fn read(&mut self) -> Result<bool> {
        loop {
            let (entries, is_end) = match self.log.read(self.mark).await? {
                Read::End(entries) => (entries, true),
                Read::More(entries) => (entries, false),
                Read::Gone => return Ok(false),
            };
            self.apply(entries);
            if is_end {
                return Ok(true);
            }
        }
    }

    pub fn apply(&mut self, entries: Vec<slatebridge_log::Entry>) {
        for entry in entries {
            assert_eq!(entry.mark.position, self.mark.position + 1);
            self.mark = entry.mark;
            let text = String::from_utf8(entry.payload.to_vec()).unwrap();
            self.payloads.extend((!text.is_empty()).then_some(text));
        }
    }

    /// One attempt, straight after the caller's mark.
    pub async fn append(&mut self, turn: &mut Turn, text: &str) -> Result<Appended> {
        let appended = turn.append(self.mark, text.to_owned().into()).await?;
        self.apply(self.log.known(self.mark));
        Ok(appended)
    }

    /// Appends at the end, wherever that is.
    pub async fn commit(&mut self, text: &str) -> Result<Mark> {
        let mut turn = self.log.turn().await?;
        loop {
            self.apply(self.log.known(self.mark));
            match self.append(&mut turn, text).await? {
                Appended::Landed(mark) => return Ok(mark),
                Appended::Lost => turn.renew().await?,
                other => panic!("{other:?}"),
            }
        }
    }

    /// Commits the numbers in turn, and pretends to fold each.
    pub async fn commit_folded(&mut self, numbers: std::ops::Range<u64>) {
        for number in numbers {
            let mark = self.commit(&number.to_string()).await.unwrap();
            self.log.note_folded(mark.position);
        }
    }
}

pub fn numbers(range: std::ops::Range<u64>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}

#[track_caller]
pub fn assert_names<T: fmt::Debug>(result: Result<T>, object: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == Kind::Corruption && error.message().contains(object), "{error:?}");
}
