//! Makes durable the names that a write rests on, but does not make itself.
//!
//! A name shows before its folder is synced. Whoever made it may be slow to sync, or may
//! have been killed, and a power cut can then lose the name and keep what was built on it.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path as FilePath, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use slatedb::object_store::Result;
use slatedb::object_store::path::Path;
use tokio::task::spawn_blocking;

use super::failed;
use crate::store::names::Series;

#[derive(Debug)]
pub(super) struct Names {
    manifests: PathBuf,
    wal: PathBuf,
    /// The folders whose own names are durable, with those of all above them.
    anchored: Mutex<HashSet<PathBuf>>,
}

impl Names {
    pub(super) fn new(root: &Path) -> Self {
        let folder = |series: Series| local(root).join(series.folder());
        let (manifests, wal) = (folder(Series::Manifest), folder(Series::Wal));
        Self { manifests, wal, anchored: Mutex::default() }
    }

    /// An object needs its folders, and a manifest also the WAL that its seal vouches for.
    pub(super) async fn before_write(self: Arc<Self>, location: &Path) -> Result<()> {
        let mut folder = local(location);
        folder.pop();
        let is_manifest = folder == self.manifests;
        if !is_manifest && self.is_anchored(&folder) {
            return Ok(());
        }
        let work = move || -> io::Result<()> {
            self.anchor(&folder)?;
            if is_manifest { sync(&self.wal) } else { Ok(()) }
        };
        spawn_blocking(work).await?.map_err(failed)
    }

    /// What is garbage by the newest manifest is needed by the one before it.
    pub(super) async fn before_delete(self: Arc<Self>) -> Result<()> {
        spawn_blocking(move || sync(&self.manifests)).await?.map_err(failed)
    }

    fn is_anchored(&self, folder: &FilePath) -> bool {
        self.anchored.lock().contains(folder)
    }

    fn anchor(&self, folder: &FilePath) -> io::Result<()> {
        // If the folder cannot be made, the write itself says why.
        if self.is_anchored(folder) || fs::create_dir_all(folder).is_err() {
            return Ok(());
        }
        let loose = Vec::from_iter(folder.ancestors().take_while(|at| !self.is_anchored(at)));
        loose.iter().filter_map(|at| at.parent()).try_for_each(sync)?;
        self.anchored.lock().extend(loose.into_iter().map(FilePath::to_path_buf));
        Ok(())
    }
}

fn local(path: &Path) -> PathBuf {
    FilePath::new("/").join(path.as_ref())
}

/// A folder above the database may be closed to us, or on a file system with nothing to sync.
fn sync(folder: &FilePath) -> io::Result<()> {
    use ErrorKind::{InvalidInput, NotFound, PermissionDenied, ReadOnlyFilesystem, Unsupported};
    let harmless = [NotFound, PermissionDenied, InvalidInput, ReadOnlyFilesystem, Unsupported];
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if harmless.contains(&error.kind()) => Ok(()),
        result => result,
    }
}
