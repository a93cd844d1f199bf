//! Many keys at once, ranges of keys, and keys that expire.

use std::ffi::{c_int, c_void};
use std::future::Future;
use std::sync::Arc;

use slatebridge::{Bytes, KeyRange, Result, Transaction, limits};
use slatebridge_ffi::ptr::{Exclusive, List, Out, Shared, Slice, View, bytes, items};
use slatebridge_ffi::{Effect, ErrorOut, guard, guard_start};

use crate::callbacks::CallOut;
use crate::scan::range;
use crate::txn::with_key;
use crate::wait::{Wait, call, millis};
use crate::{Db, Instance, Txn};

/// `slatedb_values_t`.
pub type Values = List<View, Option<Bytes>>;

/// `slatedb_estimate_t`.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Estimate {
    pub rows: u64,
    pub bytes: u64,
}

/// # Safety
/// As for [`items`].
unsafe fn get_many(
    txn: &Arc<Transaction>,
    keys: *const Slice<'_>,
    count: usize,
) -> Result<impl Future<Output = Result<Values>> + use<>> {
    limits::check_count(count)?;
    let copy = |key: &Slice<'_>| {
        let key = key.get("an item of `keys`")?;
        limits::check_key(key).map(|()| key.to_vec())
    };
    // SAFETY: the same contract.
    let keys: Vec<_> =
        unsafe { items(keys, count, "keys") }?.iter().map(copy).collect::<Result<_>>()?;
    let txn = txn.clone();
    Ok(async move {
        let view = |value: &Option<Bytes>| value.as_deref().map_or(View::NULL, View::from);
        Ok(List::new(txn.get_many(&keys).await?, view))
    })
}

async fn estimate(db: Arc<Instance>, range: KeyRange) -> Result<Estimate> {
    let slatebridge::Estimate { rows, bytes } = match &*db {
        Instance::Writer(db) => db.estimate(range).await?,
        Instance::Reader(reader) => reader.estimate(range).await?,
    };
    Ok(Estimate { rows, bytes })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_get_many(
    txn: Shared<'_, Txn>,
    keys: *const Slice<'_>,
    count: usize,
    wait: Shared<'_, Wait>,
    out_values: Out<'_, Values>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_values = out_values.cleared("out_values")?;
        let (txn, runtime) = txn.get("txn")?.get()?;
        // SAFETY: the host lends the keys for the call.
        *out_values = runtime.block_on(call(wait), unsafe { get_many(txn, keys, count) }?)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_get_many_async(
    txn: Shared<'_, Txn>,
    keys: *const Slice<'_>,
    count: usize,
    timeout_ms: u64,
    out_result: Out<'_, Values>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        let (txn, runtime) = txn.get("txn")?.get()?;
        // SAFETY: the host lends the keys for the call.
        runtime.start(millis(timeout_ms), Effect::None, unsafe { get_many(txn, keys, count) }?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_values_free(values: Exclusive<'_, Values>) {
    drop(values.optional().map(std::mem::take));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_put_ttl(
    txn: Shared<'_, Txn>,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    ttl_ms: u64,
    out_err: ErrorOut<'_>,
) -> c_int {
    // SAFETY: the host lends both for the call.
    unsafe {
        with_key(txn, key, key_len, out_err, |txn, key| {
            txn.put_with_ttl(key, bytes(value, value_len, "value")?, millis(ttl_ms))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_drop_range(
    txn: Shared<'_, Txn>,
    start: *const c_void,
    start_len: usize,
    end: *const c_void,
    end_len: usize,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (txn, _) = txn.get("txn")?.get()?;
        // SAFETY: the host lends both bounds for the call.
        txn.drop_range(unsafe { range((start, start_len), (end, end_len)) }?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_estimate(
    db: Shared<'_, Db>,
    start: *const c_void,
    start_len: usize,
    end: *const c_void,
    end_len: usize,
    wait: Shared<'_, Wait>,
    out_estimate: Out<'_, Estimate>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_estimate = out_estimate.cleared("out_estimate")?;
        let (db, runtime) = db.get("db")?.get()?;
        // SAFETY: the host lends both bounds for the call.
        let range = unsafe { range((start, start_len), (end, end_len)) }?;
        *out_estimate = runtime.block_on(call(wait), estimate(db.clone(), range))?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_estimate_async(
    db: Shared<'_, Db>,
    start: *const c_void,
    start_len: usize,
    end: *const c_void,
    end_len: usize,
    timeout_ms: u64,
    out_result: Out<'_, Estimate>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(Some(out_result), out_call, out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        // SAFETY: the host lends both bounds for the call.
        let range = unsafe { range((start, start_len), (end, end_len)) }?;
        runtime.start(millis(timeout_ms), Effect::None, estimate(db.clone(), range))
    })
}
