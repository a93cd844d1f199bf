//! One whole state of a SlateDB database, as the objects that hold it.
//!
//! Backups, checks and repairs all start from this. It writes nothing and needs no
//! checkpoint. Where the newest state is damaged, it gives the last one that is whole.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use slatedb::admin::Admin;
use slatedb::object_store::ObjectStoreExt;
use slatedb::object_store::memory::InMemory;
use slatedb::object_store::path::Path;
use slatedb::{PathResolver, VersionedManifest};
use uuid::Uuid;

use super::inspection::{check_empty, no_checkpoint};
use super::manifests::{boundary, check_boundary, decode_manifest, newest_jobs};
use super::salvage::Wal;
pub use super::sorted_file::SortedFile;
use super::sorted_file::check_size;
use super::wal::Expected;
use crate::store::names::{SORTED_FILES, Series};
pub use crate::store::names::{UNFINISHED, is_slatedbs, is_sorted_file};
use crate::store::{Object, Requests, format, seal};
use crate::{Error, Kind, Result, Store};

/// Older manifests than this hardly have their sorted files and their WAL.
const MANIFESTS_TRIED: usize = 64;

/// What [`capture`] is to look for.
#[derive(Clone, Default)]
pub struct Wanted {
    /// The state of this checkpoint, instead of the newest.
    pub checkpoint: Option<Uuid>,
    /// Sorted files that are there, but known to be damaged.
    pub bad_files: HashMap<Path, Error>,
}

/// What [`capture`] found.
#[derive(Default)]
pub struct Capture {
    /// `None` if no state is whole, or there is no database.
    pub image: Option<Image>,
    /// Why the store's newest state is not that one, and what else is damaged.
    pub damage: Vec<Error>,
}

/// A database that opens.
pub struct Image {
    /// The newest manifest of the image, as the store has it.
    pub manifest: VersionedManifest,
    /// Its manifests and its WAL.
    pub objects: BTreeMap<Path, Bytes>,
    /// The sorted files that they refer to.
    pub files: BTreeMap<Path, SortedFile>,
    /// The sequence number and the date of its last commit.
    pub last: (u64, i64),
    /// The objects that the store must give up to have this state,
    pub rejected: Vec<Path>,
    /// and those of `objects` that it must take.
    pub mends: Vec<Path>,
    /// The commits that it lacks, in words.
    pub lost_commits: Option<String>,
    /// The checkpoints that it lacks, in words.
    pub lost_checkpoints: Vec<String>,
    /// Whether a damaged sorted file is why it is not the newest state.
    pub avoids_a_file: bool,
}

/// A manifest with all that it needs.
struct State {
    manifest: VersionedManifest,
    stored: Object,
    files: Vec<SortedFile>,
    wal: Wal,
}

/// A listing is no snapshot, so beside writers, believe only damage that is found twice.
pub fn capture<'a>(store: &'a Store, wanted: &'a Wanted) -> BoxFuture<'a, Result<Capture>> {
    Box::pin(async move {
        let requests = store.requests();
        let listed = requests.list(Series::Manifest.folder()).await?;
        let mut ids: Vec<_> = listed.iter().filter_map(|meta| Series::of(&meta.location)).collect();
        ids.sort_by_key(|(_, id)| *id);
        let sizes = requests.list(SORTED_FILES).await?.into_iter();
        let sizes = sizes.map(|meta| (meta.location, meta.size)).collect();
        let mut search = Search { requests, wanted, sizes, damage: Vec::new() };
        let image = search.run(ids.into_iter().map(|(_, id)| id).collect()).await?;
        Ok(Capture { image, damage: search.damage })
    })
}

struct Search<'a> {
    requests: Requests,
    wanted: &'a Wanted,
    /// Listed after the manifests, so it has the files of each.
    sizes: HashMap<Path, u64>,
    damage: Vec<Error>,
}

