//! Merging a table's small segments, patches and deletions into a new directory.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Chore;
use crate::Result;
use crate::catalog::Catalog;
use crate::catalog::record::{Change, Garbage, Merge};
use crate::catalog::table::{Table, TableId};
use crate::commit::{Staged, is_packed};
use crate::frame::Frame;
use crate::history::History;
use crate::index::{KeyId, upkeep};
use crate::scan::{Selection, TableVersion};
use crate::segment::{Directory, SEGMENT_BYTES, SEGMENT_ROWS, Segment, blobs_of};

/// A table is merged when it has this many loose segments or runs of deleted rows.
const LOOSE_PIECES: usize = 32;
/// Neighbours that are together smaller than this are always joined.
const TINY_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effort {
    /// A pack stays while half of it is used.
    Usual,
    /// No replaced row is left in any pack.
    Thorough,
}

/// One merge rewrites about this many bytes, and leaves the rest to the next.
fn budget(history: &History) -> usize {
    (history.cache.limit() / 4).clamp(4 << 20, 32 << 20)
}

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
        || table.has_backlog
        || upkeep::is_due(table)
}

/// Neighbouring segments that become one.
struct Stretch {
    /// Each with whether any of its rows is left.
    segments: Vec<(Arc<Segment>, bool)>,
    rows: usize,
    bytes: usize,
    rewrite: bool,
}

impl Stretch {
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

    fn with_rows(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.segments.iter().filter(|(_, has_rows)| *has_rows).map(|(segment, _)| segment)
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

fn stretches(source: &TableVersion, segments: &[Arc<Segment>], effort: Effort) -> Vec<Stretch> {
    let mut used = HashMap::<_, u64>::new();
    segments.iter().for_each(|s| *used.entry(s.blob).or_default() += u64::from(s.rows));
    let is_misplaced = |segment: &Segment| match (&segment.packed, effort) {
        (Some(packed), Effort::Usual) => 2 * used[&segment.blob] < packed.pack_rows.into(),
        (Some(packed), Effort::Thorough) => used[&segment.blob] < packed.pack_rows.into(),
        (None, _) => is_packed(&source.history, segment.bytes as usize),
    };
    let mut stretches: Vec<Stretch> = Vec::new();
    for segment in segments {
        let mut next = Stretch::of(source, segment.clone());
        next.rewrite |= is_misplaced(segment);
        while let Some(mut before) = stretches.pop_if(|before| before.can_take(&next)) {
            before.segments.append(&mut next.segments);
            let (rows, bytes) = (before.rows + next.rows, before.bytes + next.bytes);
            next = Stretch { segments: before.segments, rows, bytes, rewrite: true };
        }
        stretches.push(next);
    }
    stretches
}

/// `None` if the table is as good as it gets.
pub(crate) async fn plan(
    history: &Arc<History>,
    catalog: &Catalog,
    id: TableId,
    effort: Effort,
) -> Result<Option<Chore>> {
    let table = catalog.table(id)?;
    let source = TableVersion::new(history, catalog, table);
    let (layout, old) = (source.layout(), source.segments().await?);
    let mut merge = Merge {
        as_of: catalog.version,
        old_directory: table.directory,
        absorbed: table.recent.len(),
        clean_below: table.next_row,
        ..Merge::default()
    };
    let (mut stretches, mut room) = (stretches(&source, &old, effort), budget(history));
    for stretch in stretches.iter_mut().filter(|stretch| stretch.rewrite) {
        if room == 0 {
            stretch.rewrite = false;
            merge.clean_below = merge.clean_below.min(stretch.segments[0].0.first);
            merge.has_backlog = true;
        }
        room = room.saturating_sub(stretch.bytes);
    }
    let mut segments = rewrite(&source, stretches).await?;

    let (mut staged, keys) = (Staged::new(history), catalog.indexes_of(layout));
    let is_thorough = effort == Effort::Thorough;
    upkeep::maintain(&source, &keys, &mut segments, is_thorough, &mut merge, &mut staged).await?;
    merge.purged = table.deleted.within(&(0..merge.clean_below));
    let changes_runs = !merge.retired.is_empty() || !merge.runs.is_empty();
    if segments == old
        && !changes_runs
        && !table.has_backlog
        && table.recent.len() < 2
        && merge.purged.is_empty()
    {
        return Ok(None);
    }
    staged.segments(history, layout, &mut segments).await?;
    let kept: HashSet<_> = segments.iter().map(|segment| segment.blob).collect();
    let garbage = blobs_of(&old).into_iter().filter(|id| !kept.contains(id)).map(Garbage::Blob);
    merge.directory = staged.directory(Directory(segments))?;
    staged.upload(history).await?;
    let change = Change::Merge(id, merge);
    Ok(Some(Chore { change, staged, garbage: garbage.collect(), claims: None }))
}

/// The table's segments, with local ones in place of the stretches that are to be rewritten.
async fn rewrite(source: &TableVersion, stretches: Vec<Stretch>) -> Result<Vec<Arc<Segment>>> {
    let (layout, mut segments) = (source.layout(), Vec::new());
    let read = stretches.iter().filter(|stretch| stretch.rewrite).flat_map(Stretch::with_rows);
    let read =
        Table { directory: None, recent: read.cloned().collect(), ..Table::clone(&source.table) };
    let (scan, mut part) = (source.with(read).scan_all(&layout.positions()).await?, 0);
    for stretch in stretches {
        if !stretch.rewrite {
            segments.extend(stretch.segments.into_iter().map(|(segment, _)| segment));
            continue;
        }
        let (mut frames, mut indexed) = (Vec::new(), None::<Vec<KeyId>>);
        for segment in stretch.with_rows() {
            let frame = scan.frame(part, &[]).await?;
            let still = still_indexed(source, segment, &frame).await?;
            indexed.get_or_insert_with(|| still.clone()).retain(|key| still.contains(key));
            frames.push(frame);
            part += 1;
        }
        for frame in Frame::regroup(layout, frames)? {
            let indexed = indexed.clone().unwrap_or_default();
            segments.push(Arc::new(Segment { indexed, ..Segment::new(layout, frame) }));
        }
        tokio::task::yield_now().await;
    }
    Ok(segments)
}

/// The keys of the segment's indexes that its patches leave as they are. `now` has its rows.
async fn still_indexed(
    source: &TableVersion,
    segment: &Arc<Segment>,
    now: &Frame,
) -> Result<Vec<KeyId>> {
    if source.patches_on(segment).next().is_none() {
        return Ok(segment.indexed.clone());
    }
    let (unpatched, mut keys) = (source.of_segments(Vec::new()), Vec::new());
    for key in &segment.indexed {
        let Some(columns) = &source.layout().positions_of(key) else { continue };
        let wanted = Selection { columns, only: Some(&now.ids), ..Selection::default() };
        let before = unpatched.select(segment, wanted).await?.columns;
        keys.extend((before == source.layout().key(columns).pick(now)).then(|| key.clone()));
    }
    Ok(keys)
}
