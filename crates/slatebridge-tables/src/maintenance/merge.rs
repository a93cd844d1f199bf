//! Merging a table's small segments, patches and deletions into a new directory.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use super::Chore;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::record::{Change, Garbage, Merge};
use crate::catalog::table::{Table, TableId};
use crate::commit::Staged;
use crate::history::History;
use crate::scan::TableVersion;
use crate::segment::{Directory, Frame, SEGMENT_BYTES, SEGMENT_ROWS, Segment};

/// A table is merged when it has this many loose segments or runs of deleted rows.
const LOOSE_PIECES: usize = 32;
/// Neighbours that are together smaller than this are always joined.
const TINY_BYTES: usize = 8 << 10;
/// One merge rewrites about this much, and leaves the rest to the next.
const BUDGET_BYTES: usize = 32 << 20;

pub(crate) fn is_due(table: &Table) -> bool {
    has_pieces(table, LOOSE_PIECES)
}

/// Whether it is worth an entry of its own. The next commit takes a lesser merge along.
pub(super) fn is_pressing(table: &Table) -> bool {
    has_pieces(table, LOOSE_PIECES * 3 / 2)
}

fn has_pieces(table: &Table, pieces: usize) -> bool {
    let patched: u64 = table.patches.iter().map(|(_, patch)| u64::from(patch.segment.rows)).sum();
    let waste = table.deleted.len() + patched;
    table.recent.len() + table.patches.len() >= pieces
        || table.deleted.runs().len() >= pieces
        || waste > 1024 + table.rows / 8
}

/// Neighbouring segments that become one.
struct Run {
    /// Each with whether any of its rows is left.
    segments: Vec<(Arc<Segment>, bool)>,
    rows: usize,
    bytes: usize,
    rewrite: bool,
}

impl Run {
    fn of(source: &TableVersion, segment: Arc<Segment>) -> Self {
        let deleted = source.table.deleted.within(&segment.span()).len() as usize;
        let rows = (segment.rows as usize).saturating_sub(deleted);
        Self {
            rows,
            bytes: segment.bytes as usize * rows / segment.rows as usize,
            rewrite: deleted > 0 || source.patches_on(&segment).next().is_some(),
            segments: vec![(segment, rows > 0)],
        }
    }

    /// Only neighbours of like size are joined, so a row is rewritten a
    /// logarithmic number of times on its way into a full segment.
    fn can_take(&self, next: &Self) -> bool {
        let bytes = self.bytes + next.bytes;
        self.rows + next.rows <= SEGMENT_ROWS
            && bytes <= SEGMENT_BYTES
            && (self.bytes <= 2 * next.bytes || bytes <= TINY_BYTES)
    }
}

fn runs(source: &TableVersion, segments: Vec<Arc<Segment>>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for segment in segments {
        let mut run = Run::of(source, segment);
        while let Some(mut before) = runs.pop_if(|before| before.can_take(&run)) {
            before.segments.append(&mut run.segments);
            let (rows, bytes) = (before.rows + run.rows, before.bytes + run.bytes);
            run = Run { segments: before.segments, rows, bytes, rewrite: true };
        }
        runs.push(run);
    }
    runs
}

pub(crate) async fn plan(history: &Arc<History>, catalog: &Catalog, id: TableId) -> Result<Chore> {
    let table = catalog.table(id)?;
    let source =
        TableVersion { history: history.clone(), version: catalog.version, table: table.clone() };
    let (layout, columns) = (source.layout(), source.layout().positions());
    let (mut staged, mut garbage) = (Staged::new(history), Vec::new());
    let mut directory = Directory::default();
    let mut clean_below = table.next_row;
    for run in runs(&source, source.segments().await?) {
        if !run.rewrite || staged.bytes() >= BUDGET_BYTES {
            for (segment, _) in run.segments {
                if run.rewrite {
                    clean_below = clean_below.min(segment.first);
                }
                directory.0.push(segment);
            }
            continue;
        }
        garbage.extend(run.segments.iter().map(|(segment, _)| Garbage::Blob(segment.blob)));
        let left = run.segments.iter().filter(|(_, has_rows)| *has_rows);
        let reads: Vec<_> =
            left.map(|(segment, _)| source.read(segment, &columns, &[], None)).collect();
        let frames = futures::stream::iter(reads).buffered(16).try_collect().await?;
        for frame in Frame::pack(layout, frames)? {
            directory.0.push(Arc::new(staged.segment(Segment::new(layout, frame))?));
        }
        tokio::task::yield_now().await;
    }
    let merge = Merge {
        as_of: catalog.version,
        old_directory: table.directory,
        directory: staged.directory(directory)?,
        absorbed: table.recent.len(),
        clean_below,
        purged: table.deleted.within(&(0..clean_below)),
    };
    staged.upload(history).await?;
    Ok(Chore { change: Change::Merge(id, merge), staged, garbage, claims: None })
}
