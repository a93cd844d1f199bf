//! Choosing what a commit conflicts with.

use std::ffi::{c_int, c_void};
use std::future::Future;
use std::sync::Arc;

use slatebridge::{Result, Transaction};
use slatebridge_ffi::ptr::{Out, Owned, Shared, Value, bytes};
use slatebridge_ffi::{Effect, ErrorOut, guard, guard_start};

use crate::callbacks::CallOut;
use crate::txn::{begin, found, with_key};
use crate::wait::{Wait, call, millis};
use crate::{Db, Instance, Txn};

fn get_latest(
    txn: &Arc<Transaction>,
    key: &[u8],
) -> Result<impl Future<Output = Result<Value>> + use<>> {
    slatebridge::limits::check_key(key)?; // Before it is copied.
    let (txn, key) = (txn.clone(), key.to_vec());
    Ok(async move { found(txn.get_latest(&key).await?) })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_begin_read_only(
    db: Shared<'_, Db>,
    out_txn: Out<'_, Owned<Txn>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || begin(db, Instance::begin_read_only, out_txn))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_claim(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    out_err: ErrorOut<'_>,
) -> c_int {
    // SAFETY: the host lends the key for the call.
    unsafe { with_key(txn, key, key_len, out_err, Transaction::claim) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_put_unchecked(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    out_err: ErrorOut<'_>,
) -> c_int {
    // SAFETY: the host lends both for the call.
    unsafe {
        with_key(txn, key, key_len, out_err, |txn, key| {
            txn.put_unchecked(key, bytes(value, value_len, "value")?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_delete_unchecked(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    out_err: ErrorOut<'_>,
) -> c_int {
    // SAFETY: the host lends the key for the call.
    unsafe { with_key(txn, key, key_len, out_err, Transaction::delete_unchecked) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_add(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    delta: i64,
    out_err: ErrorOut<'_>,
) -> c_int {
    // SAFETY: the host lends the key for the call.
    unsafe { with_key(txn, key, key_len, out_err, |txn, key| txn.add(key, delta)) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_get_latest(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    wait: Shared<'_, Wait>,
    out_value: Out<'_, Value>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (out_value, (txn, runtime)) = (out_value.cleared("out_value")?, txn.get("txn")?.get()?);
        // SAFETY: the host lends the key for the call.
        let read = get_latest(txn, unsafe { bytes(key, key_len, "key") }?)?;
        *out_value = runtime.block_on(call(wait), read)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_get_latest_async(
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
        let read = get_latest(txn, unsafe { bytes(key, key_len, "key") }?)?;
        runtime.start(millis(timeout_ms), Effect::None, read)
    })
}
