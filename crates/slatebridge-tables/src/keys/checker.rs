//! Checking the keys that a transaction brings in against those of its table.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::ops::ControlFlow;

use super::{Key, Keys};
use crate::Result;
use crate::frame::Frame;
use crate::rowset::RowSet;
use crate::scan::{Scan, TableVersion};

/// These take 18 MiB.
const FEW_HASHES: usize = 3 << 19;

/// Checks one transaction's values for one unique key.
///
/// Keys that arrive in order are settled by pruning, and indexed segments by their index. The
/// other segments would cost a scan for each batch. So once the scans have cost as much as a few
/// full ones, it hashes their keys, and scans them only when a hash matches.
#[derive(Default)]
pub(crate) struct KeyChecker {
    segments_read: usize,
    hasher: RandomState,
    /// Holds the hash of every key that the index lacks, and maybe of others.
    hashes: Option<HashSet<u64>>,
    /// With more hashes than this it starts anew, since most of their keys are indexed by then.
    most_hashes: usize,
}

impl KeyChecker {
    pub(crate) fn weight(&self) -> usize {
        self.hashes.as_ref().map_or(0, |hashes| 9 * hashes.capacity())
    }

    /// Refuses `frames` if a row of the table outside `except` has one of their keys.
    pub(crate) async fn admit(
        &mut self,
        source: &TableVersion,
        columns: &[usize],
        frames: &[Frame],
        except: &RowSet,
    ) -> Result<()> {
        let key = source.layout().key(columns);
        let keys = Keys::distinct(key, frames)?;
        let is_due = |read| self.hashes.as_ref().map_or(read, |all| all.len() > self.most_hashes);
        if is_due(self.segments_read > 64) {
            let mut scan = source.scan_all(columns).await?;
            scan.skip_indexed(&key.id()?);
            if is_due(self.segments_read > 4 * (scan.parts() + 16)) {
                let hashes = self.hash_all(&scan, key).await?;
                self.most_hashes = FEW_HASHES.max(2 * hashes.len());
                self.hashes = Some(hashes);
            }
        }
        let are_new = self.hashes.as_mut().is_some_and(|hashes| {
            let new = keys.set.iter().filter(|key| hashes.insert(self.hasher.hash_one(&key[..])));
            new.count() == keys.set.len()
        });
        let Some(mut scan) = keys.candidates(source, columns).await? else { return Ok(()) };
        if are_new {
            scan.skip_unindexed(&key.id()?);
        }
        self.segments_read += scan.parts();
        let found = keys.search(&scan, key, except, |_| ControlFlow::Break(())).await?;
        found.map_or(Ok(()), |found| Err(key.duplicate(&found)))
    }

    async fn hash_all(&self, scan: &Scan, key: Key<'_>) -> Result<HashSet<u64>> {
        let (mut hashes, mut encoded) = (HashSet::new(), Vec::new());
        let hash = |frame: Frame| {
            for row in 0..frame.len() {
                if key.encode(&frame.columns, row, &mut encoded) {
                    hashes.insert(self.hasher.hash_one(&encoded[..]));
                }
            }
            Ok(())
        };
        scan.each(hash).await?;
        Ok(hashes)
    }
}
