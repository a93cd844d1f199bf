//! Savepoints.

use std::ffi::c_int;

use slatebridge::Savepoint;
use slatebridge_ffi::ptr::{Out, Shared};
use slatebridge_ffi::{ErrorOut, guard};

use crate::Txn;

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_savepoint(
    txn: Shared<'_, Txn>,
    out_savepoint: Out<'_, u64>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_savepoint = out_savepoint.cleared("out_savepoint")?;
        *out_savepoint = txn.get("txn")?.get()?.0.savepoint()?.0;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_rollback_to(
    txn: Shared<'_, Txn>,
    savepoint: u64,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || txn.get("txn")?.get()?.0.rollback_to(Savepoint(savepoint)))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_txn_release_savepoint(
    txn: Shared<'_, Txn>,
    savepoint: u64,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || txn.get("txn")?.get()?.0.release(Savepoint(savepoint)))
}
