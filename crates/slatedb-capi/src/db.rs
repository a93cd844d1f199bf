//! Opening, flushing and closing a database.

use std::ffi::c_int;

use slatebridge::Result;
use slatebridge_ffi::ptr::{Out, Owned, Shared, Text};
use slatebridge_ffi::{ErrorOut, guard};

use crate::Db;
use crate::checkpoint::read_access;
use crate::instance::{Access, opening};
use crate::wait::{Wait, call};

fn open(
    url: Text<'_>,
    path: Text<'_>,
    settings: Text<'_>,
    access: Result<Access>,
    wait: Shared<'_, Wait>,
    out_db: Out<'_, Owned<Db>>,
) -> Result<()> {
    let out_db = out_db.cleared("out_db")?;
    let (runtime, open) = opening(url, path, settings, access?)?;
    *out_db = runtime.block_on(call(wait), open).inspect_err(|_| runtime.stop())?;
    Ok(())
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_open(
    url: Text<'_>,
    path: Text<'_>,
    settings_toml: Text<'_>,
    out_db: Out<'_, Owned<Db>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    slatedb_open_with(url, path, settings_toml, None.into(), out_db, out_err)
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_open_with(
    url: Text<'_>,
    path: Text<'_>,
    settings_toml: Text<'_>,
    wait: Shared<'_, Wait>,
    out_db: Out<'_, Owned<Db>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || open(url, path, settings_toml, Ok(Access::Write), wait, out_db))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_open_read_only(
    url: Text<'_>,
    path: Text<'_>,
    settings_toml: Text<'_>,
    checkpoint_id: Text<'_>,
    wait: Shared<'_, Wait>,
    out_db: Out<'_, Owned<Db>>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || open(url, path, settings_toml, read_access(checkpoint_id), wait, out_db))
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_close(db: Owned<Db>, out_err: ErrorOut<'_>) -> c_int {
    guard(out_err, || {
        let (db, runtime) = db.take("db")?.into_parts()?;
        db.close(&runtime)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_flush(db: Shared<'_, Db>, out_err: ErrorOut<'_>) -> c_int {
    slatedb_flush_with(db, None.into(), out_err)
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_flush_with(
    db: Shared<'_, Db>,
    wait: Shared<'_, Wait>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        runtime.block_on(call(wait), db.writer()?.flush())
    })
}
