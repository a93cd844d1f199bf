//! Tells transactions and scans what has become of their database, and its time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use slatedb::DbStatus;
use slatedb_common::SystemClock;
use tokio::sync::watch;

use crate::clock::Clock;
use crate::source::Version;
use crate::{Error, Result, Store};

#[derive(Clone)]
pub(crate) struct Lifetime(Arc<Signs>);

struct Signs {
    closed: AtomicBool,
    status: watch::Receiver<DbStatus>,
    store: Store,
    clock: Arc<Clock>,
}

impl Lifetime {
    pub(crate) fn new(status: watch::Receiver<DbStatus>, store: Store, clock: Arc<Clock>) -> Self {
        Self(Arc::new(Signs { closed: AtomicBool::new(false), status, store, clock }))
    }

    pub(crate) fn end(&self) -> Result<()> {
        if self.0.closed.swap(true, Ordering::AcqRel) { Err(Error::closed()) } else { Ok(()) }
    }

    /// Stopping cuts off the reads in flight, which then report the wrong cause.
    pub(crate) fn explain(&self, error: Error) -> Error {
        self.check_running().err().unwrap_or(error)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.closed.load(Ordering::Acquire) {
            Err(Error::closed())
        } else {
            self.0.store.check()
        }
    }

    /// That, and that SlateDB has not stopped, as it does when it is fenced.
    pub(crate) fn check_running(&self) -> Result<()> {
        self.check()?;
        self.0.status.borrow().close_reason.map_or(Ok(()), |reason| Err(reason.into()))
    }

    /// SlateDB removes expired rows only when it compacts, and shows them until then.
    pub(crate) fn has_expired(&self, expires: Option<i64>) -> bool {
        expires.is_some_and(|at| at <= self.0.clock.now().timestamp_millis())
    }

    pub(crate) fn unless_expired(&self, row: Option<Version>) -> Option<Version> {
        row.filter(|row| !self.has_expired(row.expires))
    }
}
