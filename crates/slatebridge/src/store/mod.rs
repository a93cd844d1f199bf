//! The place where a database lives.

mod answer;
mod cloud;
mod create;
mod failure;
pub mod folder;
pub(crate) mod format;
mod http;
mod inspected;
mod location;
pub(crate) mod names;
mod requests;
pub(crate) mod seal;
mod secrets;
mod seen;
pub(crate) mod wal;
mod watched;

use std::fmt;
use std::future::Future;
use std::pin::pin;
use std::sync::Arc;
use std::time::SystemTime;

use futures::FutureExt;
use parking_lot::Mutex;
use slatedb::object_store::ObjectStore;
use slatedb::object_store::memory::InMemory;
use slatedb::object_store::path::Path;
use slatedb::object_store::prefix::PrefixStore;
use tokio::time::Instant;

use crate::clock::Moment;
use crate::{Config, Error, Result};
pub use cloud::Lookup;
use failure::Failures;
pub(crate) use inspected::{Inspected, Object};
use location::Location;
pub(crate) use requests::Requests;
pub(crate) use seal::WalEnd;
use secrets::Secrets;
pub(crate) use seen::{Fingerprint, Landmark, Seen, Track};
use watched::SortedFiles;
pub(crate) use watched::Watched;

/// An object store, narrowed to one database's prefix. Clones share connections.
#[derive(Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    name: Arc<str>,
    remote: bool,
    folder: Option<Arc<std::path::Path>>,
    failures: Arc<Failures>,
    /// This clone's requests only save time or space.
    optional: bool,
    undeletable: Arc<watched::Undeletable>,
    /// Present in the clones that one open database uses.
    seen: Option<Arc<Seen>>,
    /// What a simulation puts in place of the system's randomness and clock.
    seeds: Option<Arc<Mutex<fastrand::Rng>>>,
    clock: Option<(SystemTime, Instant)>,
}

impl Store {
    /// Resolves `url` (`file:///dir`, a plain folder, `s3://bucket/prefix`,
    /// `gs://…`, `az://…` or `memory://`) with `path` appended. Nothing is sent
    /// or created until a database is opened.
    pub async fn connect(url: &str, path: &str, config: &Config) -> Result<Self> {
        Self::reach(Location::parse(url, path)?, config, None).await
    }

    /// The same, for a host that keeps credentials of its own. `lookup` is asked when the store
    /// refuses those of `config`. With none at all, S3 is tried unsigned before the machine's role.
    #[doc(hidden)]
    pub async fn connect_for_host(url: &str, config: &Config, lookup: Lookup) -> Result<Self> {
        Self::reach(Location::parse(url, "")?, config, Some(lookup)).await
    }

    async fn reach(location: Location, config: &Config, host: Option<Lookup>) -> Result<Self> {
        let options = config.store.clone();
        // Resolving a folder and loading certificates both read files.
        tokio::task::spawn_blocking(move || Self::at(location, &options, host)).await?
    }

    fn at(location: Location, options: &cloud::Options, host: Option<Lookup>) -> Result<Self> {
        let name = location.to_string();
        match location {
            Location::Memory => {
                cloud::check_names(options)?;
                Ok(Self::build(InMemory::new(), Path::ROOT, name, None))
            }
            Location::Folder(folder) => {
                cloud::check_names(options)?;
                let prefix = location::resolve_folder(&folder)
                    .map_err(|error| error.context(format!("cannot open {name}")))?;
                let files = folder::Folder::new(&prefix);
                let folder = Some(std::path::Path::new("/").join(prefix.as_ref()).into());
                Ok(Self { folder, ..Self::build(files, prefix, name, None) })
            }
            Location::Bucket { provider, url, prefix } => {
                let (objects, secrets) =
                    cloud::Bucket::connect(provider, url, options.clone(), host)?;
                Ok(Self::build(objects, prefix, name, Some(secrets)))
            }
        }
    }

    /// A store of the caller's own making. It must honour conditional writes, and
    /// neither acknowledge nor show what is not durable.
    pub fn new(objects: Arc<dyn ObjectStore>, prefix: Path) -> Self {
        let name = format!("{objects}/{prefix}");
        Self::build(folder::Folder::around(objects, &prefix), prefix, name, None)
    }

    /// SlateDB percent-encodes its root in some places and not in others, so it
    /// is always given an empty one, and the prefix is applied here.
    fn build(
        objects: impl ObjectStore,
        prefix: Path,
        name: String,
        secrets: Option<Secrets>,
    ) -> Self {
        Self {
            objects: Arc::new(PrefixStore::new(objects, prefix)),
            name: name.into(),
            remote: secrets.is_some(),
            folder: None,
            failures: Arc::new(Failures::new(secrets)),
            optional: false,
            undeletable: Arc::default(),
            seen: None,
            seeds: None,
            clock: None,
        }
    }

