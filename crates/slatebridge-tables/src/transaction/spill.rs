//! A large transaction stores its rows as it goes, in the background, and keeps only their
//! descriptions. No record refers to those blobs until it commits.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::{Draft, Transaction};
use crate::catalog::table::TableId;
use crate::commit::Staged;
use crate::format::BlobId;
use crate::history::History;
use crate::index::{self, KeyId, Run};
use crate::pack::{PACK_BYTES, PACK_ROWS};
use crate::scan::TableVersion;
use crate::segment::Segment;
use crate::{Error, Result};

/// A write waits while this many spills are under way.
const UNDER_WAY: usize = 2;

/// How many bytes of rows make a spill.
pub(super) fn spill_bytes(history: &History) -> usize {
    (history.cache.limit() / 8).clamp(256 << 10, PACK_BYTES)
}

/// The blobs that a transaction has stored, and that no commit of its may refer to. They are
/// deleted when it and its scans are gone. Those that a process leaves behind go as orphans.
pub(crate) struct Spilled {
    history: Arc<History>,
    unclaimed: Mutex<Option<(tokio::runtime::Handle, HashSet<BlobId>)>>,
}

impl Spilled {
    pub(super) fn new(history: &Arc<History>) -> Self {
        Self { history: history.clone(), unclaimed: Mutex::default() }
    }

    pub(super) fn add(&self, blobs: impl Iterator<Item = BlobId>) {
        for id in blobs.filter(|id| id.is_external()) {
            let first = || (tokio::runtime::Handle::current(), HashSet::new());
            self.unclaimed.lock().get_or_insert_with(first).1.insert(id);
        }
    }

    /// Keeps those of `blobs` that it has, since a commit refers to them. Returns them.
    pub(super) fn claim(&self, blobs: impl Iterator<Item = BlobId>) -> Vec<BlobId> {
        let unclaimed = &mut *self.unclaimed.lock();
        blobs.filter(|id| unclaimed.as_mut().is_some_and(|(_, all)| all.remove(id))).collect()
    }

    /// Indexes local segments by `keys`, and stores them. Their ids count from `origin`.
    pub(super) async fn store(
        &self,
        source: &TableVersion,
        segments: &mut [Arc<Segment>],
        keys: &[KeyId],
        origin: u64,
    ) -> Result<Vec<Run>> {
        let mut staged = Staged::new(&self.history);
        staged.keep_out_of_the_log();
        let runs = index::build_all(source, keys, segments, origin, &mut staged).await?;
        staged.segments(&self.history, source.layout(), segments).await?;
        self.add(staged.ids());
        staged.shed(&self.history).await.map(|()| runs)
    }
}

impl Drop for Spilled {
    fn drop(&mut self) {
        if let Some((runtime, blobs)) =
            self.unclaimed.get_mut().take().filter(|(_, b)| !b.is_empty())
        {
            let (history, mut blobs) = (self.history.clone(), Vec::from_iter(blobs));
            blobs.sort_unstable();
            let deleting = async move { history.delete(&blobs).await };
            self.history.deletions.spawn_on(deleting, &runtime);
        }
    }
}

/// The same segments without their rows, and their indexes.
type Stored = (Vec<Arc<Segment>>, Vec<Run>);

/// Local segments of one table that are being stored.
struct Spill {
    table: TableId,
    local: Vec<Arc<Segment>>,
    storing: AbortOnDropHandle<Result<Stored>>,
}

#[derive(Default)]
pub(super) struct Spills(VecDeque<Spill>);

