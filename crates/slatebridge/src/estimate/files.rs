//! What the sorted files hold of a range, from their indexes and a few blocks.

use std::sync::Arc;

use futures::future::try_join_all;
use slatedb::db_cache::DbCache;
use slatedb::{SstFile, SstIndex, SstReader, ValueDeletable, VersionedManifest};

use super::{Candidate, PROBES, spread};
use crate::engine::Engine;
use crate::store::Watched;
use crate::{KeyRange, Result};

/// Of more files than this, a choice stands for all.
const FILES: usize = 64;
const BLOCKS: usize = 32;

pub(crate) struct Files {
    reader: SstReader,
    pub(crate) manifest: VersionedManifest,
}

/// The blocks of one file that may hold keys of a range.
struct Part {
    file: SstFile,
    index: SstIndex,
    blocks: std::ops::Range<usize>,
}

impl Files {
    pub(super) fn new(
        objects: Arc<Watched>,
        cache: Arc<dyn DbCache>,
        manifest: VersionedManifest,
    ) -> Self {
        Self { reader: SstReader::new("", objects, Some(cache), None), manifest }
    }

    pub(crate) fn of_writer(engine: &Engine) -> Self {
        Self::new(engine.objects.clone(), engine.cache.clone(), engine.db.manifest())
    }

    /// With how many files each stands for.
    async fn parts(&self, range: &KeyRange) -> Result<(Vec<Part>, f64)> {
        let files = self.manifest.all_sst_views().map(|view| &view.sst).filter(|file| {
            let (first, last) = (&file.info.first_entry, &file.info.last_entry);
            first.as_ref().is_some_and(|first| !range.ends_by(first))
                && last.as_ref().is_none_or(|last| *last >= range.start)
        });
        let (files, each) = spread(files.cloned().collect(), FILES);
        let parts = try_join_all(files.into_iter().map(|handle| async {
            let file = self.reader.open_with_handle(handle)?;
            let index = file.index().await?;
            let first = index.partition_point(|key| key < range.start()).saturating_sub(1);
            let after = index.partition_point(|key| !range.ends_by(key));
            Result::<_>::Ok(Part { file, index, blocks: first..after })
        }));
        Ok((parts.await?, each))
    }

    /// The size of the blocks that lie within `range`, whatever they hold.
    pub(crate) async fn stored_bytes(&self, range: &KeyRange) -> Result<u64> {
        let (parts, each) = self.parts(range).await?;
        let bytes = parts.iter().filter_map(|Part { index, blocks, .. }| {
            index.get(blocks.end.checked_sub(1)?)?.0.checked_sub(index.get(blocks.start)?.0)
        });
        Ok((bytes.sum::<u64>() as f64 * each) as u64)
    }

    /// A few rows that stand for all the puts of `range`.
    pub(super) async fn candidates(&self, range: &KeyRange) -> Result<Vec<Candidate>> {
        let (parts, files_each) = self.parts(range).await?;
        let count = parts.iter().map(|part| part.blocks.len()).sum();
        let (positions, blocks_each) = super::positions(count, BLOCKS);
        let (parts, probes) = (&parts, PROBES / positions.len().max(1));
        let blocks = try_join_all(positions.into_iter().map(|mut position| async move {
            for Part { file, blocks, .. } in parts {
                if position < blocks.len() {
                    return file.read_block(blocks.start + position).await;
                }
                position -= blocks.len();
            }
            Ok(Vec::new())
        }));
        let mut candidates = Vec::new();
        for block in blocks.await? {
            let puts = Vec::from_iter(block.into_iter().filter(|row| {
                range.contains(&row.key) && matches!(row.value, ValueDeletable::Value(_))
            }));
            let bytes: usize = puts.iter().map(|row| row.key.len() + row.value.len()).sum();
            let mean_bytes = bytes as f64 / puts.len() as f64;
            let (picked, rows_each) = spread(puts, probes);
            let rows = files_each * blocks_each * rows_each;
            candidates.extend(picked.into_iter().map(|row| Candidate {
                key: row.key,
                seq: row.seq,
                rows,
                bytes: rows * mean_bytes,
            }));
        }
        Ok(candidates)
    }
}
