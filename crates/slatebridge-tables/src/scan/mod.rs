//! Reading a table: each segment, overlaid with its patches and deletions.

pub(crate) mod filter;
pub(crate) mod stats;

use std::ops::Range;
use std::sync::Arc;

use futures::future::try_join_all;

use crate::catalog::Catalog;
use crate::catalog::layout::Layout;
use crate::catalog::table::{Patch, Table};
use crate::column::Column;
use crate::history::History;
use crate::rowset::RowSet;
use crate::scan::filter::{Comparison, Filter, Predicate, Test};
use crate::segment::{Frame, Segment, SegmentData};
use crate::{Error, Result};

/// The most that a scan loads before it is asked to.
const PRELOAD_BYTES: usize = 2 << 20;
const PRELOAD_SEGMENTS: usize = 64;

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
/// any thread. It may outlive its transaction.
pub struct Scan {
    source: TableVersion,
    parts: Vec<Arc<Segment>>,
    columns: Vec<usize>,
    predicates: Vec<Predicate>,
    row_ids: bool,
    only: Option<RowSet>,
}

impl Scan {
    /// Leaves out the rows whose ids are not among these.
    #[must_use]
    pub fn only(mut self, row_ids: &[u64]) -> Self {
        let rows = RowSet::from_ids(row_ids);
        self.parts.retain(|segment| rows.touches(&segment.span()));
        Self { only: Some(rows), ..self }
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
        let segment = self.parts.get(part);
        let segment = segment.ok_or_else(|| Error::invalid(format!("no scan part {part}")))?;
        let more = self.source.predicates(more.to_vec())?;
        let predicates: Vec<_> = self.predicates.iter().chain(&more).collect();
        let source = &self.source;
        let frame = source.read(segment, &self.columns, &predicates, self.only.as_ref()).await?;
        Ok(Rows {
            len: frame.len(),
            row_ids: frame.ids.ids().take_while(|_| self.row_ids).collect(),
            columns: frame.columns,
        })
    }

