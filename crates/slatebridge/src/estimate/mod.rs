//! Estimates of a range's size.
//!
//! A few stored rows stand for all. Each counts only if a read of its key finds that very row,
//! which allows for overwrites, deletes, drops and expiry alike.

mod files;
mod sample;

use bytes::Bytes;
use futures::future::{BoxFuture, try_join_all};

use crate::lifetime::Lifetime;
use crate::source::Source;
use crate::{Database, KeyRange, Order, Reader, Result, Scan};
pub(crate) use files::Files;
pub(crate) use sample::Sample;

/// A range of up to this many rows is counted.
const EXACT_ROWS: u64 = 64;
/// How many rows of the sorted files are looked up, and how many of the others.
const PROBES: usize = 64;

/// The size of a range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    /// How many rows it has.
    pub rows: u64,
    /// Of their keys and values, before compression.
    pub bytes: u64,
}

/// A stored row, and how much it stands for.
struct Candidate {
    key: Bytes,
    seq: u64,
    rows: f64,
    bytes: f64,
}

/// At most `limit` positions below `count`, evenly spaced, and how many each stands for.
fn positions(count: usize, limit: usize) -> (Vec<usize>, f64) {
    let picked = count.min(limit);
    let positions = (0..picked).map(|at| (2 * at + 1) * count / (2 * picked));
    (positions.collect(), count as f64 / picked.max(1) as f64)
}

fn spread<T: Clone>(items: Vec<T>, limit: usize) -> (Vec<T>, f64) {
    let (positions, each) = positions(items.len(), limit);
    (positions.into_iter().map(|at| items[at].clone()).collect(), each)
}

async fn estimate(
    (source, lifetime): (Source, &Lifetime),
    range: KeyRange,
    files: Files,
    mut candidates: Vec<Candidate>,
) -> Result<Estimate> {
    let mut scan = Scan::owning(source.clone(), lifetime.clone(), range.clone(), Order::Ascending)?;
    let mut counted = Estimate::default();
    while counted.rows <= EXACT_ROWS {
        let Some(row) = scan.next().await? else { return Ok(counted) };
        counted.rows += 1;
        counted.bytes += (row.key.len() + row.value.len()) as u64;
    }
    drop(scan);
    candidates.extend(files.candidates(&range).await.map_err(|error| lifetime.explain(error))?);
    let found = try_join_all(candidates.iter().map(|candidate| source.fetch(&candidate.key))).await;
    let (mut rows, mut bytes) = (0.0, 0.0);
    for (candidate, row) in candidates.iter().zip(found.map_err(|error| lifetime.explain(error))?) {
        if lifetime.unless_expired(row).is_some_and(|row| row.seq == candidate.seq) {
            (rows, bytes) = (rows + candidate.rows, bytes + candidate.bytes);
        }
    }
    Ok(Estimate { rows: counted.rows.max(rows as u64), bytes: counted.bytes.max(bytes as u64) })
}

impl Database {
    /// Estimates the committed rows of `range` from a sample. Up to 64 rows it is exact. What
    /// came by [`Database::submit`] counts beyond that only once it is in a sorted file.
    pub fn estimate(&self, range: KeyRange) -> BoxFuture<'_, Result<Estimate>> {
        Box::pin(async move {
            let source = self.committer.source(self.committer.latest.snapshot());
            let (files, recent) = {
                let (sample, files) = (self.engine.sample.lock(), Files::of_writer(&self.engine));
                let recent = sample.candidates(&range, files.manifest.last_l0_seq());
                (files, recent)
            };
            estimate((source, &self.lifetime), range, files, recent).await
        })
    }
}

impl Reader {
    /// As [`Database::estimate`]. What was committed since the open counts, beyond 64 rows,
    /// only once it is in a sorted file.
    pub fn estimate(&self, range: KeyRange) -> BoxFuture<'_, Result<Estimate>> {
        Box::pin(async move {
            let files =
                Files::new(self.objects.clone(), self.cache.clone(), self.reader.manifest());
            let recent = self.sample.candidates(&range, files.manifest.last_l0_seq());
            estimate((self.source.clone(), &self.lifetime), range, files, recent).await
        })
    }
}
