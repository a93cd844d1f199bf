//! Where a sorted file has its checksums, so that it can be checked as it streams by.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use futures::future::BoxFuture;
use slatedb::SstReader;
use slatedb::manifest::{SsTableHandle, SsTableInfo};
use slatedb::object_store::path::Path;

use crate::{Error, Kind, Result, Store};

/// The offset of the description, and the format's version.
const FOOTER: u64 = 10;

/// A sorted file that a manifest refers to.
#[derive(Clone)]
pub struct SortedFile {
    /// Its name.
    pub path: Path,
    /// Its size when it was listed.
    pub size: u64,
    pub(super) handle: SsTableHandle,
}

/// The end of each part that follows the blocks.
fn trailing_ends(info: &SsTableInfo) -> impl Iterator<Item = u64> {
    let parts = [
        (info.filter_offset, info.filter_len),
        (info.index_offset, info.index_len),
        (info.stats_offset, info.stats_len),
    ];
    parts.into_iter().filter(|(_, len)| *len > 0).map(|(offset, len)| offset.saturating_add(len))
}

/// `size` is `None` if the file is absent.
pub(super) fn check_size(path: &Path, info: &SsTableInfo, size: Option<u64>) -> Result<u64> {
    let size = size.ok_or_else(|| Error::damaged(path, "is missing"))?;
    if trailing_ends(info).any(|end| end > size) {
        return Err(Error::damaged(path, format!("is cut short, at {size} bytes")));
    }
    Ok(size)
}

impl SortedFile {
    /// Where its parts end. Each ends with the big-endian CRC-32 of the rest of it. Only a
    /// footer follows the last, which no read of a file in a manifest looks at.
    pub fn parts<'a>(&'a self, store: &'a Store) -> BoxFuture<'a, Result<Vec<u64>>> {
        Box::pin(async move {
            let reader = SstReader::new(store.root(), store.watch_for_slatedb(false), None, None);
            let read = async { reader.open_with_handle(self.handle.clone())?.index().await };
            let index = match AssertUnwindSafe(read).catch_unwind().await {
                Ok(index) => index.map_err(Error::from),
                Err(_) => Err(Error::io(Kind::Corruption, "")),
            };
            let index = index.map_err(|error| match error.kind() {
                Kind::Corruption => Error::damaged(&self.path, "has an index that cannot be read"),
                _ => error,
            })?;
            let info = &self.handle.info;
            let blocks_end =
                if info.filter_len > 0 { info.filter_offset } else { info.index_offset };
            let blocks = index.iter().map(|(offset, _)| offset).chain([blocks_end]);
            let ends = blocks.filter(|end| *end > 0).chain(trailing_ends(info));
            let ends: Vec<_> = ends.chain([self.size.saturating_sub(FOOTER)]).collect();
            if !ends.is_sorted_by(|a, b| a < b) {
                return Err(Error::damaged(&self.path, "is cut short"));
            }
            Ok(ends)
        })
    }
}
