//! The blobs of a commit that is not stored yet.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};

use crate::Result;
use crate::catalog::horizon::Horizon;
use crate::catalog::layout::Layout;
use crate::format::{self, BlobId};
use crate::history::{Blob, History, WHOLE};
use crate::pack::{PACK_BYTES, PACK_ROWS, Pack};
use crate::segment::{Directory, Segment};

/// A commit takes this much into the log. Its other blobs become objects of their
/// own, so a lost race repeats no upload and folds stay small.
const LOGGED_BYTES: u64 = 256 << 10;
/// Rows of no more than this size are not worth a pack.
const SMALL_BYTES: u64 = 64 << 10;
const PARALLEL_UPLOADS: usize = 32;

/// Whether rows of this size are stored column by column.
pub(crate) fn is_packed(history: &History, bytes: usize) -> bool {
    bytes as u64 > history.environment.scaled(SMALL_BYTES)
}

#[derive(Clone)]
struct Pending {
    id: BlobId,
    /// Empty once it is uploaded.
    bytes: Bytes,
    /// What the cache gets when the commit lands, by offset.
    parts: Vec<(u32, Blob)>,
}

#[derive(Clone)]
pub(crate) struct Staged {
    next: BlobId,
    /// How many more bytes may go into the log.
    room: usize,
    /// The size of all blobs, before they were compressed.
    bytes: usize,
    blobs: Vec<Pending>,
}

impl Staged {
    pub(crate) fn new(history: &History) -> Self {
        let next = BlobId::first(history.latest().version, history.environment.nonce());
        Self {
            next,
            room: history.environment.scaled(LOGGED_BYTES) as usize,
            bytes: 0,
            blobs: Vec::new(),
        }
    }

    /// From now on all blobs become objects of their own. Were the last rows of a large load in
    /// the log, every later scan would have to open SlateDB for them.
    pub(crate) fn keep_out_of_the_log(&mut self) {
        self.room = 0;
    }

    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = BlobId> {
        self.blobs.iter().map(|blob| blob.id)
    }

    /// What the log entry holds of them, after [`Staged::upload`].
    pub(crate) fn logged_bytes(&self) -> usize {
        self.blobs.iter().map(|blob| blob.bytes.len()).sum()
    }

    fn add(&mut self, body: Vec<u8>, may_log: bool, mut parts: Vec<(u32, Blob)>) -> BlobId {
        let left = self.room.checked_sub(body.len()).filter(|_| may_log);
        let id = if left.is_some() { self.next } else { self.next.external() };
        (self.room, self.next) = (left.unwrap_or(self.room), self.next.next());
        let bytes = format::seal(&id.key(), body);
        if !id.is_external() && parts.iter().all(|(offset, _)| *offset != WHOLE) {
            parts.push((WHOLE, Blob::Encoded(bytes.clone())));
        }
        self.bytes += bytes.len();
        self.blobs.push(Pending { id, bytes, parts });
        id
    }

    /// Takes the rows of local segments, and leaves them as they are to be stored.
    pub(crate) async fn segments(
        &mut self,
        history: &History,
        layout: &Layout,
        segments: impl IntoIterator<Item = &mut Arc<Segment>>,
    ) -> Result<()> {
        let local = segments.into_iter().filter(|segment| segment.local.is_some());
        let mut local = Vec::from_iter(local.map(Arc::make_mut));
        let size = |segments: &[&mut Segment]| segments.iter().map(|s| s.bytes as usize).sum();
        if !is_packed(history, size(&local)) {
            for segment in local {
                let Some(data) = segment.local.take() else { continue };
                segment.blob =
                    self.add(format::body(&*data)?, true, vec![(WHOLE, Blob::Segment(data))]);
            }
            return Ok(());
        }
        let (mut rest, mut may_log) = (&mut local[..], true);
        while !rest.is_empty() {
            let (mut bytes, mut rows) = (0, 0);
            let fitting = rest.iter().take_while(|segment| {
                let has_room = bytes < PACK_BYTES && rows < PACK_ROWS;
                (bytes, rows) = (bytes + segment.bytes as usize, rows + segment.rows as usize);
                has_room
            });
            let count = fitting.count();
            let (together, others) = rest.split_at_mut(count);
            let pack = Pack::of(layout, together).await?;
            self.bytes += size(together).saturating_sub(pack.body.len());
            let id = self.add(pack.body, may_log, pack.chunks);
            together.iter_mut().for_each(|segment| segment.blob = id);
            (rest, may_log) = (others, !id.is_external());
        }
        Ok(())
    }

    pub(crate) fn external_pack(&mut self, pack: Pack) -> BlobId {
        self.add(pack.body, false, pack.chunks)
    }

    pub(crate) fn directory(&mut self, directory: Directory) -> Result<BlobId> {
        let body = format::body(&directory)?;
        Ok(self.add(body, true, vec![(WHOLE, Blob::Directory(Arc::new(directory)))]))
    }

    /// Another blob with the same contents as `original`, which are given without a checksum.
    pub(crate) fn copy(&mut self, original: BlobId, body: Bytes) -> BlobId {
        self.add(body.into(), !original.is_external(), Vec::new())
    }

    /// Makes an external blob that is stored already one of the commit's.
    pub(crate) fn adopt(&mut self, id: BlobId) {
        self.blobs.push(Pending { id, bytes: Bytes::new(), parts: Vec::new() });
    }

    /// Stores the external blobs, and lets their bytes go.
    pub(crate) async fn upload(&mut self, history: &History) -> Result<()> {
        let uploads: Vec<_> = (self.blobs.iter_mut())
            .filter(|blob| blob.id.is_external() && !blob.bytes.is_empty())
            .map(|blob| history.create(blob.id.path(), std::mem::take(&mut blob.bytes)))
            .collect();
        stream::iter(uploads).buffer_unordered(PARALLEL_UPLOADS).try_collect().await
    }

    /// The same, and lets their rows go too, so that a commit may outgrow memory.
    pub(crate) async fn shed(&mut self, history: &History) -> Result<()> {
        self.blobs.iter_mut().filter(|blob| blob.id.is_external()).for_each(|b| b.parts.clear());
        self.upload(history).await
    }

    /// False once its external blobs may have been taken for orphans.
    pub(crate) fn outlasts(&self, horizon: Horizon) -> bool {
        self.ids().all(|id| !id.is_external() || id.base >= horizon.swept)
    }

    /// What the log entry holds, after [`Staged::upload`].
    pub(crate) fn logged(&self) -> Vec<(BlobId, Bytes)> {
        self.blobs.iter().map(|blob| (blob.id, blob.bytes.clone())).collect()
    }

    pub(crate) fn cache(&self, history: &History) {
        for Pending { id, parts, .. } in &self.blobs {
            parts
                .iter()
                .for_each(|(offset, part)| history.cache.insert((*id, *offset), part.clone()));
        }
    }
}