impl Search<'_> {
    /// Notes damage, and passes any other error on.
    fn survive<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.kind() == Kind::Corruption => {
                if self.damage.iter().all(|known| known.message() != error.message()) {
                    self.damage.push(error);
                }
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    async fn run(&mut self, mut ids: Vec<u64>) -> Result<Option<Image>> {
        let Some(&newest) = ids.last() else {
            let remnants = check_empty(&self.requests).await;
            return self.survive(remnants).map(|_| None);
        };
        let (mut rejected, mut avoids_a_file) = (Vec::new(), false);
        let (mut head, mut newest_read) = (None, None);
        while head.is_none() && rejected.len() < MANIFESTS_TRIED {
            let Some(id) = ids.pop() else { break };
            let read = self.manifest(id).await;
            if let Some((manifest, stored)) = self.survive(read)? {
                newest_read.get_or_insert_with(|| manifest.clone());
                head = self.state(manifest, stored, false).await?;
                avoids_a_file |= head.is_none();
            }
            rejected.extend(head.is_none().then(|| Series::Manifest.path(id)));
        }
        let (Some(mut head), Some(newest_read)) = (head, newest_read) else { return Ok(None) };

        let mut lost_checkpoints = Vec::new();
        if newest_read.id() != newest {
            let id = newest_read.id();
            lost_checkpoints.push(format!("any checkpoint that was made after manifest {id}"));
        }
        let is_kept = |id| head.manifest.checkpoints().iter().any(|kept| kept.id == id);
        let later = newest_read.checkpoints().iter().filter(|c| is_users(c) && !is_kept(c.id));
        lost_checkpoints.extend(later.map(describe));
        if let Some(id) = self.wanted.checkpoint {
            let found = head.manifest.checkpoints().iter().find(|found| found.id == id);
            let state = self.pinned(found.ok_or_else(|| no_checkpoint(id))?.manifest_id).await?;
            let Some(state) = state else { return Ok(None) };
            (head, lost_checkpoints) = (state, Vec::new());
        }
        self.damage.append(&mut head.wal.damage);
        let has_gone_back = !rejected.is_empty();
        rejected.extend(self.check_the_rest(newest, has_gone_back).await?);
        rejected.extend(head.wal.strays.iter().map(|&id| Series::Wal.path(id)));

        let seq = head.manifest.last_l0_seq();
        let last = head.wal.last.unwrap_or((seq, head.manifest.last_l0_clock_tick()));
        let last = (last.0.max(seq), last.1);
        let is_behind = (last.0 < newest_read.last_l0_seq() && self.wanted.checkpoint.is_none())
            .then(|| "those of the damaged sorted file".into());
        let lost_commits = head.wal.loss.take().or(is_behind);
        let mut image = Image {
            manifest: head.manifest.clone(),
            objects: BTreeMap::new(),
            files: BTreeMap::new(),
            last,
            rejected,
            mends: head.wal.fenced.iter().map(|&id| Series::Wal.path(id)).collect(),
            lost_commits: lost_commits
                .map(|which| format!("every commit after sequence number {}: {which}", last.0)),
            lost_checkpoints,
            avoids_a_file,
        };
        let (dropped, has_lost_any) = self.add_checkpoints(&mut image, &head.manifest).await?;

        // A manifest that says something new gets a name that the store has never had.
        let is_new = has_gone_back || has_lost_any || image.lost_commits.is_some();
        let path = Series::Manifest.path(if is_new { newest + 1 } else { head.manifest.id() });
        let manifest = seal::resealed(&without(&head.stored, dropped).await?, head.wal.end);
        image.mends.extend(is_new.then(|| path.clone()));
        image.add(head);
        image.objects.insert(path, manifest);
        Ok(Some(image))
    }

    async fn manifest(&self, id: u64) -> Result<(VersionedManifest, Object)> {
        let stored = self.requests.require(&Series::Manifest.path(id)).await?;
        Ok((decode_manifest(id, &stored).await?, stored))
    }

    /// `None` if a sorted file is damaged.
    async fn state(
        &mut self,
        manifest: VersionedManifest,
        stored: Object,
        pinned: bool,
    ) -> Result<Option<State>> {
        let (paths, mut files) = (PathResolver::new(Path::ROOT, &manifest), Vec::new());
        for view in manifest.all_sst_views() {
            let (path, handle) = (paths.sst_path(&view.sst.id), view.sst.clone());
            if !is_sorted_file(&path) {
                return Err(Error::invalid(
                    "the database is a clone that SlateDB made, and has files of its parent's",
                ));
            }
            let size = match self.wanted.bad_files.get(&path) {
                Some(damage) => Err(damage.clone()),
                None => check_size(&path, &handle.info, self.sizes.get(&path).copied()),
            };
            files.push(self.survive(size)?.map(|size| SortedFile { path, size, handle }));
        }
        let Some(files) = files.into_iter().collect() else { return Ok(None) };
        let wal = Wal::read(&self.requests, Expected::by(&manifest, &stored)?, pinned).await;
        Ok(self.survive(wal)?.map(|wal| State { manifest, stored, files, wal }))
    }

    /// A checkpoint's state, if that is whole.
    async fn pinned(&mut self, id: u64) -> Result<Option<State>> {
        let read = self.manifest(id).await;
        let Some((manifest, stored)) = self.survive(read)? else { return Ok(None) };
        let Some(mut state) = self.state(manifest, stored, true).await? else { return Ok(None) };
        for damage in std::mem::take(&mut state.wal.damage) {
            self.survive(Err::<(), _>(damage))?;
        }
        Ok(state.wal.loss.is_none().then_some(state))
    }

    /// Returns those that the image does without, and whether a user's is among them.
    async fn add_checkpoints(
        &mut self,
        image: &mut Image,
        manifest: &VersionedManifest,
    ) -> Result<(Vec<Uuid>, bool)> {
        let (mut dropped, mut has_lost_any) = (Vec::new(), false);
        for checkpoint in manifest.checkpoints() {
            // The compactor's only protect running scans, and a checkpoint's copy is of one state.
            if !is_users(checkpoint) || self.wanted.checkpoint.is_some() {
                dropped.push(checkpoint.id);
            } else if let Some(state) = self.pinned(checkpoint.manifest_id).await? {
                image.mends.extend(state.wal.fenced.iter().map(|&id| Series::Wal.path(id)));
                image
                    .objects
                    .insert(state.stored.meta.location.clone(), state.stored.bytes.clone());
                image.add(state);
            } else {
                has_lost_any = true;
                dropped.push(checkpoint.id);
                image.lost_checkpoints.push(describe(checkpoint));
            }
        }
        Ok((dropped, has_lost_any))
    }

    /// Returns the objects that only upkeep reads, and that are damaged or out of step.
    async fn check_the_rest(&mut self, newest: u64, has_gone_back: bool) -> Result<Vec<Path>> {
        let mut rejected = Vec::new();
        let collected = boundary(&self.requests, Series::Manifest).await;
        let checked = collected.and_then(|(id, _)| check_boundary(Series::Manifest, newest, id));
        rejected.extend(self.survive(checked)?.is_none().then(|| Series::Manifest.boundary()));
        let jobs = newest_jobs(&self.requests).await;
        if self.survive(jobs)?.is_none() || has_gone_back {
            let listed = self.requests.series(Series::Compactions, 0).await?.into_values();
            let boundary = self.requests.head(&Series::Compactions.boundary()).await?;
            rejected.extend(listed.chain(boundary).map(|meta| meta.location));
        }
        Ok(rejected)
    }
}

