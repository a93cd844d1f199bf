//! Reading an earlier version.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use slatebridge_ffi::ptr::{Out, Owned, Shared};
use slatebridge_ffi::{Handle, Probe, Runtime};
use slatebridge_tables::{At, Transaction};

use crate::attach::{Attached, Database};
use crate::call::{Failure, FailureOut, Result, Status, Text, guard, wait_long};
use crate::transaction::Begun;

/// A version, by its number or by a time at which it was the newest.
#[repr(C)]
pub(crate) struct Moment<'a> {
    is_time: bool,
    /// Since 1970.
    micros: i64,
    version: Text<'a>,
}

impl Moment<'_> {
    pub(crate) fn to_at(&self) -> Result<At> {
        if self.is_time {
            let since_1970 = Duration::from_micros(self.micros.try_into().unwrap_or(0));
            return Ok(At::Time(SystemTime::UNIX_EPOCH + since_1970));
        }
        let version = self.version.text("version")?;
        whole_number(version).map(At::Version).ok_or_else(|| {
            Failure::invalid(format!(
                "VERSION must be a whole number such as slatedb_history gives, not '{version}'"
            ))
        })
    }
}

/// SQL's arithmetic may have given it a fraction of zero.
pub(crate) fn whole_number(text: &str) -> Option<u64> {
    let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

pub(crate) fn begin(
    Database { tables, meter, .. }: &Database,
    runtime: &Runtime,
    probe: Probe,
    at: At,
) -> Result<Arc<Transaction>> {
    Ok(wait_long(runtime, probe, (meter, &[tables.store()]), tables.begin_at(at))?.into())
}

/// Begins a transaction that only reads.
#[unsafe(no_mangle)]
extern "C" fn slate_txn_begin_at(
    store: Shared<Attached>,
    at: Shared<Moment>,
    probe: Probe,
    out: Out<Owned<Begun>>,
    version: Out<u64>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let out = out.cleared("out")?;
        let (database, runtime) = store.get("store")?.get()?;
        let txn = begin(database, runtime, probe, at.get("at")?.to_at()?)?;
        *version.cleared("version")? = txn.version();
        *out = Owned::new(Handle::new(txn, runtime.clone()));
        Ok(())
    })
}
