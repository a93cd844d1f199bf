//! Looking after an open database.

use std::ffi::c_int;
use std::future::Future;
use std::sync::Arc;
use std::time::Duration;

use slatebridge::{Result, Store};
use slatebridge_ffi::ptr::{Exclusive, List, Out, Shared, Text, View};
use slatebridge_ffi::{Effect, ErrorOut, guard, guard_start};

use crate::callbacks::CallOut;
use crate::checkpoint::parse_id;
use crate::instance::place;
use crate::wait::{Wait, call, millis};
use crate::{Db, Instance};

pub const STATISTIC_COUNTER: i32 = 0;
pub const STATISTIC_GAUGE: i32 = 1;

/// `slatedb_statistic_t`.
#[repr(C)]
#[derive(Debug)]
pub struct Statistic {
    pub name: View,
    pub value: i64,
    pub kind: i32,
}

/// `slatedb_statistics_t`.
pub type Statistics = List<Statistic, slatebridge::Statistic>;

fn cloning(
    db: Arc<Instance>,
    checkpoint_id: Text<'_>,
    [url, path, settings]: [Text<'_>; 3],
) -> Result<impl Future<Output = Result<()>> + use<>> {
    let id = parse_id(checkpoint_id.get("checkpoint_id")?)?;
    let (url, path, config) = place(url, path, settings)?;
    Ok(async move {
        let dest = Store::connect(&url, &path, &config).await?;
        match &*db {
            Instance::Writer(db) => db.clone_checkpoint(id, &dest).await,
            Instance::Reader(reader) => reader.clone_checkpoint(id, &dest).await,
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_compact(
    db: Shared<'_, Db>,
    wait: Shared<'_, Wait>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        runtime.block_on(call(wait), db.writer()?.compact())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_compact_async(
    db: Shared<'_, Db>,
    timeout_ms: u64,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(None, out_call, out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        let db = db.clone();
        runtime.start(millis(timeout_ms), Effect::None, async move { db.writer()?.compact().await })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_clone(
    db: Shared<'_, Db>,
    checkpoint_id: Text<'_>,
    url: Text<'_>,
    path: Text<'_>,
    settings_toml: Text<'_>,
    wait: Shared<'_, Wait>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        runtime
            .block_on(call(wait), cloning(db.clone(), checkpoint_id, [url, path, settings_toml])?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_clone_async(
    db: Shared<'_, Db>,
    checkpoint_id: Text<'_>,
    url: Text<'_>,
    path: Text<'_>,
    settings_toml: Text<'_>,
    timeout_ms: u64,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start(None, out_call, out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        let clone = cloning(db.clone(), checkpoint_id, [url, path, settings_toml])?;
        runtime.start(millis(timeout_ms), Effect::None, clone)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_statistics(
    db: Shared<'_, Db>,
    out_statistics: Out<'_, Statistics>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_statistics = out_statistics.cleared("out_statistics")?;
        let statistics = match &**db.get("db")?.get()?.0 {
            Instance::Writer(db) => db.statistics()?,
            Instance::Reader(reader) => reader.statistics()?,
        };
        *out_statistics = List::new(statistics, |one| Statistic {
            name: one.name.as_bytes().into(),
            value: one.value,
            kind: if one.is_counter { STATISTIC_COUNTER } else { STATISTIC_GAUGE },
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_statistics_free(statistics: Exclusive<'_, Statistics>) {
    drop(statistics.optional().map(std::mem::take));
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_watch_async(
    db: Shared<'_, Db>,
    out_call: CallOut<'_>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard_start::<()>(None, out_call, out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        let db = db.clone();
        let watch = async move { Err(db.writer()?.stopped().await) };
        runtime.start(Some(Duration::MAX), Effect::None, watch)
    })
}
