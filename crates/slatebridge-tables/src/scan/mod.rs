//! Reading a table: the segments that statistics and indexes leave, one part after another.

mod ahead;
pub(crate) mod filter;
pub(crate) mod loaded;
mod read;
pub(crate) mod stats;
pub(crate) mod summary;

use std::sync::Arc;

use ahead::ReadAhead;
pub(crate) use read::Selection;

use crate::catalog::Catalog;
use crate::catalog::layout::Layout;
use crate::catalog::table::{Patch, Table};
use crate::column::Column;
use crate::frame::Frame;
use crate::history::History;
use crate::index::{self, KeyId};
use crate::rowset::RowSet;
use crate::scan::filter::{Filter, Predicate};
use crate::segment::Segment;
use crate::transaction::Spilled;
use crate::{Error, Result};

/// What to read from a table.
#[derive(Clone, Debug, Default)]
pub struct ScanRequest {
    /// Positions of the columns to return. They may repeat, or be none.
    pub columns: Vec<usize>,
    /// Only rows that pass every filter are returned.
    pub filters: Vec<Filter>,
    /// Whether to return row ids.
    pub row_ids: bool,
}

/// Up to 8,192 rows.
#[derive(Clone, Debug)]
pub struct Rows {
    /// How many.
    pub len: usize,
    /// The requested columns, often shared with the cache.
    pub columns: Vec<Arc<Column>>,
    /// Their ids if requested, which hold for the rest of the transaction.
    pub row_ids: Vec<u64>,
}

/// A table as of one moment, in parts that can be read in any order and from
/// any thread. Reading them in order is quickest. It may outlive its transaction.
pub struct Scan {
    source: TableVersion,
    parts: Vec<Part>,
    columns: Vec<usize>,
    predicates: Vec<Predicate>,
    row_ids: bool,
    only: Option<RowSet>,
    ahead: ReadAhead,
    /// Keeps what its transaction has stored so far from being deleted.
    pub(crate) spilled: Option<Arc<Spilled>>,
}

struct Part {
    segment: Arc<Segment>,
    /// What an index has left of the rows that have no patch.
    candidates: Option<RowSet>,
}

impl Scan {
    /// Leaves out the rows whose ids are not among these.
    #[must_use]
    pub fn only(self, row_ids: &[u64]) -> Self {
        self.among(RowSet::from_ids(row_ids))
    }

    pub(crate) fn among(mut self, rows: RowSet) -> Self {
        self.parts.retain(|part| rows.touches(&part.segment.span()));
        Self { only: Some(rows), ahead: ReadAhead::default(), ..self }
    }

    /// The number of parts left after pruning. They are numbered in table order.
    pub fn parts(&self) -> usize {
        self.parts.len()
    }

    /// The rows of one part that pass the filters, which may be none.
    pub async fn read(&self, part: usize) -> Result<Rows> {
        self.read_where(part, &[]).await
    }

    /// Like [`read`](Self::read), with filters that were not known when the scan began.
    pub async fn read_where(&self, part: usize, more: &[Filter]) -> Result<Rows> {
        let frame = self.frame(part, &self.source.predicates(more.to_vec())?).await?;
        Ok(Rows {
            len: frame.len(),
            row_ids: frame.ids.ids().take_while(|_| self.row_ids).collect(),
            columns: frame.columns,
        })
    }

    pub(crate) async fn frame(&self, part: usize, more: &[Predicate]) -> Result<Frame> {
        let found = self.parts.get(part);
        let found = found.ok_or_else(|| Error::invalid(format!("no scan part {part}")))?;
        let predicates: Vec<_> = self.predicates.iter().chain(more).collect();
        let wanted = Selection {
            columns: &self.columns,
            predicates: &predicates[..self.predicates.len()],
            only: self.only.as_ref(),
            candidates: found.candidates.as_ref(),
            skips_ids: !self.row_ids,
        };
        if let Some(fetch) = self.ahead.reach(&self.source, &self.parts, wanted, part) {
            fetch.await;
        }
        let frame =
            self.source.select(&found.segment, Selection { predicates: &predicates, ..wanted });
        let frame = frame.await?;
        tokio::task::coop::consume_budget().await;
        Ok(frame)
    }

    /// Leaves of the indexed segments only the rows whose key may have one of these hashes,
    /// and those that are patched.
    pub(crate) async fn look_up(
        &mut self,
        key: &KeyId,
        hashes: impl FnOnce() -> Vec<u64>,
    ) -> Result<()> {
        let is_indexed = |part: &Part| part.segment.indexed.contains(key);
        // One segment is as quickly read as looked up.
        if self.parts.iter().filter(|part| is_indexed(part)).count() < 2 {
            return Ok(());
        }
        let found = Box::pin(index::find(&self.source, key, hashes())).await?;
        for part in self.parts.iter_mut().filter(|part| is_indexed(part)) {
            part.candidates = Some(found.within(&part.segment.span()));
        }
        self.prune();
        Ok(())
    }

