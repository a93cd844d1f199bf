//! Reading ahead: the parts that a scan will come to are fetched into the cache together.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::read::Selection;
use super::{Part, TableVersion};
use crate::format::BlobId;
use crate::history::WHOLE;
use crate::pack::Span;
use crate::segment::Segment;

/// How many bytes of values are fetched ahead. It doubles with each group that is reached, so a
/// scan that ends early wastes little.
const FIRST_WINDOW: usize = 32 << 20;
const LAST_WINDOW: usize = 256 << 20;
const MOST_GROUPS: usize = 64;

type Fetch = Shared<BoxFuture<'static, ()>>;

/// Neighbouring parts in one blob.
struct Group {
    /// Just past its last part.
    end: usize,
    bytes: usize,
    /// Absent if the cache had it all.
    fetch: Option<Fetch>,
}

#[derive(Default)]
pub(super) struct ReadAhead(Mutex<State>);

#[derive(Default)]
struct State {
    /// The last few that were reached, and then those that were not.
    groups: VecDeque<Group>,
    reached: u32,
    /// The furthest part that was asked for.
    furthest: usize,
    /// The patches that are part of some fetch, by blob and first row.
    patches: HashSet<(BlobId, u64)>,
}

/// What one group lacks.
#[derive(Default)]
struct Lacking {
    chunks: BTreeMap<BlobId, Vec<Span>>,
    segments: Vec<Arc<Segment>>,
}

impl Lacking {
    /// Returns about how much of the cache these columns will take.
    fn add(&mut self, source: &TableVersion, segment: &Arc<Segment>, column_ids: &[u32]) -> usize {
        let is_cached = |offset| source.history.cache.touch((segment.blob, offset));
        let Some(packed) = &segment.packed else {
            if segment.local.is_none() && !is_cached(WHOLE) {
                self.segments.push(segment.clone());
            }
            return segment.bytes as usize;
        };
        let mut bytes = 0;
        for span in packed.spans(column_ids) {
            bytes += (segment.bytes as usize / packed.columns.len().max(1)).max(span.len as usize);
            if !is_cached(span.offset) {
                self.chunks.entry(segment.blob).or_default().push(span);
            }
        }
        bytes
    }

    /// An error is left for the read to meet, which asks again for what it lacks.
    fn fetch(self, source: &TableVersion) -> Option<Fetch> {
        if self.chunks.is_empty() && self.segments.is_empty() {
            return None;
        }
        let (history, version) = (source.history.clone(), source.version);
        let task = tokio::spawn(async move {
            let chunks = self.chunks.iter().map(|(id, spans)| history.chunks(*id, spans, version));
            let segments = self.segments.iter().map(|segment| history.segment(segment, version));
            let (chunks, segments) = (Vec::from_iter(chunks), Vec::from_iter(segments));
            drop(futures::join!(join_all(chunks), join_all(segments)));
        });
        Some(AbortOnDropHandle::new(task).map(drop).boxed().shared())
    }
}

impl ReadAhead {
    /// Starts the fetches from `part` on, and gives the one to wait for before reading it.
    pub(super) fn reach(
        &self,
        source: &TableVersion,
        parts: &[Part],
        wanted: Selection,
        part: usize,
    ) -> Option<Fetch> {
        // What is fetched must still be in the cache when it is read.
        let room = (source.history.cache.limit() / 2).min(LAST_WINDOW);
        if parts.len() < 2 || room < parts[part].segment.bytes as usize {
            return None;
        }
        let State { groups, reached, furthest, patches } = &mut *self.0.lock();
        *furthest = part.max(*furthest);
        // Other threads may be a little behind.
        while groups.get(4).is_some_and(|group| group.end <= *furthest) {
            groups.pop_front();
        }
        let current = groups.iter().position(|group| part < group.end);
        if current.is_none_or(|at| at > 0 && groups[at - 1].end == part) {
            let window = (FIRST_WINDOW << (*reached).min(8)).min(room);
            *reached += 1;
            let column_ids = wanted.column_ids(source.layout()).ok()?;
            let ahead = || groups.iter().filter(|group| part < group.end);
            let (mut count, mut bytes) = (ahead().count(), ahead().map(|g| g.bytes).sum::<usize>());
            let mut next = groups.back().map_or(0, |group| group.end).max(part);
            while next < parts.len() && count < MOST_GROUPS && (bytes < window || count < 2) {
                let (mut lacking, mut size) = (Lacking::default(), 0);
                let blob = parts[next].segment.blob;
                while let Some(Part { segment, candidates }) = parts.get(next)
                    && (segment.blob == blob && size <= room / 4)
                {
                    let reads =
                        Selection { candidates: candidates.as_ref(), ..wanted }.reads(segment);
                    size += lacking.add(source, segment, if reads { &column_ids } else { &[] });
                    for patch in source.patches_on(segment).map(|patch| &patch.segment) {
                        if wanted.may_pass(patch) && patches.insert((patch.blob, patch.first)) {
                            size += lacking.add(source, patch, &column_ids);
                        }
                    }
                    next += 1;
                }
                groups.push_back(Group { end: next, bytes: size, fetch: lacking.fetch(source) });
                (count, bytes) = (count + 1, bytes + size);
            }
        }
        groups.iter().find(|group| part < group.end)?.fetch.clone()
    }
}
