//! Opening, flushing and closing a database.

use std::ffi::c_int;
use std::future::Future;
use std::sync::Arc;

use slatebridge::{Config, Database, Kind, Result, Store};
use slatebridge_ffi::ptr::{Out, Owned, Shared, Text};
use slatebridge_ffi::{ErrorOut, Handle, Runtime, guard};

use crate::wait::{Wait, call};

/// `slatedb_db_t`.
pub type Db = Handle<Arc<Database>>;

/// The runtime of a new instance, and the future that opens it there.
fn opening(
    url: Text<'_>,
    path: Text<'_>,
    settings: Text<'_>,
) -> Result<(Runtime, impl Future<Output = Result<Owned<Db>>> + use<>)> {
    let (url, path) = (url.get("url")?.to_owned(), path.get("path")?.to_owned());
    let config = Config::from_toml(settings.optional("settings_toml")?.unwrap_or_default())?;
    let runtime = Runtime::new(config.worker_threads, config.timeout)?;
    let own = runtime.clone();
    let open = async move {
        let store = Store::connect(&url, &path, &config).await?;
        own.explain_timeouts(&store);
        let db = Database::open(store, &config).await?;
        Ok(Owned::new(Handle::new(Arc::new(db), own)))
    };
    Ok((runtime, open))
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
    guard(out_err, || {
        let out_db = out_db.cleared("out_db")?;
        let (runtime, open) = opening(url, path, settings_toml)?;
        *out_db = runtime.block_on(call(wait), open).inspect_err(|_| runtime.stop())?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_close(db: Owned<Db>, out_err: ErrorOut<'_>) -> c_int {
    guard(out_err, || {
        let (db, runtime) = db.take("db")?.into_parts()?;
        let in_flight = db.commits_in_flight();
        runtime.close(async move { db.close().await }).map_err(|error| match error.kind() {
            Kind::TimedOut if in_flight > 0 => error
                .context(format!("closing with {in_flight} commits in flight"))
                .into_unknown_outcome(),
            _ => error,
        })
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
        runtime.block_on(call(wait), db.flush())
    })
}
