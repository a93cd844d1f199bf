//! One attached table store, with the runtime that serves it.

use std::sync::Arc;

use slatebridge::{Config, Store};
use slatebridge_ffi::ptr::{Out, Owned, Shared};
use slatebridge_ffi::{Handle, Probe, Runtime};
use slatebridge_ops::Meter;
use slatebridge_tables::{self as tables, Options, Outcome, TableStore, Token, Transaction};

use crate::call::{Failure, FailureOut, Result, Status, Text, Visitor, guard, text, wait};
use crate::lookup::{Settings, Source, pairs, passed_over};
use crate::options;
use crate::past::{self, Moment};

pub(crate) type Attached = Handle<Database>;

pub(crate) struct Database {
    pub(crate) tables: TableStore,
    /// Sees every request of `tables`.
    pub(crate) meter: Meter,
    pub(crate) read_only: bool,
    /// Of an attach at a version: what each of its transactions reads.
    pub(crate) pinned: Option<Arc<Transaction>>,
}

impl Database {
    async fn close(&self) -> tables::Result<()> {
        self.tables.close().await
    }
}

#[repr(C)]
struct Attach<'a> {
    url: Text<'a>,
    read_only: bool,
    threads: usize,
    /// Of the ATTACH statement.
    options: Settings<'a>,
    /// `TYPE.FIELD` of each type's best secret for the URL, `named.FIELD` of the one that SECRET
    /// names, and `session.SETTING` and `global.SETTING`. A secret also has the fields name, type
    /// and provider.
    credentials: Settings<'a>,
    source: Source,
    /// A transaction follows, which can report damage in place of the attach.
    begins_at_once: bool,
    /// If not, a missing database is attached as an empty one that takes no write.
    may_create: bool,
    logs_requests: bool,
    /// NULL for the newest version.
    at: Option<&'a Moment<'a>>,
}

async fn exists(store: &Store, config: &Config) -> tables::Result<bool> {
    let options = Options { read_only: true, ..Options::default() };
    match TableStore::open_for_begin(store.clone(), config, options).await {
        Ok(tables) => tables.close().await.map(|()| true),
        Err(tables::Error::NotFound(_)) => Ok(false),
        Err(error) => Err(error),
    }
}

/// An empty store that takes no write. DuckLake finds no lake in it, and says so as on any catalog.
async fn nothing(config: &Config) -> tables::Result<TableStore> {
    let store = Store::connect("memory://", "", &Config::default()).await?;
    TableStore::open(store.clone(), config, Options::default()).await?.close().await?;
    TableStore::open(store, config, Options { read_only: true, ..Options::default() }).await
}

fn open(attach: &Attach, probe: Probe) -> Result<Attached> {
    let url = attach.url.text("path")?;
    let (mut config, mut options) = options::parse(&pairs(&attach.options)?)?;
    let lookup;
    (config.store, lookup) = attach.source.follow(url, &pairs(&attach.credentials)?)?;
    options.read_only = attach.read_only;
    let at = attach.at.map(Moment::to_at).transpose()?;
    let meter = Meter::default();
    meter.set_logging(attach.logs_requests);

    let runtime = Runtime::new(Some(attach.threads), config.timeout)?;
    let opening = async {
        let store = meter.wrap(Store::connect_for_host(url, &config, lookup).await?);
        runtime.explain_timeouts(&store);
        if !attach.may_create && !attach.read_only && !Box::pin(exists(&store, &config)).await? {
            return Box::pin(nothing(&config)).await;
        }
        match attach.begins_at_once {
            true => TableStore::open_for_begin(store, &config, options).await,
            false => TableStore::open(store, &config, options).await,
        }
    };
    let opened = wait(&runtime, probe, opening).and_then(|tables| {
        let mut database = Database { tables, meter, read_only: attach.read_only, pinned: None };
        database.pinned = at.map(|at| past::begin(&database, &runtime, probe, at)).transpose()?;
        Ok(database)
    });
    match opened {
        Ok(database) => Ok(Handle::new(database, runtime)),
        Err(mut failure) => {
            runtime.stop();
            if failure.status == Status::Catalog && attach.read_only && attach.at.is_none() {
                failure.status = Status::Io;
                failure.message += ". To create it, ATTACH with the option READ_WRITE";
                if runtime.store().is_some_and(|store| store.folder().is_none()) {
                    failure.message += ": without that, a database in a bucket is read-only";
                }
            }
            if let Some(variable) = passed_over(&config.store) {
                failure.message += &format!(
                    ". {variable} was not used, as DuckDB does not use it for a data file: to go \
                     there, give the secret an ENDPOINT"
                );
            }
            Err(failure)
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn slate_store_open(
    attach: Shared<Attach>,
    probe: Probe,
    out: Out<Owned<Attached>>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let out = out.cleared("out")?;
        *out = Owned::new(open(attach.get("attach")?, probe)?);
        Ok(())
    })
}

fn pass_on_warning(runtime: &Runtime, out: &Visitor<Text>) {
    if let Some(warning) = runtime.store().and_then(Store::take_warning) {
        out.visit(&text(&warning));
    }
}

/// Visits a warning, if there is one that no call has visited yet.
#[unsafe(no_mangle)]
extern "C" fn slate_store_warning(
    store: Shared<Attached>,
    out: Visitor<Text>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        pass_on_warning(store.get("store")?.get()?.1, &out);
        Ok(())
    })
}

/// Frees the handle, also on failure. Visits `warning` as `slate_store_warning` does.
#[unsafe(no_mangle)]
extern "C" fn slate_store_close(
    store: Owned<Attached>,
    warning: Visitor<Text>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let (tables, runtime) = store.take("store")?.into_parts()?;
        let closed = runtime.close(async move { Ok(tables.close().await) });
        pass_on_warning(&runtime, &warning);
        Ok(closed??)
    })
}

/// Visits "landed", "not landed" or "unknown".
#[unsafe(no_mangle)]
extern "C" fn slate_store_outcome(
    store: Shared<Attached>,
    token: Text,
    probe: Probe,
    out: Visitor<Text>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let (Database { tables, .. }, runtime) = store.get("store")?.get()?;
        let token = token.text("token")?;
        let token: Token = (token.trim().parse())
            .map_err(|_| Failure::invalid(format!("'{token}' is not a commit token")))?;
        out.visit(&text(match wait(runtime, probe, tables.outcome(token))? {
            Outcome::Landed => "landed",
            Outcome::NotLanded => "not landed",
            Outcome::Unknown => "unknown",
        }));
        Ok(())
    })
}
