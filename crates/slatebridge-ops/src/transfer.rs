//! Streaming sorted files and blobs past their checksums, to another store or to nowhere.

use std::collections::VecDeque;
use std::ops::Range;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use slatebridge::image::SortedFile;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{MultipartUpload, ObjectStoreExt};
use slatebridge::{Error, Kind, Result, Store};
use slatebridge_tables::stored::blob_key;
use tokio::sync::Semaphore;

use crate::Progress;
use crate::place::{self, PARALLEL, found, patiently};

/// An object is read and written in pieces of this size,
const PIECE: u64 = 8 << 20;
/// this many at a time.
const READ_AHEAD: usize = 2;
/// The most that all transfers hold together.
const MEMORY: u64 = 72 << 20;

/// A sorted file, or else a blob.
pub(crate) struct Item {
    pub(crate) path: Path,
    /// `None` if the source does not have it.
    pub(crate) size: Option<u64>,
    pub(crate) file: Option<SortedFile>,
}

fn damaged(path: &Path, what: &str) -> Error {
    Error::io(Kind::Corruption, format!("the database is damaged: {path} {what}"))
}

/// Returns the items that are damaged or gone. Nothing of those is stored.
pub(crate) async fn transfer(
    source: &Store,
    dest: Option<&Store>,
    items: Vec<Item>,
    progress: &Progress,
) -> Result<Vec<(Path, Error)>> {
    progress.expect_more(items.iter().filter_map(|item| item.size).sum());
    let memory = &Semaphore::new(MEMORY as usize);
    let one = |item: Item| async move {
        let held = item.size.unwrap_or(0).min(PIECE * (READ_AHEAD as u64 + 1));
        let _memory = memory.acquire_many(held as u32).await.map_err(Error::internal)?;
        match patiently(|| pass(source, dest, &item, progress)).await {
            Err(error) if error.kind() == Kind::Corruption => Ok(Some((item.path, error))),
            result => result.map(|()| None),
        }
    };
    let failed: Vec<_> =
        stream::iter(items).map(one).buffer_unordered(PARALLEL).try_collect().await?;
    Ok(failed.into_iter().flatten().collect())
}

async fn pass(
    source: &Store,
    dest: Option<&Store>,
    item: &Item,
    progress: &Progress,
) -> Result<()> {
    let path = &item.path;
    let size = item.size.ok_or_else(|| damaged(path, "is missing"))?;
    let checker = match &item.file {
        Some(file) => Checker::new(file.parts(source).await?, Bytes::new(), u32::from_be_bytes),
        None => Checker::new(vec![size], blob_key(path).unwrap_or_default(), u32::from_le_bytes),
    };
    let mut upload = match dest.filter(|_| size > PIECE) {
        Some(dest) => Some(dest.objects().put_multipart(path).await?),
        None => None,
    };
    let mut done = 0;
    let streamed = stream_pieces(source, path, size, checker, &mut upload, |bytes| {
        done += bytes;
        progress.advance(bytes);
    });
    let stored = match (streamed.await, &mut upload, dest) {
        (Ok(_), Some(upload), _) => upload.complete().await.map(drop).map_err(Error::from),
        (Ok(whole), None, Some(dest)) => place::put(dest, path, whole.into()).await,
        (result, ..) => result.map(drop),
    };
    if stored.is_err() {
        progress.expect_more(done);
        if let Some(upload) = &mut upload {
            let _ = upload.abort().await;
        }
    }
    stored
}

/// Returns the last piece.
async fn stream_pieces(
    source: &Store,
    path: &Path,
    size: u64,
    mut checker: Checker,
    upload: &mut Option<Box<dyn MultipartUpload>>,
    mut advance: impl FnMut(u64),
) -> Result<Bytes> {
    let read = |start: u64| async move {
        let range: Range<u64> = start..size.min(start + PIECE);
        let get = || async { found(source.objects().get_range(path, range.clone()).await) };
        patiently(get).await?.ok_or_else(|| damaged(path, "is missing"))
    };
    let starts = (0..size).step_by(PIECE as usize);
    let (mut pieces, mut last) =
        (stream::iter(starts).map(read).buffered(READ_AHEAD), Bytes::new());
    while let Some(piece) = pieces.try_next().await? {
        if !checker.feed(&piece) {
            return Err(damaged(path, "fails its checksum"));
        }
        advance(piece.len() as u64);
        match upload {
            Some(upload) => upload.put_part(piece.into()).await?,
            None => last = piece,
        }
    }
    if checker.ends.is_empty() { Ok(last) } else { Err(damaged(path, "is cut short")) }
}

/// Checks parts that each end with the CRC-32 of a prefix and the rest of the part.
struct Checker {
    ends: VecDeque<u64>,
    position: u64,
    hasher: crc32fast::Hasher,
    stated: Vec<u8>,
    decode: fn([u8; 4]) -> u32,
}

impl Checker {
    /// Only the first part has the prefix.
    fn new(ends: Vec<u64>, prefix: Bytes, decode: fn([u8; 4]) -> u32) -> Self {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(&prefix);
        Self { ends: ends.into(), position: 0, hasher, stated: Vec::new(), decode }
    }

    /// False if a part that ends in `bytes` is wrong.
    fn feed(&mut self, mut bytes: &[u8]) -> bool {
        while let Some(&end) = self.ends.front().filter(|_| !bytes.is_empty()) {
            let (part, rest) = bytes.split_at(bytes.len().min((end - self.position) as usize));
            let body = end.saturating_sub(4).saturating_sub(self.position) as usize;
            let (body, sum) = part.split_at(body.min(part.len()));
            self.hasher.update(body);
            self.stated.extend(sum);
            (self.position, bytes) = (self.position + part.len() as u64, rest);
            if self.position == end {
                let stated = std::mem::take(&mut self.stated).try_into().map(self.decode);
                if stated != Ok(std::mem::take(&mut self.hasher).finalize()) {
                    return false;
                }
                self.ends.pop_front();
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flipped_bit_is_found_however_the_bytes_arrive() {
        let part = |body: &[u8]| [body, &crc32fast::hash(body).to_be_bytes()].concat();
        let whole = [part(b"first"), part(b"second part")].concat();
        let passes = |bytes: &[u8], piece| {
            let mut checker = Checker::new(vec![9, 24], Bytes::new(), u32::from_be_bytes);
            bytes.chunks(piece).all(|piece| checker.feed(piece)) && checker.ends.is_empty()
        };
        for piece in 1..=whole.len() {
            assert!(passes(&whole, piece) && !passes(&whole[..23], piece));
            for bit in 0..whole.len() * 8 {
                let mut flipped = whole.clone();
                flipped[bit / 8] ^= 1 << (bit % 8);
                assert!(!passes(&flipped, piece));
            }
        }
    }
}
