//! The compaction filter that gives back the space of dropped ranges.

use std::sync::Arc;

use async_trait::async_trait;
use slatedb::config::{CompactorOptions, DbReaderOptions};
use slatedb::{
    CompactionFilter, CompactionFilterDecision as Decision, CompactionFilterError as FilterError,
    CompactionFilterSupplier, CompactionJobContext, DbReader, DbReaderMode, RowEntry,
};

use crate::clock::Clock;
use crate::dropped::Dropped;
use crate::source::Rows;
use crate::store::Watched;
use crate::{Result, Store, reserved};

pub(super) struct DropFilters {
    store: Store,
    /// The compactor's own view, which has seen the manifest that a job was made from.
    objects: Arc<Watched>,
    /// Whether a job's output replaces its input all at once.
    is_atomic: bool,
}

impl DropFilters {
    pub(super) fn new(store: &Store, objects: Arc<Watched>, options: &CompactorOptions) -> Self {
        let is_atomic = !options.enable_experimental_incremental_compaction;
        Self { store: store.clone(), objects, is_atomic }
    }

    /// The records in the sorted files. One that is only in the WAL could still be lost with it.
    /// They are read for each job, so that every attempt at it knows all those of its input.
    async fn stored(&self) -> Result<Dropped> {
        let objects = self.store.watch_for_slatedb(false);
        let _cut_off = objects.cut_off().clone().drop_guard();
        let reader = DbReader::builder(self.store.root(), objects)
            .with_reader_mode(DbReaderMode::FollowLatest)
            .with_options(DbReaderOptions { skip_wal_replay: true, ..Default::default() })
            .with_db_cache_disabled()
            .with_system_clock(Arc::new(Clock::starting_at(self.store.now())))
            .with_seed(self.store.seed());
        let reader = Arc::new(Box::pin(reader.build()).await?);
        let dropped = Rows::Reader(reader.clone()).dropped().await;
        let _ = reader.close().await;
        dropped
    }
}

#[async_trait]
impl CompactionFilterSupplier for DropFilters {
    async fn create_compaction_filter(
        &self,
        job: &CompactionJobContext,
    ) -> Result<Box<dyn CompactionFilter>, FilterError> {
        let stored = match self.objects.is_format_2() {
            true => self.stored().await.map_err(|why| FilterError::CreationError(why.into()))?,
            false => Dropped::default(),
        };
        // A snapshot from before a drop still sees its rows. SlateDB keeps this number with the job.
        let oldest_snapshot = job.retention_min_seq.unwrap_or(0);
        let unseen = stored.records().iter().filter(|record| record.up_to < oldest_snapshot);
        let dropped: Dropped = unseen.cloned().collect();
        // A job into the oldest run has, with a record, every row that is older than it.
        let finished = dropped.records().iter().filter(|_| job.is_dest_last_run && self.is_atomic);
        let finished = finished.map(|record| record.encode(false).0).collect();
        Ok(Box::new(DropFilter { dropped, finished }))
    }
}

struct DropFilter {
    dropped: Dropped,
    /// The keys of the records that the job may remove, in order.
    finished: Vec<bytes::Bytes>,
}

#[async_trait]
impl CompactionFilter for DropFilter {
    async fn filter(&mut self, row: &RowEntry) -> Result<Decision, FilterError> {
        let is_gone = match reserved::is_reserved(&row.key) {
            true => self.finished.binary_search(&row.key).is_ok(),
            false => self.dropped.hides(&row.key, row.seq),
        };
        Ok(if is_gone { Decision::Drop } else { Decision::Keep })
    }

    async fn on_compaction_end(&mut self) -> Result<(), FilterError> {
        Ok(())
    }
}
