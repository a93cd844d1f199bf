//! Reads, and the damage that they come across.

use std::ops::Range;

use bytes::Bytes;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use slatedb::object_store::path::Path;
use slatedb::object_store::{
    Error as StoreError, GetOptions, GetRange, GetResult, GetResultPayload, ObjectStoreExt, Result,
};
use slatedb::object_store_tag::ObjectStoreCallTag;
use tokio::sync::watch;

use super::Watched;
use crate::Error;
use crate::store::failure::{Verb, lasting};
use crate::store::names::{Series, is_sorted_file};
use crate::store::seen::Fingerprint;
use crate::store::{format, seal};

/// What is wrong with the sorted files that were read. SlateDB would retry a short
/// one for ever, and its compactor tells no one why a job fails.
#[derive(Default)]
pub(crate) struct SortedFiles {
    /// Whether every range that is asked for lies within a healthy file.
    exact_ranges: bool,
    /// The last part that SlateDB asked for again, having found it invalid.
    reread: Mutex<Option<(Path, Option<Range<u64>>)>>,
    damage: watch::Sender<Option<Error>>,
}

impl SortedFiles {
    pub(crate) fn with_exact_ranges(exact_ranges: bool) -> Self {
        Self { exact_ranges, ..Self::default() }
    }

    /// Resolves once a file has been found damaged or missing.
    pub(crate) async fn damaged(&self) -> Error {
        let mut damage = self.damage.subscribe();
        let found = damage.wait_for(Option::is_some).await.map(|found| found.clone());
        found.ok().flatten().unwrap_or_else(Error::closed)
    }

    fn report(&self, path: &Path, what: &str) -> Error {
        let error = Error::damaged(path, what);
        self.damage.send_replace(Some(error.clone()));
        error
    }

    /// Once may be the network's fault.
    fn note_reread(&self, path: &Path, range: Option<Range<u64>>) {
        let part = (path.clone(), range);
        if self.reread.lock().replace(part.clone()) == Some(part) {
            self.report(path, "fails its checksum");
        }
    }
}

impl Watched {
    /// Reads the body too. SlateDB retries a failed request, but a connection
    /// that broke in the middle of a manifest would close the database.
    pub(super) async fn read(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let read = async {
            match is_sorted_file(path) {
                true => self.read_sorted_file(path, options).await,
                false => self.fetch(path, options).await,
            }
        };
        let (result, bytes) = self.watch.request(Verb::Get, path, read).await?;
        let whole = bytes.filter(|bytes| bytes.len() as u64 == result.meta.size);
        if let (Some(bytes), Some((series, id))) = (&whole, Series::of(path))
            && series != Series::Wal
        {
            self.check_seal(series, id, bytes)?;
        }
        if let Some(seen) = self.watch.store.seen() {
            seen.note(path, || Fingerprint {
                size: result.meta.size,
                e_tag: result.meta.e_tag.clone(),
                checksum: whole.as_deref().map(crc32fast::hash),
            });
        }
        Ok(result)
    }

    async fn fetch(&self, path: &Path, options: GetOptions) -> Result<(GetResult, Option<Bytes>)> {
        let head = options.head;
        let result = self.objects().get_opts(path, options).await?;
        if head {
            return Ok((result, None));
        }
        let (result, bytes) = gather(result, |bytes| bytes).await?;
        Ok((result, Some(bytes)))
    }

    /// A manifest as SlateDB can read it.
    pub(super) async fn unmark(&self, manifest: GetResult) -> Result<GetResult> {
        let unmark = |bytes: Bytes| {
            if !format::is_marked(&bytes) {
                return bytes;
            }
            self.use_format_2();
            format::with_mark(bytes, false)
        };
        Ok(gather(manifest, unmark).await?.0)
    }

    async fn read_sorted_file(
        &self,
        path: &Path,
        options: GetOptions,
    ) -> Result<(GetResult, Option<Bytes>)> {
        let files = &self.sorted_files;
        let range = match &options.range {
            Some(GetRange::Bounded(range)) => Some(range.clone()),
            _ => None,
        };
        if options.extensions.get::<ObjectStoreCallTag>().is_some_and(|tag| tag.retry.is_some()) {
            files.note_reread(path, range.clone());
        }
        let cut_short = || lasting(files.report(path, "is cut short"));
        let error = match self.fetch(path, options).await {
            Ok((result, _))
                if files.exact_ranges
                    && range.as_ref().is_some_and(|r| result.meta.size < r.end) =>
            {
                return Err(cut_short());
            }
            Ok(fetched) => return Ok(fetched),
            Err(error) => error,
        };
        if matches!(error, StoreError::NotFound { .. }) {
            files.report(path, "is missing");
        } else if let Some(range) = range
            && self.watch.store.failures.may_be_out_of_range(&error)
            && self.objects().head(path).await.is_ok_and(|meta| meta.size <= range.start)
        {
            return Err(cut_short());
        }
        Err(error)
    }

    fn check_seal(&self, series: Series, id: u64, bytes: &[u8]) -> Result<()> {
        match seal::check(&series.path(id), bytes) {
            Ok(end) => self.wal.learn(end.unwrap_or_default()),
            Err(damage) => {
                // SlateDB stops at a newest manifest that it cannot read, and forgets why.
                if let Some(seen) = self.watch.store.seen()
                    && seen.track(series).is_some_and(|track| id >= track.newest.id)
                {
                    seen.condemn(damage.clone());
                }
                return Err(lasting(damage));
            }
        }
        Ok(())
    }
}

/// Reads the body, and gives a result that has in memory what `edit` makes of it.
async fn gather(
    result: GetResult,
    edit: impl FnOnce(Bytes) -> Bytes,
) -> Result<(GetResult, Bytes)> {
    let (meta, range) = (result.meta.clone(), result.range.clone());
    let (attributes, extensions) = (result.attributes.clone(), result.extensions.clone());
    let bytes = edit(result.bytes().await?);
    let payload = GetResultPayload::Stream(stream::iter([Ok(bytes.clone())]).boxed());
    Ok((GetResult { payload, meta, range, attributes, extensions }, bytes))
}