    /// Leaves out the rows that the index of `key` does not hold.
    pub(crate) fn skip_unindexed(&mut self, key: &KeyId) {
        self.parts.retain(|Part { segment, candidates }| {
            segment.indexed.contains(key) && candidates.as_ref().is_none_or(|rows| !rows.is_empty())
        });
    }

    /// Leaves out the segments that the index of `key` holds as they are now.
    pub(crate) fn skip_indexed(&mut self, key: &KeyId) {
        self.parts.retain(|Part { segment, .. }| {
            !segment.indexed.contains(key) || self.source.patches_on(segment).next().is_some()
        });
    }

    fn prune(&mut self) {
        let predicates = &Vec::from_iter(&self.predicates);
        self.parts.retain(|Part { segment, candidates }| {
            let wanted =
                Selection { predicates, candidates: candidates.as_ref(), ..Default::default() };
            wanted.reads(segment)
                || self.source.patches_on(segment).any(|p| wanted.may_pass(&p.segment))
        });
    }
}

/// One version of a table, with the means to load its segments.
#[derive(Clone)]
pub(crate) struct TableVersion {
    pub(crate) history: Arc<History>,
    /// The stored version that the table is, or that a transaction built it on.
    pub(crate) version: u64,
    pub(crate) table: Arc<Table>,
}

impl TableVersion {
    pub(crate) fn new(history: &Arc<History>, catalog: &Catalog, table: &Arc<Table>) -> Self {
        Self { history: history.clone(), version: catalog.version, table: table.clone() }
    }

    /// Another table of the same version.
    pub(crate) fn with(&self, table: Table) -> Self {
        Self { history: self.history.clone(), version: self.version, table: Arc::new(table) }
    }

    /// A table of these segments alone, whose ids may overlap.
    pub(crate) fn of_segments(&self, recent: Vec<Arc<Segment>>) -> Self {
        let rows = recent.iter().map(|segment| u64::from(segment.rows)).sum();
        self.with(Table { recent, rows, ..Table::new(self.table.layout.clone()) })
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.table.layout
    }

    /// Every segment but the patches, in the order of their row ids.
    pub(crate) async fn segments(&self) -> Result<Vec<Arc<Segment>>> {
        let mut segments = match self.table.directory {
            Some(id) => self.history.directory(id, self.version).await?.0.clone(),
            None => Vec::new(),
        };
        segments.extend(self.table.recent.iter().cloned());
        Ok(segments)
    }

    fn predicates(&self, filters: Vec<Filter>) -> Result<Vec<Predicate>> {
        let predicate = |filter| Predicate::new(self.layout(), filter);
        filters.into_iter().map(predicate).collect()
    }

    pub(crate) fn patches_on(&self, segment: &Segment) -> impl Iterator<Item = &Patch> {
        let span = segment.span();
        let patches = self.table.patches.iter().map(|(_, patch)| patch);
        patches.filter(move |patch| patch.live.touches(&span))
    }

    /// Prunes by statistics, and by an index if the filters list the values of its key.
    pub(crate) async fn scan(self, request: ScanRequest) -> Result<Scan> {
        let mut scan = self.scan_by_statistics(request).await?;
        if let Some((key, hashes)) = index::lookup_for(&scan.source.table, &scan.predicates) {
            scan.look_up(&key, || hashes).await?;
        }
        Ok(scan)
    }

    pub(crate) async fn scan_by_statistics(self, request: ScanRequest) -> Result<Scan> {
        for &position in &request.columns {
            self.layout().column(position)?;
        }
        let predicates = self.predicates(request.filters)?;
        // An empty table is answered without I/O, so asking cannot fail.
        let segments = match self.table.rows {
            0 => Vec::new(),
            _ => self.segments().await?,
        };
        let mut scan = Scan {
            source: self,
            parts: segments.into_iter().map(|segment| Part { segment, candidates: None }).collect(),
            columns: request.columns,
            predicates,
            row_ids: request.row_ids,
            only: None,
            ahead: ReadAhead::default(),
            spilled: None,
        };
        scan.prune();
        Ok(scan)
    }

    /// The given columns of all rows, with their ids.
    pub(crate) async fn scan_all(&self, columns: &[usize]) -> Result<Scan> {
        let request = ScanRequest { columns: columns.into(), row_ids: true, filters: Vec::new() };
        self.clone().scan_by_statistics(request).await
    }
}

impl Scan {
    /// Visits the rows part by part.
    pub(crate) async fn each(&self, mut visit: impl FnMut(Frame) -> Result<()>) -> Result<()> {
        for part in 0..self.parts() {
            visit(self.frame(part, &[]).await?)?;
        }
        Ok(())
    }
}
