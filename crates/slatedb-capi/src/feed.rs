//! Sequence numbers, and the feed of committed changes.

use std::ffi::c_int;
use std::future::Future;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use slatebridge::{ChangeKind, Code, Error, Result, Transaction};
use slatebridge_ffi::ptr::{Exclusive, List, Out, Owned, Shared, View};
use slatebridge_ffi::{Call, Effect, ErrorOut, Handle, guard, guard_start};
use tokio::sync::Mutex;

use crate::callbacks::CallOut;
use crate::txn::committing;
use crate::wait::{Wait, call, millis};
use crate::{Db, Instance, Txn};

pub const CHANGE_PUT: i32 = 0;
pub const CHANGE_DELETE: i32 = 1;
pub const CHANGE_DROP_RANGE: i32 = 2;

/// `slatedb_feed_t`. A pending call holds the lock.
pub type Feed = Handle<Arc<Mutex<slatebridge::Feed>>>;

/// `slatedb_change_t`.
#[repr(C)]
#[derive(Debug)]
pub struct Change {
    pub key: View,
    pub value: View,
    pub sequence: u64,
    pub expires_ms: u64,
    pub kind: i32,
}

/// `slatedb_changes_t`.
pub type Changes = List<Change, slatebridge::Change>;

fn change(change: &slatebridge::Change) -> Change {
    let (kind, key, value, expires): (_, &[u8], &[u8], _) = match &change.kind {
        ChangeKind::Put { key, value, expires } => (CHANGE_PUT, key, value, *expires),
        ChangeKind::Delete(key) => (CHANGE_DELETE, key, &[], None),
        ChangeKind::DropRange(range) => {
            (CHANGE_DROP_RANGE, range.start(), range.end().unwrap_or_default(), None)
        }
    };
    let expires = expires.and_then(|at| at.duration_since(UNIX_EPOCH).ok());
    let expires_ms = expires.map_or(0, |since| since.as_millis() as u64);
    Change { key: key.into(), value: value.into(), sequence: change.sequence, expires_ms, kind }
}

fn next(
    feed: &Arc<Mutex<slatebridge::Feed>>,
) -> Result<impl Future<Output = Result<Changes>> + use<>> {
    let busy = |_| Error::invalid("a call on the feed is still pending");
    let mut feed = feed.clone().try_lock_owned().map_err(busy)?;
    Ok(async move {
        match feed.next_batch().await? {
            none if none.is_empty() => Err(Error::new(Code::NotFound, "there is no later commit")),
            changes => Ok(List::new(changes, change)),
        }
    })
}

async fn commit(txn: Transaction) -> Result<u64> {
    Ok(txn.commit_sequence().await?.unwrap_or(0))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_sequence(
    txn: Shared<'_, Txn>,
    out_sequence: Out<'_, u64>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_sequence = out_sequence.cleared("out_sequence")?;
        *out_sequence = txn.get("txn")?.get()?.0.sequence()?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_commit_sequence(
    txn: Owned<Txn>,
    wait: Shared<'_, Wait>,
    out_sequence: Out<'_, u64>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_sequence = out_sequence.cleared("out_sequence")?;
        let (txn, effect, runtime) = committing(txn)?;
        *out_sequence = runtime.block_on(Call { effect, ..call(wait) }, commit(txn))?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_commit_sequence_async(
    txn: Owned<Txn>,
    timeout_ms: u64,
    out_result: Out<'_, u64>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        let (txn, effect, runtime) = committing(txn)?;
        runtime.start(millis(timeout_ms), effect, commit(txn))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_feed_open(
    db: Shared<'_, Db>,
    after_sequence: u64,
    out_feed: Out<'_, Owned<Feed>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (out_feed, (db, runtime)) = (out_feed.cleared("out_feed")?, db.get("db")?.get()?);
        let feed = match &**db {
            Instance::Writer(db) => db.feed(after_sequence)?,
            Instance::Reader(reader) => reader.feed(after_sequence)?,
        };
        *out_feed = Owned::new(Handle::new(Arc::new(feed.into()), runtime.clone()));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_feed_next(
    feed: Shared<'_, Feed>,
    wait: Shared<'_, Wait>,
    out_changes: Out<'_, Changes>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_changes = out_changes.cleared("out_changes")?;
        let (feed, runtime) = feed.get("feed")?.get()?;
        *out_changes = runtime.block_on(call(wait), next(feed)?)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_feed_next_async(
    feed: Shared<'_, Feed>,
    timeout_ms: u64,
    out_result: Out<'_, Changes>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        let (feed, runtime) = feed.get("feed")?.get()?;
        runtime.start(millis(timeout_ms), Effect::None, next(feed)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_feed_close(feed: Owned<Feed>, out_err: ErrorOut<'_>) -> c_int {
    guard(out_err, || feed.take("feed")?.into_parts().map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_changes_free(changes: Exclusive<'_, Changes>) {
    drop(changes.optional().map(std::mem::take));
}