impl Transaction {
    /// Starts to store the local rows if they are many, and waits if too much is under way.
    pub(super) async fn make_room(&self, spills: &mut Spills) -> Result<()> {
        while spills.0.front().is_some_and(|spill| spill.storing.is_finished()) {
            self.finish_spill(spills).await?;
        }
        let history = self.store.history();
        let mut batches = self.draft.lock().unspilled(spills);
        let all = || batches.iter().flat_map(|(_, _, segments)| segments);
        if all().map(|segment| segment.bytes as usize).sum::<usize>() < spill_bytes(history)
            && all().map(|segment| segment.rows as usize).sum::<usize>() < PACK_ROWS
        {
            return Ok(());
        }
        batches.retain(|(_, _, segments)| !segments.is_empty());
        for (table, are_inserted, local) in batches {
            while spills.0.len() >= UNDER_WAY {
                self.finish_spill(spills).await?;
            }
            let catalog = self.draft.lock().catalog.clone();
            let Some(whole) = catalog.tables.get(&table) else { continue };
            let source = TableVersion::new(history, &self.base, whole).of_segments(Vec::new());
            let keys = if are_inserted { catalog.indexes_of(&whole.layout) } else { Vec::new() };
            let (spilled, origin, mut stored) =
                (self.spilled.clone(), self.origin(table), local.clone());
            let storing = AbortOnDropHandle::new(tokio::spawn(async move {
                let runs = spilled.store(&source, &mut stored, &keys, origin).await?;
                Ok((stored, runs))
            }));
            spills.0.push_back(Spill { table, local, storing });
        }
        Ok(())
    }

    pub(super) async fn finish_spills(&self, spills: &mut Spills) -> Result<()> {
        while !spills.0.is_empty() {
            self.finish_spill(spills).await?;
        }
        Ok(())
    }

    /// Puts the stored segments of the oldest spill in place of the local ones. If it failed,
    /// those stay.
    async fn finish_spill(&self, spills: &mut Spills) -> Result<()> {
        let Some(oldest) = spills.0.front_mut() else { return Ok(()) };
        let result = (&mut oldest.storing).await;
        let Some(Spill { table, local, .. }) = spills.0.pop_front() else { return Ok(()) };
        let panicked = |_| Error::from(slatebridge::Error::internal("storing rows panicked"));
        let (stored, runs) = result.map_err(panicked)??;
        let mut stored: HashMap<_, _> = local.iter().map(Arc::as_ptr).zip(stored).collect();
        let mut draft = self.draft.lock();
        if let Ok(table) = Arc::make_mut(&mut draft.catalog).table_mut(table) {
            let patches = table.patches.iter_mut().map(|(_, patch)| &mut patch.segment);
            for segment in table.recent.iter_mut().chain(patches) {
                if let Some(stored) = stored.remove(&Arc::as_ptr(segment)) {
                    *segment = stored;
                }
            }
            table.runs.extend(runs.into_iter().map(Arc::new));
        }
        Ok(())
    }

    /// The id of the first row that the transaction inserted into `table`, or would.
    pub(super) fn origin(&self, table: TableId) -> u64 {
        self.base.tables.get(&table).map_or(0, |table| table.next_row)
    }
}

impl Draft {
    /// For each table, the local segments that no spill has: the inserted ones, marked so, and
    /// the patches. They never share a pack, since they become garbage in different ways.
    fn unspilled(&self, spills: &Spills) -> Vec<(TableId, bool, Vec<Arc<Segment>>)> {
        let taken: HashSet<_> =
            spills.0.iter().flat_map(|spill| &spill.local).map(Arc::as_ptr).collect();
        let is_free = |s: &&Arc<Segment>| s.local.is_some() && !taken.contains(&Arc::as_ptr(s));
        let mut batches = Vec::new();
        for (&id, table) in
            self.touched.keys().filter_map(|id| self.catalog.tables.get_key_value(id))
        {
            // The last may yet take more rows.
            let inserted = table.recent.iter().rev().skip(1).rev().filter(is_free);
            let patches = table.patches.iter().map(|(_, patch)| &patch.segment).filter(is_free);
            batches.push((id, true, inserted.cloned().collect()));
            batches.push((id, false, patches.cloned().collect()));
        }
        batches
    }
}
