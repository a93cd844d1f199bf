//! Scanning many rows in one call.

use std::ffi::c_int;
use std::future::Future;

use slatebridge::Result;
use slatebridge_ffi::ptr::{Exclusive, List, Out, Shared, View};
use slatebridge_ffi::{ErrorOut, guard};

use crate::scan::{busy, end_of_scan};
use crate::wait::{Wait, call};
use crate::{Cursor, Scan};

/// `slatedb_row_t`.
#[repr(C)]
#[derive(Debug)]
pub struct Row {
    pub key: View,
    pub value: View,
}

/// `slatedb_rows_t`.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Rows {
    pub list: List<Row, slatebridge::Row>,
    pub last: u8,
}

pub(crate) fn next_batch(
    cursor: &Cursor,
    max_rows: usize,
) -> Result<impl Future<Output = Result<Rows>> + use<>> {
    let mut scan = cursor.scan.clone().try_lock_owned().map_err(busy)?;
    Ok(async move {
        let rows = scan.next_batch(max_rows).await?;
        if rows.is_empty() {
            return Err(end_of_scan());
        }
        let list =
            List::new(rows, |row| Row { key: row.key[..].into(), value: row.value[..].into() });
        Ok(Rows { list, last: scan.has_ended().into() })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_scan_next_batch(
    scan: Shared<'_, Scan>,
    max_rows: usize,
    wait: Shared<'_, Wait>,
    out_rows: Out<'_, Rows>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_rows = out_rows.cleared("out_rows")?;
        let (cursor, runtime) = scan.get("scan")?.get()?;
        *out_rows = runtime.block_on(call(wait), next_batch(cursor, max_rows)?)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_rows_free(rows: Exclusive<'_, Rows>) {
    drop(rows.optional().map(std::mem::take));
}