    /// Puts a layer of the caller's between the database and its objects, to
    /// count requests or to inject faults.
    pub fn wrap(self, layer: impl FnOnce(Arc<dyn ObjectStore>) -> Arc<dyn ObjectStore>) -> Self {
        Self { objects: layer(self.objects), ..self }
    }

    /// Takes every random number from `seed`, so that a simulation can be replayed.
    /// Two processes must never share a seed.
    #[doc(hidden)]
    pub fn seeded(self, seed: u64) -> Self {
        Self { seeds: Some(Arc::new(fastrand::Rng::with_seed(seed).into())), ..self }
    }

    /// Sets this process's clock to `now`, from where it follows tokio's.
    #[doc(hidden)]
    pub fn with_clock(self, now: SystemTime) -> Self {
        Self { clock: Some((now, Instant::now())), ..self }
    }

    /// A seed for SlateDB's ids. Its own comes from a thread-local generator, which
    /// a forked child would share with its parent.
    pub(crate) fn seed(&self) -> u64 {
        self.seeds.as_ref().map_or_else(crate::os_seed, |seeds| seeds.lock().u64(..))
    }

    pub(crate) fn now(&self) -> SystemTime {
        self.clock.map_or_else(SystemTime::now, |(start, at)| start + at.elapsed())
    }

    pub(crate) fn moment(&self) -> Moment {
        Moment::now(self.seeds.is_some())
    }

    /// The folder that holds the objects, if they are local files. It need not exist yet.
    pub fn folder(&self) -> Option<&std::path::Path> {
        self.folder.as_deref()
    }

    /// The database's objects, by paths relative to [`Store::root`]. A request does
    /// not wait out an outage, and its error holds no credential. `NotFound` means that
    /// the object is absent, not its bucket. For a name that is not SlateDB's,
    /// `AlreadyExists` is the store's word alone, and proves nothing until the object is read.
    pub fn objects(&self) -> Arc<dyn ObjectStore> {
        self.watch()
    }

    /// The root to give SlateDB together with [`Store::objects`].
    pub fn root(&self) -> Path {
        Path::ROOT
    }

    /// A view of the objects that can be cut off on its own.
    pub(crate) fn watch(&self) -> Arc<Watched> {
        Arc::new(Watched::new(self.clone(), None))
    }

    /// The same, for a part of SlateDB, which sees manifests without the mark of their format.
    /// Its `disk_cache` asks for whole parts of sorted files, which may reach past the end.
    pub(crate) fn watch_for_slatedb(&self, disk_cache: bool) -> Arc<Watched> {
        Arc::new(Watched::new(self.clone(), Some(SortedFiles::with_exact_ranges(!disk_cache))))
    }

    pub(crate) fn requests(&self) -> Requests {
        Requests::new(self.clone())
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.remote
    }

    /// A clone for one open database.
    pub(crate) fn recording_in(&self, seen: Arc<Seen>) -> Self {
        Self { seen: Some(seen), ..self.clone() }
    }

    pub(crate) fn seen(&self) -> Option<&Seen> {
        self.seen.as_deref()
    }

    /// Fails once the open database has been found deleted, replaced or damaged.
    pub(crate) fn check(&self) -> Result<()> {
        self.seen().map_or(Ok(()), Seen::check)
    }

    /// The damage that stopped the last compaction.
    pub(crate) fn compaction_damage(&self) -> &Mutex<Option<Error>> {
        &self.failures.compaction
    }

    /// How the store has been failing in the last few seconds, or else the damage that
    /// stops compaction. SlateDB retries in silence, so this is what explains a missed deadline.
    pub fn recent_failure(&self) -> Option<Error> {
        self.failures.recent()
    }

    /// For a host that does not read the log: that the store has refused to delete, said once.
    #[doc(hidden)]
    pub fn take_warning(&self) -> Option<String> {
        self.undeletable.take_warning()
    }

    /// Runs the first requests of an open. SlateDB would retry a wrong bucket or
    /// key for ever; this gives up, with the cause, as soon as the store refuses
    /// a request or has kept failing one for a few seconds.
    pub async fn fail_fast<T>(&self, opening: impl Future<Output = Result<T>>) -> Result<T> {
        let mut hopeless = pin!(self.failures.hopeless());
        let result = tokio::select! {
            biased;
            result = opening => result.map_err(|error| match error.kind() {
                // The same refusal, with advice.
                crate::Kind::Permission => hopeless.now_or_never().unwrap_or(error),
                _ => error,
            }),
            failure = &mut hopeless => Err(failure),
        };
        result.map_err(|error| error.context(format!("cannot open {self}")))
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Store({self})")
    }
}
