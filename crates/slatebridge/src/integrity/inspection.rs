//! The inspection that comes before every open, and before anything is written.
//!
//! SlateDB finds the WAL's end by a search that assumes no holes, stops at one in
//! silence, and starts a new database wherever it finds no manifest.

use std::collections::{BTreeMap, HashMap};

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use slatedb::object_store::ObjectMeta;
use slatedb::object_store::path::Path;
use slatedb::{PathResolver, VersionedManifest};
use uuid::Uuid;

use super::manifests::{boundary, check_boundary, decode_manifest, newest};
use super::sorted_file::check_size;
use super::wal::{self, Commits, Expected, Found};
use crate::clock::{Moment, latest_in_manifest};
use crate::estimate::Sample;
use crate::store::names::{SORTED_FILES, Series, is_slatedbs, is_sorted_file};
use crate::store::{Inspected, Landmark, Object, Requests, Store, WalEnd, Watched};
use crate::{Code, Error, Kind, Result};

const CONCURRENT_READS: usize = 128;
/// A writer and its collector change the store under an inspection, but hardly this often in a row.
const ATTEMPTS: usize = 8;

/// A database that was found whole, or an empty place.
pub(crate) struct Inspection {
    /// The newest manifest, unless there is no database.
    pub(crate) manifest: Option<Object>,
    pub(crate) wal_end: WalEnd,
    pub(crate) missing_fences: Vec<u64>,
    /// The latest date that SlateDB will come across, in milliseconds since 1970.
    pub(crate) latest_date: i64,
    /// Nothing that was acknowledged before this is left out.
    pub(crate) began: Moment,
    /// The size of the WAL that an open replays.
    pub(crate) wal_bytes: u64,
    sample: Sample,
    read: Inspected,
}

/// Inspects the database as it is now, or as it was at a checkpoint.
pub(crate) fn inspect(
    store: &Store,
    checkpoint: Option<Uuid>,
) -> BoxFuture<'_, Result<Inspection>> {
    Box::pin(async move {
        // A process that has been here before must not take another database for its own.
        let unchanged = async {
            match store.seen() {
                Some(seen) => seen.compare().await,
                None => Ok(()),
            }
        };
        let (inspection, ()) = futures::try_join!(until_settled(store, checkpoint), unchanged)?;
        if let Some(seen) = store.seen() {
            let mark = |id, object: Option<&Object>| Landmark {
                id,
                object: object.map(Object::fingerprint),
            };
            let manifest = inspection.manifest.as_ref();
            let id = manifest.and_then(|object| Series::of(&object.meta.location));
            seen.start(
                Series::Manifest,
                mark(id.map_or(0, |(_, id)| id), manifest),
                inspection.began,
            );
            if checkpoint.is_none() {
                let last = inspection.wal_end.last;
                let stored = inspection.read.wal.get(&last);
                let stored = stored.filter(|_| !inspection.missing_fences.contains(&last));
                seen.start(Series::Wal, mark(last, stored), inspection.began);
            }
        }
        Ok(inspection)
    })
}

/// A listing is no snapshot, so damage counts only if it is found twice in a row.
async fn until_settled(store: &Store, checkpoint: Option<Uuid>) -> Result<Inspection> {
    let requests = store.requests();
    let mut result = Inspection::once(&requests, checkpoint, store.moment()).await;
    for _ in 1..ATTEMPTS {
        let suspicion = match &result {
            Err(error) if error.kind() == Kind::Corruption => error.to_string(),
            _ => break,
        };
        result = Inspection::once(&requests, checkpoint, store.moment()).await;
        if result.as_ref().is_err_and(|error| error.message() == suspicion) {
            break;
        }
    }
    result
}

impl Inspection {
    async fn once(store: &Requests, checkpoint: Option<Uuid>, began: Moment) -> Result<Self> {
        let mut inspection = Self {
            manifest: None,
            wal_end: WalEnd::default(),
            missing_fences: Vec::new(),
            latest_date: 0,
            began,
            wal_bytes: 0,
            sample: Sample::default(),
            read: Inspected::default(),
        };
        let Some((id, mut object)) = newest(store, Series::Manifest).await? else {
            check_empty(store).await?;
            return Ok(inspection);
        };
        let mut manifest = decode_manifest(id, &object).await?;
        inspection.read.listing = Some(vec![object.meta.clone()]);
        inspection.manifest = Some(object.clone());
        inspection.keep(&object);
        if let Some(checkpoint) = checkpoint {
            let found = manifest.checkpoints().iter().find(|found| found.id == checkpoint);
            let id = found.ok_or_else(|| no_checkpoint(checkpoint))?.manifest_id;
            object = store.require(&Series::Manifest.path(id)).await?;
            manifest = decode_manifest(id, &object).await?;
            inspection.keep(&object);
        }

        let expected = Expected::by(&manifest, &object)?;
        let ((collected, boundary), (), ()) = futures::try_join!(
            boundary(store, Series::Manifest),
            check_sorted_files(store, &manifest),
            inspection.read_wal(store, expected, checkpoint.is_some()),
        )?;
        check_boundary(Series::Manifest, id, collected)?;
        inspection.read.singles.push((Series::Manifest.boundary(), boundary));
        inspection.latest_date = inspection.latest_date.max(latest_in_manifest(&manifest));
        Ok(inspection)
    }

