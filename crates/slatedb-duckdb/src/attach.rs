//! One attached table store, with the runtime that serves it.

use slatebridge::Store;
use slatebridge_ffi::ptr::{Out, Owned, Shared};
use slatebridge_ffi::{Handle, Probe, Runtime};
use slatebridge_tables::{Outcome, TableStore, Token};

use crate::call::{Failure, FailureOut, Result, Status, Text, Visitor, guard, text, wait};
use crate::lookup::{Settings, Source, pairs, passed_over};
use crate::options;

pub(crate) type Attached = Handle<TableStore>;

#[repr(C)]
struct Attach<'a> {
    url: Text<'a>,
    read_only: bool,
    threads: usize,
    options: Settings<'a>,
    credentials: Settings<'a>,
    source: Source,
    begins_at_once: bool,
}

fn open(attach: &Attach, probe: Probe) -> Result<Attached> {
    let url = attach.url.text("path")?;
    let (mut config, mut options) = options::parse(&pairs(&attach.options)?)?;
    let lookup;
    (config.store, lookup) = attach.source.follow(url, &pairs(&attach.credentials)?)?;
    options.read_only = attach.read_only;

    let runtime = Runtime::new(Some(attach.threads), config.timeout)?;
    let opening = async {
        let store = Store::connect_for_host(url, &config, lookup).await?;
        runtime.explain_timeouts(&store);
        match attach.begins_at_once {
            true => TableStore::open_for_begin(store, &config, options).await,
            false => TableStore::open(store, &config, options).await,
        }
    };
    match wait(&runtime, probe, opening) {
        Ok(tables) => Ok(Handle::new(tables, runtime)),
        Err(mut failure) => {
            runtime.stop();
            if failure.status == Status::Catalog && attach.read_only {
                failure.status = Status::Io;
                failure.message += ". To create it, ATTACH with the option READ_WRITE: without \
                                    that, a database in a bucket is read-only";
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

#[unsafe(no_mangle)]
extern "C" fn slate_store_outcome(
    store: Shared<Attached>,
    token: Text,
    probe: Probe,
    out: Visitor<Text>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let (tables, runtime) = store.get("store")?.get()?;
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