impl Image {
    fn add(&mut self, State { manifest, files, wal, .. }: State) {
        self.files.extend(files.into_iter().map(|file| (file.path.clone(), file)));
        self.objects
            .extend(wal.objects.into_iter().map(|(id, bytes)| (Series::Wal.path(id), bytes)));
        // Garbage collection keeps the last flushed object, and readers may ask whether it is there.
        if let flushed @ 1.. = manifest.replay_after_wal_id() {
            self.objects.entry(Series::Wal.path(flushed)).or_default();
        }
    }
}

/// The compactor's own checkpoints are unnamed, and expire.
pub(crate) fn is_users(checkpoint: &slatedb::Checkpoint) -> bool {
    checkpoint.name.is_some() || checkpoint.expire_time.is_none()
}

fn describe(checkpoint: &slatedb::Checkpoint) -> String {
    format!("the checkpoint {} \"{}\"", checkpoint.id, checkpoint.name.as_deref().unwrap_or(""))
}

/// The manifest without these checkpoints. SlateDB edits only in a store, so it gets one in memory.
async fn without(stored: &Object, checkpoints: Vec<Uuid>) -> Result<Bytes> {
    let memory = Arc::new(InMemory::new());
    memory
        .put(&Series::Manifest.path(1), format::with_mark(stored.bytes.clone(), false).into())
        .await?;
    let admin = Admin::builder(Path::ROOT, memory.clone()).build();
    for &checkpoint in &checkpoints {
        admin.delete_checkpoint(checkpoint).await?;
    }
    let edited = memory.get(&Series::Manifest.path(1 + checkpoints.len() as u64)).await?;
    Ok(format::with_mark(edited.bytes().await?, format::is_marked(&stored.bytes)))
}

/// Stops the writer, by taking the next name in the WAL. Nothing else changes.
pub fn fence(store: &Store) -> BoxFuture<'_, Result<()>> {
    Box::pin(async move {
        let requests = store.requests();
        let Some((mut id, _)) = requests.series(Series::Wal, 0).await?.pop_last() else {
            return Ok(());
        };
        id += 1;
        while !requests.create(&Series::Wal.path(id), Bytes::new()).await? {
            id += 1;
        }
        Ok(())
    })
}
