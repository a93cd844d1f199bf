//! The objects of one database, by name. Each request waits out an outage.
//!
//! A place may hold other things too, such as a lake's data files. Only the names that a
//! database can have are ever listed, moved or deleted.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures::future::{ready, try_join_all};
use futures::{StreamExt, TryStreamExt, stream};
use slatebridge::image::{UNFINISHED, is_slatedbs, is_sorted_file};
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{Error as StoreError, ObjectStoreExt, PutPayload};
use slatebridge::sharing::Backoff;
use slatebridge::upkeep::LAST_ERROR;
use slatebridge::{Code, Error, Kind, Result, Store};
use slatebridge_log::survey::is_logs;
use slatebridge_tables::stored::{BLOBS, SNAPSHOT, blob_key};

/// Marks a place as a backup, and says of what.
pub(crate) const BACKUP_RECORD: &str = "backup.json";
pub(crate) const SET_ASIDE: &str = "set-aside";
pub(crate) const PARALLEL: usize = 32;
const FOLDERS: [&str; 7] = ["manifest", "wal", "compacted", "compactions", "gc", "log", BLOBS];
const SINGLES: [&str; 3] = [SNAPSHOT, LAST_ERROR, BACKUP_RECORD];

/// Names with sizes.
pub(crate) type Listing = BTreeMap<Path, u64>;

/// Whether the object never changes and its name never recurs, so that it can be copied ahead.
pub(crate) fn is_bulk(path: &Path) -> bool {
    is_sorted_file(path) || blob_key(path).is_some()
}

/// Repeats `request` for as long as the store is unavailable.
pub(crate) async fn patiently<T, F>(request: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let mut backoff = Backoff::default();
    loop {
        match request().await {
            Err(error) if error.kind() == Kind::Unavailable => backoff.wait().await,
            result => return result,
        }
    }
}

pub(crate) fn found<T>(result: Result<T, StoreError>) -> Result<Option<T>> {
    match result {
        Err(StoreError::NotFound { .. }) => Ok(None),
        other => Ok(Some(other?)),
    }
}

pub(crate) fn no_database(store: &Store) -> Error {
    Error::new(Code::NotFound, format!("there is no database in {store}"))
}

/// Fails soon if the bucket or the credentials are wrong, which no waiting would mend.
pub(crate) async fn reach(store: &Store) -> Result<()> {
    let ask = || async { Ok(store.objects().list(Some(&"gc".into())).try_next().await?) };
    store.fail_fast(patiently(ask)).await.map(drop)
}

pub(crate) async fn list(store: &Store, folder: &str) -> Result<Listing> {
    patiently(|| async {
        let objects = store.objects().list(Some(&folder.into()));
        Ok(objects.map_ok(|meta| (meta.location, meta.size)).try_collect().await?)
    })
    .await
}

/// Every object of the database, but for the marker of an unfinished copy.
pub(crate) async fn inventory(store: &Store) -> Result<Listing> {
    let single = |name: &'static str| async move {
        Ok::<_, Error>(size(store, &name.into()).await?.map(|size| (Path::from(name), size)))
    };
    let folders = try_join_all(FOLDERS.map(|folder| list(store, folder)));
    let (folders, singles) = futures::try_join!(folders, try_join_all(SINGLES.map(single)))?;
    let is_ours = |(path, _): &(Path, u64)| is_slatedbs(path) || is_logs(path) || is_bulk(path);
    Ok(folders.into_iter().flatten().filter(is_ours).chain(singles.into_iter().flatten()).collect())
}

pub(crate) async fn size(store: &Store, path: &Path) -> Result<Option<u64>> {
    patiently(|| async { Ok(found(store.objects().head(path).await)?.map(|meta| meta.size)) }).await
}

pub(crate) async fn get(store: &Store, path: &Path) -> Result<Option<Bytes>> {
    patiently(|| async {
        match found(store.objects().get(path).await)? {
            Some(object) => Ok(Some(object.bytes().await?)),
            None => Ok(None),
        }
    })
    .await
}

pub(crate) async fn put(store: &Store, path: &Path, payload: PutPayload) -> Result<()> {
    patiently(|| async { Ok(store.objects().put(path, payload.clone()).await.map(drop)?) }).await
}

/// Once this returns, not even a power cut brings them back.
pub(crate) async fn delete(store: &Store, paths: Vec<Path>) -> Result<()> {
    patiently(|| async {
        let deleted = store.objects().delete_stream(stream::iter(paths.clone()).map(Ok).boxed());
        deleted.map(found).try_for_each(|_| ready(Ok(()))).await
    })
    .await?;
    let Some(root) = store.folder().map(std::path::Path::to_owned) else { return Ok(()) };
    let mut folders: Vec<_> = paths.iter().map(|path| root.join(path.as_ref())).collect();
    folders.iter_mut().for_each(|path| _ = path.pop());
    folders.dedup();
    let sync = move || {
        let present = folders.iter().filter(|folder| folder.exists());
        present.map(std::fs::File::open).try_for_each(|folder| folder?.sync_all())
    };
    Ok(tokio::task::spawn_blocking(sync).await??)
}

/// Copies the objects that exist into the folder `aside`, unless it has them already.
pub(crate) async fn copy_aside(store: &Store, aside: &str, paths: Vec<Path>) -> Result<()> {
    let there = list(store, aside).await?;
    let copy = |from: Path| {
        // Under its own name, the marker would bar the copy too.
        let name = if from.as_ref() == UNFINISHED { "unfinished" } else { from.as_ref() };
        let to = Path::from(format!("{aside}/{name}"));
        let is_there = there.contains_key(&to);
        async move {
            // Stores differ in how they refuse to copy what is absent, so they are not asked to.
            let copy = || async {
                if !is_there && size(store, &from).await?.is_some() {
                    found(store.objects().copy(&from, &to).await)?;
                }
                Ok(())
            };
            patiently(copy).await
        }
    };
    stream::iter(paths).map(copy).buffer_unordered(PARALLEL).try_collect().await
}

/// A folder for the objects that one command sets aside.
pub(crate) fn new_aside() -> String {
    let time = humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string();
    let unique = slatebridge::Uuid::new_v4().as_fields().1;
    format!("{SET_ASIDE}/{}-{unique:04x}", time.replace([':', '-'], ""))
}
