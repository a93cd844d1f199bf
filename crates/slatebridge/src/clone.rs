//! Clones: a checkpoint, copied to a database of its own.
//!
//! SlateDB's own clones go on using their parent's files, so deleting the parent would destroy them.

use bytes::Bytes;
use futures::future::BoxFuture;
use slatedb::object_store::path::Path;
use slatedb::object_store::{ObjectStoreExt, WriteMultipart};
use uuid::Uuid;

use crate::integrity::image::{SortedFile, UNFINISHED, Wanted, capture};
use crate::integrity::no_checkpoint;
use crate::store::Requests;
use crate::{Database, Error, Reader, Result, Store};

/// A larger file is copied in pieces of this size.
const PIECE: u64 = 8 << 20;

async fn copy_checkpoint(source: &Store, checkpoint: Uuid, dest: &Store) -> Result<()> {
    let found =
        capture(source, &Wanted { checkpoint: Some(checkpoint), ..Wanted::default() }).await?;
    let Some(image) = found.image else {
        return Err(found.damage.into_iter().next().unwrap_or_else(|| no_checkpoint(checkpoint)));
    };
    let (from, to, marker) = (source.requests(), dest.requests(), Path::from(UNFINISHED));
    dest.fail_fast(claim(&to, &marker, format!("a clone of the checkpoint {checkpoint}\n").into()))
        .await?;
    for file in image.files.values() {
        if to.head(&file.path).await?.is_none_or(|there| there.size != file.size) {
            copy_file(&from, &to, file).await?;
        }
    }
    for (path, bytes) in image.objects {
        to.create(&path, bytes).await?;
    }
    to.patiently(|| to.objects.delete(&marker)).await
}

/// Marks an empty place as unfinished, unless an earlier attempt at this very clone has.
async fn claim(dest: &Requests, marker: &Path, purpose: Bytes) -> Result<()> {
    if dest.get(marker).await?.is_none() && dest.list("").await?.is_empty() {
        dest.create(marker, purpose.clone()).await?;
    }
    match dest.get(marker).await? {
        Some(found) if found.bytes == purpose => Ok(()),
        _ => Err(Error::invalid("a clone needs an empty place, and this one is not")),
    }
}

async fn copy_file(from: &Requests, to: &Requests, file: &SortedFile) -> Result<()> {
    let (path, size) = (&file.path, file.size);
    if size <= PIECE {
        return to.create(path, from.require(path).await?.bytes).await.map(drop);
    }
    let copy = || async {
        let upload = to.objects.put_multipart(path).await?;
        let mut upload = WriteMultipart::new_with_chunk_size(upload, PIECE as usize);
        for start in (0..size).step_by(PIECE as usize) {
            upload.wait_for_capacity(2).await?;
            upload.put(from.objects.get_range(path, start..size.min(start + PIECE)).await?);
        }
        upload.finish().await
    };
    to.patiently(copy).await.map(drop)
}

impl Database {
    /// Copies a checkpoint to `dest`, which must be empty, as a database that shares nothing
    /// with this one. A clone that was cut short does not open, and the same call finishes it.
    pub fn clone_checkpoint<'a>(&'a self, id: Uuid, dest: &'a Store) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            self.lifetime.check()?;
            copy_checkpoint(self.store(), id, dest).await
        })
    }
}

impl Reader {
    /// As [`Database::clone_checkpoint`].
    pub fn clone_checkpoint<'a>(&'a self, id: Uuid, dest: &'a Store) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            self.lifetime.check()?;
            copy_checkpoint(self.store(), id, dest).await
        })
    }
}
