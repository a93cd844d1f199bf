//! The calls that never block. They run the futures of their blocking namesakes.

use std::ffi::{c_int, c_void};

use slatebridge::Result;
use slatebridge_ffi::ptr::{Out, Owned, Shared, Text, Value, bytes};
use slatebridge_ffi::{
    Completion, Effect, ErrorOut, PendingCall, Started, catch, guard, guard_start,
};

use crate::instance::{Access, opening};
use crate::wait::millis;
use crate::{CheckpointId, Checkpoints, Db, Rows, Scan, Txn, batch, checkpoint, txn};

pub(crate) type CallOut<'a> = Out<'a, Owned<PendingCall>>;

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_call_attach(
    call: Shared<'_, PendingCall>,
    completion: Completion,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || call.get("call")?.attach(completion))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_call_cancel(call: Shared<'_, PendingCall>) {
    let _ = catch(|| call.get("call").map(PendingCall::cancel));
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_call_free(call: Owned<PendingCall>) {
    let _ = catch(|| call.take("call").map(drop));
}

fn open(
    url: Text<'_>,
    path: Text<'_>,
    settings: Text<'_>,
    access: Access,
    timeout_ms: u64,
) -> Result<Started<Owned<Db>>> {
    let (runtime, open) = opening(url, path, settings, access)?;
    runtime.start(millis(timeout_ms), Effect::None, open)
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_open_async(
    url: Text<'_>,
    path: Text<'_>,
    settings_toml: Text<'_>,
    timeout_ms: u64,
    out_result: Out<'_, Owned<Db>>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        open(url, path, settings_toml, Access::Write, timeout_ms)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_open_read_only_async(
    url: Text<'_>,
    path: Text<'_>,
    settings_toml: Text<'_>,
    checkpoint_id: Text<'_>,
    timeout_ms: u64,
    out_result: Out<'_, Owned<Db>>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        open(url, path, settings_toml, checkpoint::read_access(checkpoint_id)?, timeout_ms)
    })
}

fn close(db: Owned<Db>) -> Result<PendingCall> {
    let (db, runtime) = db.take("db")?.into_parts()?;
    runtime.clone().start_closing(move || db.close(&runtime))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_close_async(
    db: Owned<Db>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start::<()>(None, out_call, out_err, || close(db).map(Started::Pending))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_db_release(db: Owned<Db>) {
    let _ = catch(|| close(db).map(drop));
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_flush_async(
    db: Shared<'_, Db>,
    timeout_ms: u64,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(None, out_call, out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        let db = db.clone();
        runtime.start(millis(timeout_ms), Effect::None, async move { db.writer()?.flush().await })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_commit_async(
    txn: Owned<Txn>,
    timeout_ms: u64,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(None, out_call, out_err, || {
        let (txn, effect, runtime) = txn::committing(txn)?;
        runtime.start(millis(timeout_ms), effect, txn.commit())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_get_async(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    timeout_ms: u64,
    out_result: Out<'_, Value>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        let (txn, runtime) = txn.get("txn")?.get()?;
        // SAFETY: the host lends the key for the call.
        let key = unsafe { bytes(key, key_len, "key") }?;
        slatebridge::limits::check_key(key)?; // Before it is copied.
        let (txn, key) = (txn.clone(), key.to_vec());
        runtime.start(millis(timeout_ms), Effect::None, async move { txn::get(&txn, &key).await })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_scan_next_batch_async(
    scan: Shared<'_, Scan>,
    max_rows: usize,
    timeout_ms: u64,
    out_result: Out<'_, Rows>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        let (cursor, runtime) = scan.get("scan")?.get()?;
        runtime.start(millis(timeout_ms), Effect::None, batch::next_batch(cursor, max_rows)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_checkpoint_create_async(
    db: Shared<'_, Db>,
    name: Text<'_>,
    lifetime_ms: u64,
    timeout_ms: u64,
    out_result: Out<'_, CheckpointId>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        runtime.start(
            millis(timeout_ms),
            Effect::None,
            checkpoint::create(db.clone(), name, lifetime_ms)?,
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_checkpoint_list_async(
    db: Shared<'_, Db>,
    timeout_ms: u64,
    out_result: Out<'_, Checkpoints>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        runtime.start(millis(timeout_ms), Effect::None, checkpoint::list(db.clone()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_checkpoint_delete_async(
    db: Shared<'_, Db>,
    checkpoint_id: Text<'_>,
    timeout_ms: u64,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(None, out_call, out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        runtime.start(
            millis(timeout_ms),
            Effect::None,
            checkpoint::delete(db.clone(), checkpoint_id)?,
        )
    })
}
