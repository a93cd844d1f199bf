//! Reading manifests and compaction jobs, so that damage to one is named.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use slatedb::admin::Admin;
use slatedb::object_store::ObjectStoreExt;
use slatedb::object_store::memory::InMemory;
use slatedb::object_store::path::Path;
use slatedb::{VersionedCompactions, VersionedManifest};

use crate::store::names::Series;
use crate::store::{Object, Requests, format, seal};
use crate::{Error, Result};

/// The last object of `series`, if it has any.
pub(crate) async fn newest(store: &Requests, series: Series) -> Result<Option<(u64, Object)>> {
    let mut gone = None;
    loop {
        let Some((id, _)) = store.series(series, 0).await?.pop_last() else { return Ok(None) };
        match store.get(&series.path(id)).await? {
            Some(object) => return Ok(Some((id, object))),
            // It was collected meanwhile, so the next listing has a newer one.
            None if gone.replace(id) != Some(id) => {}
            None => return Err(Error::damaged(series.path(id), "is listed but cannot be read")),
        }
    }
}

/// The id up to which `series` may have been collected, and the object that says so.
pub(crate) async fn boundary(store: &Requests, series: Series) -> Result<(u64, Option<Object>)> {
    let Some(object) = store.get(&series.boundary()).await? else { return Ok((0, None)) };
    let id = String::from_utf8_lossy(&object.bytes).trim().parse();
    Ok((id.map_err(|_| Error::damaged(series.boundary(), "is not a number"))?, Some(object)))
}

/// SlateDB would wait for ever for an object past the boundary.
pub(crate) fn check_boundary(series: Series, newest: u64, boundary: u64) -> Result<()> {
    if boundary > 0 && newest <= boundary {
        let what = format!("is missing, or else {} is wrong", series.boundary());
        return Err(Error::damaged(series.path(boundary.saturating_add(1)), what));
    }
    Ok(())
}

pub(crate) async fn decode_manifest(id: u64, object: &Object) -> Result<VersionedManifest> {
    if let Ok(Some(_)) = seal::check(&object.meta.location, &object.bytes) {
        format::check_known(&object.bytes)?;
    }
    let bytes = format::with_mark(object.bytes.clone(), false);
    let object = &Object { meta: object.meta.clone(), bytes };
    decode(object, |admin| async move { admin.read_manifest(Some(id)).await }).await
}

/// The newest manifest, if there is a database.
pub(crate) async fn newest_manifest(store: &Requests) -> Result<Option<VersionedManifest>> {
    let Some((id, object)) = newest(store, Series::Manifest).await? else { return Ok(None) };
    decode_manifest(id, &object).await.map(Some)
}

/// The newest state of the compaction jobs, if there has been any.
pub(crate) async fn newest_jobs(store: &Requests) -> Result<Option<VersionedCompactions>> {
    // In this order, the newest object is past the boundary however much is collected meanwhile.
    let (collected, _) = boundary(store, Series::Compactions).await?;
    let found = newest(store, Series::Compactions).await?;
    check_boundary(Series::Compactions, found.as_ref().map_or(0, |(id, _)| *id), collected)?;
    let Some((id, object)) = found else { return Ok(None) };
    decode(&object, |admin| async move { admin.read_compactions(Some(id)).await }).await.map(Some)
}

/// SlateDB decodes only from a store, so it gets one in memory. It may panic on
/// damage to an object that has no seal.
async fn decode<T, F>(object: &Object, read: impl FnOnce(Admin) -> F) -> Result<T>
where
    F: Future<Output = Result<Option<T>, slatedb::Error>>,
{
    let (path, memory) = (&object.meta.location, InMemory::new());
    memory.put(path, object.bytes.clone().into()).await?;
    let admin = Admin::builder(Path::ROOT, Arc::new(memory)).build();
    match AssertUnwindSafe(read(admin)).catch_unwind().await {
        Ok(Ok(Some(decoded))) => Ok(decoded),
        _ if object.bytes.is_empty() => Err(Error::damaged(path, "is empty")),
        _ => Err(Error::damaged(path, "cannot be read")),
    }
}
