//! What a database handle holds, and how it comes to be.

use std::future::Future;
use std::sync::Arc;

use slatebridge::{
    Checkpoint, Config, Database, Error, Isolation, Kind, Reader, Result, Store, Transaction, Uuid,
};
use slatebridge_ffi::ptr::{Owned, Text};
use slatebridge_ffi::{Handle, Runtime};

/// `slatedb_db_t`. A pending call shares the instance.
pub type Db = Handle<Arc<Instance>>;

#[derive(Debug)]
pub enum Instance {
    Writer(Database),
    Reader(Reader),
}

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Write,
    Follow,
    Checkpoint(Uuid),
}

/// Copies of the arguments that name a database.
pub(crate) fn place(
    url: Text<'_>,
    path: Text<'_>,
    settings: Text<'_>,
) -> Result<(String, String, Config)> {
    let (url, path) = (url.get("url")?.to_owned(), path.get("path")?.to_owned());
    Ok((url, path, Config::from_toml(settings.optional("settings_toml")?.unwrap_or_default())?))
}

/// The runtime of a new instance, and the future that opens it there.
pub(crate) fn opening(
    url: Text<'_>,
    path: Text<'_>,
    settings: Text<'_>,
    access: Access,
) -> Result<(Runtime, impl Future<Output = Result<Owned<Db>>> + use<>)> {
    let (url, path, config) = place(url, path, settings)?;
    let runtime = Runtime::new(config.worker_threads, config.timeout)?;
    let own = runtime.clone();
    let open = async move {
        let store = Store::connect(&url, &path, &config).await?;
        own.explain_timeouts(&store);
        let instance = match access {
            Access::Write => Instance::Writer(Database::open(store, &config).await?),
            Access::Follow => Instance::Reader(Reader::follow(store, &config).await?),
            Access::Checkpoint(id) => {
                Instance::Reader(Reader::at_checkpoint(store, &config, id).await?)
            }
        };
        Ok(Owned::new(Handle::new(Arc::new(instance), own)))
    };
    Ok((runtime, open))
}

impl Instance {
    pub(crate) fn writer(&self) -> Result<&Database> {
        match self {
            Self::Writer(db) => Ok(db),
            Self::Reader(_) => Err(Error::invalid("the database was opened read-only")),
        }
    }

    pub(crate) fn begin(&self, isolation: Isolation) -> Result<Transaction> {
        match self {
            Self::Writer(db) => db.begin_with(isolation),
            Self::Reader(reader) if isolation == Isolation::Snapshot => reader.begin(),
            Self::Reader(_) => {
                Err(Error::invalid("a read-only handle has no serializable transactions"))
            }
        }
    }

    pub(crate) fn begin_read_only(&self) -> Result<Transaction> {
        match self {
            Self::Writer(db) => db.begin_read_only(),
            Self::Reader(reader) => reader.begin(),
        }
    }

    pub(crate) async fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        match self {
            Self::Writer(db) => db.checkpoints().await,
            Self::Reader(reader) => reader.checkpoints().await,
        }
    }

    /// Blocks until the instance and its runtime have stopped.
    pub(crate) fn close(self: Arc<Self>, runtime: &Runtime) -> Result<()> {
        let in_flight = self.writer().map_or(0, Database::commits_in_flight);
        let closing = async move {
            match &*self {
                Self::Writer(db) => db.close().await,
                Self::Reader(reader) => reader.close().await,
            }
        };
        runtime.close(closing).map_err(|error| match error.kind() {
            Kind::TimedOut if in_flight > 0 => error
                .context(format!("closing with {in_flight} commits in flight"))
                .into_unknown_outcome(),
            _ => error,
        })
    }
}
