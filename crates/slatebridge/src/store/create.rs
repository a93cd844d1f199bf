//! Creating an object, to a certain outcome.
//!
//! "Already exists" proves nothing. S3 says it while an earlier attempt is still
//! in flight, and then stores neither; and the object may be our own, from an
//! attempt whose reply was lost. Only reading the object tells.

use std::fs::File;
use std::path::Path as FilePath;

use slatedb::object_store::path::Path;
use slatedb::object_store::{
    Error, ObjectStore, ObjectStoreExt, PutOptions, PutPayload, PutResult, Result,
};

use super::answer::Rejection;

/// How a create ended.
pub(super) enum Created {
    Stored(PutResult),
    /// The name belongs to an object of this size, which may be another's.
    Taken(Error, u64),
}

/// `unique` says that no one else would write the same bytes.
pub(super) async fn create(
    objects: &dyn ObjectStore,
    folder: Option<&FilePath>,
    (location, payload, options): (&Path, PutPayload, PutOptions),
    unique: bool,
) -> Result<Created> {
    let taken = match objects.put_opts(location, payload.clone(), options).await {
        Err(taken @ Error::AlreadyExists { .. }) => taken,
        // R2 and GCS say this of a name that was written within the last second.
        Err(error) if unique && Rejection::within(&error).is_some_and(|why| why.throttled) => {
            if objects.head(location).await.is_err() {
                return Err(error);
            }
            Error::AlreadyExists { path: location.to_string(), source: "written just now".into() }
        }
        result => return result.map(Created::Stored),
    };
    let unseen = |error| match error {
        Error::NotFound { .. } => Error::Generic {
            store: "store",
            source: format!("{location} was refused as existing, but is not there").into(),
        },
        other => other,
    };
    let meta = objects.head(location).await.map_err(unseen)?;
    if !unique || meta.size != payload.content_length() as u64 {
        return Ok(Created::Taken(taken, meta.size));
    }
    let found = objects.get(location).await.map_err(unseen)?.bytes().await?;
    if !found.iter().eq(payload.iter().flatten()) {
        return Ok(Created::Taken(taken, meta.size));
    }
    if let Some(folder) = folder {
        sync_folders(folder, location).await?;
    }
    let (e_tag, version) = (meta.e_tag, meta.version);
    Ok(Created::Stored(PutResult { e_tag, version, extensions: Default::default() }))
}

/// A file is synced before it gets its name, but the attempt may have failed before its folder was.
async fn sync_folders(root: &FilePath, location: &Path) -> Result<()> {
    let file = root.join(location.as_ref());
    let sync =
        move || file.ancestors().skip(1).take(2).try_for_each(|at| File::open(at)?.sync_all());
    let synced = tokio::task::spawn_blocking(sync).await?;
    synced.map_err(|error| Error::Generic { store: "store", source: Box::new(error) })
}