    fn keep(&mut self, object: &Object) {
        self.read.singles.push((object.meta.location.clone(), Some(object.clone())));
    }

    /// A checkpoint ends where its manifest says, and what follows may have been collected.
    async fn read_wal(
        &mut self,
        store: &Requests,
        mut expected: Expected,
        pinned: bool,
    ) -> Result<()> {
        let mut listed = store.series(Series::Wal, expected.flushed.0).await?;
        if pinned {
            listed.retain(|&id, _| id <= expected.written);
            expected = expected.pinned();
        }
        let read = |(id, meta): (u64, ObjectMeta)| async move {
            let object = match meta.size {
                0 => Object { meta, bytes: Default::default() },
                _ => store.require(&meta.location).await?,
            };
            let rows = crate::store::wal::decode(id, object.bytes.clone()).await?;
            Ok::<_, Error>((id, object, Commits::of(&rows), Sample::of(&rows)))
        };
        let mut reads = stream::iter(listed).map(read).buffered(CONCURRENT_READS);
        let (mut found, mut objects) = (Found::new(), BTreeMap::new());
        while let Some((id, object, commits, sample)) = reads.try_next().await? {
            self.wal_bytes += object.meta.size;
            self.sample.append(sample);
            self.latest_date = self.latest_date.max(commits.map_or(0, |commits| commits.times.1));
            found.insert(id, commits);
            objects.insert(id, object);
        }
        (self.wal_end, self.missing_fences) = wal::check(&found, expected)?;
        objects.extend(self.missing_fences.iter().map(|&id| (id, Object::fence(id))));
        (self.read.wal, self.read.wal_end) = (objects, Some(self.wal_end.last));
        Ok(())
    }

    /// Of the rows in the WAL.
    pub(crate) fn take_sample(&mut self) -> Sample {
        std::mem::take(&mut self.sample)
    }

    /// Runs SlateDB's `opening`, which reads from `objects` what was inspected.
    pub(crate) async fn serve<T>(self, objects: &Watched, opening: impl Future<Output = T>) -> T {
        objects.wal.learn(self.wal_end);
        *objects.inspected.lock() = self.read;
        let opened = opening.await;
        *objects.inspected.lock() = Inspected::default();
        opened
    }
}

pub(crate) fn no_checkpoint(id: Uuid) -> Error {
    Error::new(Code::NotFound, format!("there is no checkpoint {id}"))
}

/// A new database writes its manifest first, so without one any other object is a remnant.
pub(super) async fn check_empty(store: &Requests) -> Result<()> {
    let folders = [Series::Wal.folder(), SORTED_FILES, Series::Compactions.folder(), "gc"];
    let listings = futures::future::try_join_all(folders.map(|folder| store.list(folder))).await?;
    let remnants = listings.iter().flatten().map(|meta| &meta.location);
    match remnants.filter(|path| is_slatedbs(path)).min() {
        None => Ok(()),
        Some(remnant) => Err(Error::damaged(
            "manifest/",
            format!("is missing or empty, though {remnant} exists"),
        )),
    }
}

/// Each must be there, and long enough. Their blocks have checksums, which every read tests.
async fn check_sorted_files(store: &Requests, manifest: &VersionedManifest) -> Result<()> {
    let paths = PathResolver::new(Path::ROOT, manifest);
    let files = manifest.all_sst_views().map(|view| (paths.sst_path(&view.sst.id), &view.sst.info));
    let files = Vec::from_iter(files);
    if files.is_empty() {
        return Ok(());
    }
    let listed = store.list(SORTED_FILES).await?.into_iter();
    let sizes: HashMap<_, _> = listed.map(|meta| (meta.location, meta.size)).collect();
    // A clone that SlateDB made has files of its parent's, which lie elsewhere.
    for (path, info) in files.into_iter().filter(|(path, _)| is_sorted_file(path)) {
        check_size(&path, info, sizes.get(&path).copied())?;
    }
    Ok(())
}
