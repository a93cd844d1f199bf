//! Listing the operations, and running one on an attached database.

use std::future::Future;

use slatebridge::Store;
use slatebridge_ffi::ptr::{Out, Shared};
use slatebridge_ffi::{Probe, Runtime};
use slatebridge_ops::Meter;

use crate::answer::{Field, RowView, visit_row};
use crate::attach::{Attached, Database};
use crate::call::{
    Failure, FailureOut, Result, Status, Text, Visitor, guard, text, wait, wait_long,
};
use crate::lookup::{Settings, Source, pairs};
use crate::operations::OPERATIONS;

/// A table function whose first argument names a database.
pub(crate) struct Operation {
    pub(crate) name: &'static str,
    pub(crate) argument: Argument,
    /// As in `CREATE TABLE`.
    pub(crate) columns: &'static str,
    pub(crate) run: fn(&Run) -> Result<()>,
}

/// An operation's second argument, which follows the database's name.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) enum Argument {
    None,
    Optional,
    Destination,
}

/// A table function whose first argument names a database.
#[repr(C)]
pub(crate) struct OperationView<'a> {
    name: Text<'a>,
    argument: Argument,
    /// As in `CREATE TABLE`.
    columns: Text<'a>,
}

#[repr(C)]
struct Destination<'a> {
    url: Text<'a>,
    /// As those of an attach.
    credentials: Settings<'a>,
    source: Source,
}

/// One call of an operation.
pub(crate) struct Run<'a> {
    pub(crate) database: &'a Database,
    pub(crate) runtime: &'a Runtime,
    pub(crate) probe: Probe,
    pub(crate) argument: Option<&'a str>,
    destination: Option<&'a Destination<'a>>,
    out: Visitor<RowView<'a>>,
}

/// The stores of one piece of work. They have a meter of their own, so that the attach's other
/// connections do not pass for its headway.
pub(crate) struct Stores {
    meter: Meter,
    pub(crate) source: Store,
    destination: Option<Store>,
}

impl Stores {
    pub(crate) fn of(database: &Database) -> Self {
        let meter = Meter::default();
        Self { source: meter.wrap(database.tables.store().clone()), meter, destination: None }
    }

    pub(crate) fn destination(&self) -> Result<&Store> {
        self.destination.as_ref().ok_or_else(|| Failure::invalid("no destination was given"))
    }

    pub(crate) fn wait<T>(
        &self,
        (runtime, probe): (&Runtime, Probe),
        work: impl Future<Output = slatebridge::Result<T>>,
    ) -> Result<T> {
        let stores: Vec<_> = self.destination.iter().chain([&self.source]).collect();
        wait_long(runtime, probe, (&self.meter, &stores), work)
    }
}

impl Run<'_> {
    /// The database's store, and the destination if one was given.
    pub(crate) fn stores(&self) -> Result<Stores> {
        let mut stores = Stores::of(self.database);
        if let Some(Destination { url, credentials, source }) = self.destination {
            let url = url.text("destination")?;
            if url == "memory://" {
                return Err(Failure::invalid("memory:// keeps nothing: give a folder or a bucket"));
            }
            let lookup;
            let mut config = self.database.tables.config().clone();
            (config.store, lookup) = source.follow(url, &pairs(credentials)?)?;
            let connecting = async { Ok(Store::connect_for_host(url, &config, lookup).await?) };
            stores.destination =
                Some(stores.meter.wrap(wait(self.runtime, self.probe, connecting)?));
        }
        Ok(stores)
    }

    pub(crate) fn limits(&self) -> (&Runtime, Probe) {
        (self.runtime, self.probe)
    }

    pub(crate) fn check_writable(&self, doing: &str) -> Result<()> {
        if self.database.read_only {
            return Err(Failure::invalid(format!(
                "Cannot {doing} a database that is attached read-only: ATTACH it with READ_WRITE"
            )));
        }
        Ok(())
    }

    pub(crate) fn answer(&self, row: &[&dyn Field]) {
        visit_row(&self.out, row);
    }
}

/// Visits each operation.
#[unsafe(no_mangle)]
extern "C" fn slate_operations(out: Visitor<OperationView>, failure: FailureOut) -> Status {
    guard(failure, || {
        for &Operation { name, argument, columns, .. } in OPERATIONS {
            out.visit(&OperationView { name: text(name), argument, columns: text(columns) });
        }
        Ok(())
    })
}

/// Runs an operation to its end, and then visits each row. `argument` and `destination` are NULL if
/// they were not given.
#[unsafe(no_mangle)]
extern "C" fn slate_operate<'a>(
    store: Shared<'a, Attached>,
    name: Text,
    argument: Option<&'a Text<'a>>,
    destination: Option<&'a Destination<'a>>,
    probe: Probe,
    out: Visitor<RowView<'a>>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let (database, runtime) = store.get("store")?.get()?;
        let name = name.text("operation")?;
        let operation = OPERATIONS.iter().find(|operation| operation.name == name);
        let operation = operation.ok_or_else(|| Failure::invalid(format!("there is no {name}")))?;
        let argument = argument.map(|argument| argument.text("argument")).transpose()?;
        (operation.run)(&Run { database, runtime, probe, argument, destination, out })
    })
}

/// The bytes of all its objects, and of those that are logs.
#[unsafe(no_mangle)]
extern "C" fn slate_store_size(
    store: Shared<Attached>,
    probe: Probe,
    bytes: Out<u64>,
    log_bytes: Out<u64>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let (database, runtime) = store.get("store")?.get()?;
        let stores = Stores::of(database);
        let usage = stores.wait((runtime, probe), slatebridge_ops::usage(&stores.source))?;
        let logs = usage.iter().filter(|usage| matches!(&*usage.kind, "log" | "wal"));
        *bytes.cleared("bytes")? = usage.iter().map(|usage| usage.amount.bytes).sum();
        *log_bytes.cleared("log bytes")? = logs.map(|usage| usage.amount.bytes).sum();
        Ok(())
    })
}
