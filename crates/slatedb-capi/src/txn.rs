//! Transactions.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use slatebridge::{Bytes, Code, Error, Isolation, Result, Transaction};
use slatebridge_ffi::ptr::{Exclusive, Out, Owned, Shared, Value, bytes};
use slatebridge_ffi::{Call, Effect, ErrorOut, Handle, Runtime, guard};

use crate::wait::{Wait, call};
use crate::{Db, Instance};

/// `slatedb_txn_t`. A pending read shares the transaction.
pub type Txn = Handle<Arc<Transaction>>;

pub(crate) fn found(value: Option<Bytes>) -> Result<Value> {
    value.map(Value::from).ok_or_else(|| Error::new(Code::NotFound, "no such key"))
}

pub(crate) async fn get(txn: &Transaction, key: &[u8]) -> Result<Value> {
    found(txn.get(key).await?)
}

/// The body of a call that does something to one key, and does not wait.
///
/// # Safety
/// As for [`bytes`].
pub(crate) unsafe fn with_key(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    out_err: ErrorOut<'_>,
    change: impl FnOnce(&Transaction, &[u8]) -> Result<()>,
) -> c_int {
    // SAFETY: the same contract.
    guard(out_err, || change(txn.get("txn")?.get()?.0, unsafe { bytes(key, key_len, "key") }?))
}

/// Takes a transaction out of its handle, and says what abandoning its commit means.
pub(crate) fn committing(txn: Owned<Txn>) -> Result<(Transaction, Effect, Runtime)> {
    let (txn, runtime) = txn.take("txn")?.into_parts()?;
    let txn = Arc::into_inner(txn)
        .ok_or_else(|| Error::invalid("a call on the transaction is still pending"))?;
    let effect = if txn.has_writes() { Effect::Commit } else { Effect::None };
    Ok((txn, effect, runtime))
}

pub(crate) fn begin(
    db: Shared<'_, Db>,
    begin: fn(&Instance) -> Result<Transaction>,
    out_txn: Out<'_, Owned<Txn>>,
) -> Result<()> {
    let out_txn = out_txn.cleared("out_txn")?;
    let (db, runtime) = db.get("db")?.get()?;
    *out_txn = Owned::new(Handle::new(Arc::new(begin(db)?), runtime.clone()));
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_begin(
    db: Shared<'_, Db>,
    out_txn: Out<'_, Owned<Txn>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || begin(db, |db| db.begin(Isolation::Snapshot), out_txn))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_begin_serializable(
    db: Shared<'_, Db>,
    out_txn: Out<'_, Owned<Txn>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || begin(db, |db| db.begin(Isolation::Serializable), out_txn))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_commit(txn: Owned<Txn>, out_err: ErrorOut<'_>) -> c_int {
    slatedb_txn_commit_with(txn, None.into(), out_err)
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_commit_with(
    txn: Owned<Txn>,
    wait: Shared<'_, Wait>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (txn, effect, runtime) = committing(txn)?;
        runtime.block_on(Call { effect, ..call(wait) }, txn.commit())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_rollback(txn: Owned<Txn>, out_err: ErrorOut<'_>) -> c_int {
    guard(out_err, || txn.take("txn")?.into_parts().map(drop))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_get(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    out_value: Out<'_, Value>,
    out_err: ErrorOut<'_>,
) -> c_int {
    // SAFETY: the same contract.
    unsafe { slatedb_txn_get_with(txn, key, key_len, None.into(), out_value, out_err) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_get_with(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    wait: Shared<'_, Wait>,
    out_value: Out<'_, Value>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_value = out_value.cleared("out_value")?;
        let (txn, runtime) = txn.get("txn")?.get()?;
        // SAFETY: the host lends the key for the call.
        let key = unsafe { bytes(key, key_len, "key") }?;
        *out_value = runtime.block_on(call(wait), get(txn, key))?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_put(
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
            txn.put(key, bytes(value, value_len, "value")?)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_delete(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    out_err: ErrorOut<'_>,
) -> c_int {
    // SAFETY: the host lends the key for the call.
    unsafe { with_key(txn, key, key_len, out_err, Transaction::delete) }
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_value_free(value: Exclusive<'_, Value>) {
    drop(value.optional().map(std::mem::take));
}
