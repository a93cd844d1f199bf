//! The place where a database lives.

mod cloud;
mod failure;
pub mod folder;
mod http;
mod location;
pub(crate) mod wal;
mod watched;

use std::fmt;
use std::future::Future;
use std::sync::Arc;

use slatedb::object_store::ObjectStore;
use slatedb::object_store::memory::InMemory;
use slatedb::object_store::path::Path;
use slatedb::object_store::prefix::PrefixStore;

use crate::{Config, Error, Result};
use failure::{Failures, Secrets};
use location::Location;
pub(crate) use watched::Watched;

/// An object store, narrowed to one database's prefix. Clones share connections.
#[derive(Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    name: Arc<str>,
    remote: bool,
    folder: Option<Arc<std::path::Path>>,
    failures: Arc<Failures>,
}

impl Store {
    /// Resolves `url` (`file:///dir`, a plain folder, `s3://bucket/prefix`,
    /// `gs://…`, `az://…` or `memory://`) with `path` appended. Nothing is sent
    /// or created until a database is opened.
    pub async fn connect(url: &str, path: &str, config: &Config) -> Result<Self> {
        let location = Location::parse(url, path)?;
        let options = config.store.clone();
        // Resolving a folder and loading certificates both read files.
        tokio::task::spawn_blocking(move || Self::at(location, &options)).await?
    }

    fn at(location: Location, options: &cloud::Options) -> Result<Self> {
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
                let objects = folder::Folder::new(&prefix);
                let folder = Some(std::path::absolute(folder)?.into());
                Ok(Self { folder, ..Self::build(objects, prefix, name, None) })
            }
            Location::Bucket { provider, url, prefix } => {
                let (objects, secrets) = cloud::connect(provider, &url, options)?;
                Ok(Self::build(objects, prefix, name, Some(secrets)))
            }
        }
    }

    /// A store of the caller's own making. It must honour conditional writes, and
    /// acknowledge only what is durable.
    pub fn new(objects: Arc<dyn ObjectStore>, prefix: Path) -> Self {
        let name = format!("{objects}/{prefix}");
        Self::build(objects, prefix, name, None)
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
            failures: Arc::new(Failures::new(secrets.unwrap_or_default())),
        }
    }

    /// Puts a layer of the caller's between the database and its objects, to
    /// count requests or to inject faults.
    pub fn wrap(self, layer: impl FnOnce(Arc<dyn ObjectStore>) -> Arc<dyn ObjectStore>) -> Self {
        Self { objects: layer(self.objects), ..self }
    }

    /// The database's objects, by paths relative to [`Store::root`]. A request does
    /// not wait out an outage, and its error holds no credential.
    pub fn objects(&self) -> Arc<dyn ObjectStore> {
        self.watch()
    }

    /// The root to give SlateDB together with [`Store::objects`].
    pub fn root(&self) -> Path {
        Path::ROOT
    }

    /// A view of the objects that can be cut off on its own.
    pub(crate) fn watch(&self) -> Arc<Watched> {
        Arc::new(Watched::new(self.objects.clone(), self.failures.clone()))
    }

    /// The local folder, if the store is one.
    pub fn folder(&self) -> Option<&std::path::Path> {
        self.folder.as_deref()
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.remote
    }

    /// How the store has been failing in the last few seconds, if it has.
    /// SlateDB retries in silence, so this is what explains a missed deadline.
    pub fn recent_failure(&self) -> Option<Error> {
        self.failures.recent()
    }

    /// Runs the first requests of an open. SlateDB would retry a wrong bucket or
    /// key for ever; this gives up, with the cause, as soon as the store refuses
    /// a request or has kept failing for a few seconds.
    pub async fn fail_fast<T>(&self, opening: impl Future<Output = Result<T>>) -> Result<T> {
        let lasting = self.failures.lasting(self.remote);
        let result = tokio::select! {
            biased;
            result = opening => result,
            failure = lasting => Err(failure),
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
