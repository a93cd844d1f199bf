//! Scans.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use slatebridge::{Code, Error, KeyRange, Order, Result, Row};
use slatebridge_ffi::ptr::{Exclusive, Out, Owned, Shared, Slice, bytes};
use slatebridge_ffi::{ErrorOut, Handle, guard};
use tokio::sync::Mutex;

use crate::Txn;
use crate::wait::{Wait, call};

/// `slatedb_scan_t`.
pub type Scan = Handle<Cursor>;

#[derive(Debug)]
pub struct Cursor {
    /// A pending call holds the lock.
    pub(crate) scan: Arc<Mutex<slatebridge::Scan>>,
    /// What the host's slices point into.
    row: Option<Row>,
}

pub(crate) fn busy<E>(_: E) -> Error {
    Error::invalid("a call on the scan is still pending")
}

pub(crate) fn end_of_scan() -> Error {
    Error::new(Code::NotFound, "the scan has no more rows")
}

/// # Safety
/// As for [`bytes`].
pub(crate) unsafe fn range(
    start: (*const c_void, usize),
    end: (*const c_void, usize),
) -> Result<KeyRange> {
    let bound = |(data, len): (*const c_void, usize), name| {
        // SAFETY: the same contract.
        (!data.is_null()).then(|| unsafe { bytes(data, len, name) }).transpose()
    };
    KeyRange::new(bound(start, "start")?, bound(end, "end")?)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_txn_scan(
    txn: Shared<'_, Txn>,
    start: *const c_void,
    start_len: usize,
    end: *const c_void,
    end_len: usize,
    descending: c_int,
    out_scan: Out<'_, Owned<Scan>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_scan = out_scan.cleared("out_scan")?;
        let (txn, runtime) = txn.get("txn")?.get()?;
        // SAFETY: the host lends both bounds for the call.
        let range = unsafe { range((start, start_len), (end, end_len)) }?;
        let scan =
            txn.scan(range, if descending == 0 { Order::Ascending } else { Order::Descending })?;
        *out_scan = Owned::new(Handle::new(
            Cursor { scan: Arc::new(scan.into()), row: None },
            runtime.clone(),
        ));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_scan_next<'a>(
    scan: Exclusive<'a, Scan>,
    out_key: Out<'_, Slice<'a>>,
    out_value: Out<'_, Slice<'a>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    slatedb_scan_next_with(scan, None.into(), out_key, out_value, out_err)
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_scan_next_with<'a>(
    scan: Exclusive<'a, Scan>,
    wait: Shared<'_, Wait>,
    out_key: Out<'_, Slice<'a>>,
    out_value: Out<'_, Slice<'a>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (out_key, out_value) = (out_key.cleared("out_key"), out_value.cleared("out_value"));
        let (out_key, out_value) = (out_key?, out_value?);
        let (cursor, runtime) = scan.get("scan")?.get_mut()?;
        let row = runtime.block_on(call(wait), cursor.scan.try_lock().map_err(busy)?.next())?;
        let row: &Row = cursor.row.insert(row.ok_or_else(end_of_scan)?);
        (*out_key, *out_value) = (row.key[..].into(), row.value[..].into());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn slatedb_scan_seek(
    scan: Exclusive<'_, Scan>,
    key: *const c_void,
    key_len: usize,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (cursor, _) = scan.get("scan")?.get()?;
        // SAFETY: the host lends the key for the call.
        cursor.scan.try_lock().map_err(busy)?.seek(unsafe { bytes(key, key_len, "key") }?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_scan_close(scan: Owned<Scan>, out_err: ErrorOut<'_>) -> c_int {
    guard(out_err, || scan.take("scan")?.into_parts().map(drop))
}