    /// Fetches the small segments together. Read one after another, a cold
    /// table's recent commits would cost a round trip each.
    pub(crate) async fn preload(&self) -> Result<()> {
        if self.parts.len() < 2 {
            return Ok(());
        }
        let mut budget = PRELOAD_BYTES;
        let small = self.parts.iter().rev().take_while(|segment| {
            budget = budget.saturating_sub(segment.bytes as usize);
            budget > 0
        });
        let TableVersion { history, version, .. } = &self.source;
        let loads = small.take(PRELOAD_SEGMENTS).map(|s| history.segment(s, *version));
        try_join_all(loads.collect::<Vec<_>>()).await.map(drop)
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

/// A row that is to be returned: which loaded segment has its values, and where.
#[derive(Clone, Copy)]
struct Pick {
    id: u64,
    from: usize,
    row: usize,
}

impl TableVersion {
    pub(crate) fn new(history: &Arc<History>, catalog: &Catalog, table: &Arc<Table>) -> Self {
        Self { history: history.clone(), version: catalog.version, table: table.clone() }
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

    fn may_pass(&self, segment: &Segment, predicates: &[&Predicate]) -> bool {
        let may_pass = |segment: &Segment| predicates.iter().all(|p| p.may_pass(segment));
        may_pass(segment) || self.patches_on(segment).any(|p| may_pass(&p.segment))
    }

    pub(crate) async fn scan(self, request: ScanRequest) -> Result<Scan> {
        for &position in &request.columns {
            self.layout().column(position)?;
        }
        let predicates = self.predicates(request.filters)?;
        // An empty table is answered without I/O, so asking cannot fail.
        let mut parts = match self.table.rows {
            0 => Vec::new(),
            _ => self.segments().await?,
        };
        let all: Vec<_> = predicates.iter().collect();
        parts.retain(|segment| self.may_pass(segment, &all));
        Ok(Scan {
            source: self,
            parts,
            columns: request.columns,
            predicates,
            row_ids: request.row_ids,
            only: None,
        })
    }

    /// The current values of those rows of `segment` that exist, pass the
    /// predicates and are among `only`.
    pub(crate) async fn read(
        &self,
        segment: &Segment,
        columns: &[usize],
        predicates: &[&Predicate],
        only: Option<&RowSet>,
    ) -> Result<Frame> {
        let layout = self.layout();
        if !self.may_pass(segment, predicates) {
            return assemble(layout, columns, &[], &[]);
        }
        let data = self.history.segment(segment, self.version).await?;
        let stored = data.ids(segment)?;
        let ids = match only {
            Some(only) => stored.intersection(only),
            None => stored.clone(),
        }
        .difference(&self.table.deleted);
        let patches: Vec<_> = self
            .patches_on(segment)
            .map(|patch| (patch, patch.live.intersection(&ids)))
            .filter(|(_, rows)| !rows.is_empty())
            .collect();
        if ids == stored && patches.is_empty() && predicates.is_empty() {
            let column = |&position: &usize| data.column(layout.field(position)?);
            let columns = columns.iter().map(column).collect::<Result<_>>()?;
            return Ok(Frame { ids, columns });
        }

        let pick = |(id, row)| Pick { id, from: 0, row };
        let mut picks: Vec<_> = ids.ids().zip(stored.positions(&ids)).map(pick).collect();
        let mut loaded = vec![data];
        let loads = patches.iter().map(|(p, _)| self.history.segment(&p.segment, self.version));
        loaded.extend(try_join_all(loads.collect::<Vec<_>>()).await?);
        for (from, (patch, rows)) in (1..).zip(&patches) {
            let targets = ids.positions(rows);
            let sources = loaded[from].ids(&patch.segment)?.positions(rows);
            if sources.len() != targets.len() {
                return Err(Error::damaged("a patch lacks some of its rows"));
            }
            for (target, row) in targets.into_iter().zip(sources) {
                (picks[target].from, picks[target].row) = (from, row);
            }
        }
        for predicate in predicates {
            let values = values_of(layout, predicate.position, &loaded)?;
            picks.retain(|pick| predicate.passes(&values[pick.from], pick.row));
        }
        assemble(layout, columns, &loaded, &picks)
    }

    /// Visits the given columns of all rows, segment by segment.
    pub(crate) async fn each_part(
        &self,
        columns: &[usize],
        mut visit: impl FnMut(Vec<Arc<Column>>) -> Result<()>,
    ) -> Result<()> {
        for segment in self.segments().await? {
            visit(self.read(&segment, columns, &[], None).await?.columns)?;
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }

    /// The given columns of those of `rows` that exist, segment by segment.
    pub(crate) async fn fetch(&self, rows: &RowSet, columns: &[usize]) -> Result<Vec<Frame>> {
        let mut frames = Vec::new();
        for segment in self.segments().await? {
            if rows.touches(&segment.span()) {
                frames.push(self.read(&segment, columns, &[], Some(rows)).await?);
                tokio::task::coop::consume_budget().await;
            }
        }
        Ok(frames)
    }

    /// The least or greatest value of a column. Each find prunes the parts that
    /// are left, so a column that grows with its rows needs only one part.
    pub(crate) async fn extreme(self, position: usize, greatest: bool) -> Result<Column> {
        let shape = self.layout().column(position)?.shape.clone();
        let order = shape
            .collation()
            .ok_or_else(|| Error::invalid("a column without an order has no extremes"))?;
        let request = ScanRequest { columns: vec![position], ..ScanRequest::default() };
        let scan = self.scan(request).await?;
        let mut best = Column::nulls(&shape, 1);
        for step in 0..scan.parts() {
            let (part, beyond) = match greatest {
                true => (scan.parts() - 1 - step, Comparison::Gt),
                false => (step, Comparison::Lt),
            };
            let better = best.get(0).map(|value| Filter {
                column: position,
                test: Test::Compare(beyond, value.to_vec()),
            });
            for column in scan.read_where(part, better.as_slice()).await?.columns {
                let values = (0..column.len()).filter_map(|row| Some((row, column.get(row)?)));
                let found = match greatest {
                    true => values.max_by(|a, b| order.compare(a.1, b.1)),
                    false => values.min_by(|a, b| order.compare(a.1, b.1)),
                };
                if let Some((row, _)) = found {
                    best = Column::gather(&shape, [(&*column, row..row + 1)])?;
                }
            }
        }
        Ok(best)
    }
}

fn values_of(
    layout: &Layout,
    position: usize,
    loaded: &[Arc<SegmentData>],
) -> Result<Vec<Arc<Column>>> {
    let field = layout.field(position)?;
    loaded.iter().map(|data| data.column(field)).collect()
}

fn assemble(
    layout: &Layout,
    columns: &[usize],
    loaded: &[Arc<SegmentData>],
    picks: &[Pick],
) -> Result<Frame> {
    let runs: Vec<(usize, Range<usize>)> = picks
        .chunk_by(|a, b| a.from == b.from && a.row + 1 == b.row)
        .map(|run| (run[0].from, run[0].row..run[0].row + run.len()))
        .collect();
    let column = |&position: &usize| {
        let values = values_of(layout, position, loaded)?;
        if let [(from, rows)] = &runs[..]
            && rows.len() == values[*from].len()
        {
            return Ok(values[*from].clone());
        }
        let runs = runs.iter().map(|(from, rows)| (&*values[*from], rows.clone()));
        Column::gather(layout.field(position)?.shape, runs).map(Arc::new)
    };
    Ok(Frame {
        ids: picks.iter().map(|pick| pick.id..pick.id + 1).collect(),
        columns: columns.iter().map(column).collect::<Result<_>>()?,
    })
}
