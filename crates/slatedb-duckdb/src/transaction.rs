//! Beginning and ending transactions.

use std::sync::Arc;
use std::time::Duration;

use slatebridge_ffi::ptr::{Out, Owned, Shared};
use slatebridge_ffi::{Handle, Probe, Runtime};
use slatebridge_tables::{Fate, Transaction};

use crate::attach::{Attached, Database};
use crate::call::{Failure, FailureOut, Result, Status, Text, Visitor, guard, release, text, wait};

pub(crate) type Begun = Handle<Arc<Transaction>>;
pub(crate) type Txn<'a> = Shared<'a, Begun>;

/// The body of an exported function that works on a transaction.
pub(crate) fn with_txn(
    txn: Txn,
    failure: FailureOut,
    body: impl FnOnce(&Transaction, &Runtime) -> Result<()>,
) -> Status {
    guard(failure, || {
        let (txn, runtime) = txn.get("txn")?.get()?;
        body(txn, runtime)
    })
}

/// `lost_work` is 0, or what `slate_txn_work` gave for a transaction that this one repeats. It then
/// waits for its turn.
#[unsafe(no_mangle)]
extern "C" fn slate_txn_begin(
    store: Shared<Attached>,
    lost_work: u64,
    probe: Probe,
    out: Out<Owned<Begun>>,
    failure: FailureOut,
) -> Status {
    guard(failure, || {
        let out = out.cleared("out")?;
        let (Database { tables, pinned, .. }, runtime) = store.get("store")?.get()?;
        let txn = match (pinned, Duration::from_micros(lost_work)) {
            (Some(pinned), _) => pinned.clone(),
            (None, Duration::ZERO) => wait(runtime, probe, tables.begin())?.into(),
            (None, work) => wait(runtime, probe, tables.begin_in_turn(work))?.into(),
        };
        *out = Owned::new(Handle::new(txn, runtime.clone()));
        Ok(())
    })
}

/// If the transaction wrote, and it landed or may have, visits its token. With no writes it cannot
/// fail.
#[unsafe(no_mangle)]
extern "C" fn slate_txn_commit(
    txn: Txn,
    probe: Probe,
    token_out: Visitor<Text>,
    failure: FailureOut,
) -> Status {
    with_txn(txn, failure, |txn, runtime| {
        if !txn.has_writes() {
            return Ok(());
        }
        // Whatever ended the wait, be it an interrupt, the deadline or a panic,
        // the transaction's fate decides what is reported.
        let (token, result) = match wait(runtime, probe, txn.commit()) {
            Ok(()) => (txn.token(), Ok(())),
            Err(cause) => match txn.fate() {
                Fate::Landed => (txn.token(), Ok(())),
                Fate::NotLanded => (None, Err(cause)),
                Fate::Unknown(token) => {
                    (Some(token), Err(Failure { status: Status::OutcomeUnknown, ..cause }))
                }
            },
        };
        if let Some(token) = token {
            token_out.visit(&text(&token.to_string()));
        }
        result
    })
}

/// The microseconds from its first write to its commit, and at least 1.
#[unsafe(no_mangle)]
extern "C" fn slate_txn_work(txn: Txn, out: Out<u64>, failure: FailureOut) -> Status {
    with_txn(txn, failure, |txn, _| {
        *out.cleared("out")? = u64::try_from(txn.work().as_micros()).unwrap_or(u64::MAX).max(1);
        Ok(())
    })
}

/// Rolls back, unless committed.
#[unsafe(no_mangle)]
extern "C" fn slate_txn_free(txn: Owned<Begun>) {
    release(txn);
}
