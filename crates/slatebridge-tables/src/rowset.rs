//! Sets of row ids, held as runs.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Row ids stay below this, so sums of two cannot overflow and hosts may keep
/// them in signed integers.
pub(crate) const ROW_LIMIT: u64 = 1 << 62;

/// Ascending runs, none empty and no two touching.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<(u64, u64)>", into = "Vec<(u64, u64)>")]
pub(crate) struct RowSet(Vec<Range<u64>>);

impl RowSet {
    pub(crate) fn of(run: Range<u64>) -> Self {
        let mut set = Self::default();
        set.push(run);
        set
    }

    /// From ids in any order, repeats allowed.
    pub(crate) fn from_ids(ids: &[u64]) -> Self {
        let mut sorted = ids.to_vec();
        sorted.sort_unstable();
        let ids = sorted.into_iter().filter(|&id| id < ROW_LIMIT);
        ids.map(|id| id..id + 1).collect()
    }

    /// Adds a run that starts no earlier than the last one does.
    fn push(&mut self, run: Range<u64>) {
        match self.0.last_mut() {
            _ if run.is_empty() => {}
            Some(last) if run.start <= last.end => last.end = last.end.max(run.end),
            _ => self.0.push(run),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn len(&self) -> u64 {
        self.0.iter().map(|run| run.end - run.start).sum()
    }

    pub(crate) fn runs(&self) -> &[Range<u64>] {
        &self.0
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = u64> {
        self.0.iter().cloned().flatten()
    }

    /// From the first id to just past the last.
    pub(crate) fn span(&self) -> Range<u64> {
        self.0.first().map_or(0, |run| run.start)..self.0.last().map_or(0, |run| run.end)
    }

    /// The same set, moved so that `from` lands on `to`. No id is below `from`.
    pub(crate) fn moved(&self, from: u64, to: u64) -> Self {
        let runs = self.0.iter();
        Self(runs.map(|r| r.start - from + to..r.end - from + to).collect())
    }

    fn clipped(&self, to: &Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let first = self.0.partition_point(|run| run.end <= to.start);
        self.0[first..]
            .iter()
            .map(|run| run.start.max(to.start)..run.end.min(to.end))
            .take_while(|run| !run.is_empty())
    }

    pub(crate) fn within(&self, range: &Range<u64>) -> Self {
        self.clipped(range).collect()
    }

    pub(crate) fn touches(&self, range: &Range<u64>) -> bool {
        self.clipped(range).next().is_some()
    }

    pub(crate) fn intersection(&self, other: &Self) -> Self {
        let (few, many) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        let mut common = Self::default();
        for run in few.clipped(&many.span()) {
            many.clipped(&run).for_each(|run| common.push(run));
        }
        common
    }

    pub(crate) fn intersects(&self, other: &Self) -> bool {
        !self.intersection(other).is_empty()
    }

    pub(crate) fn difference(&self, other: &Self) -> Self {
        let mut rest = Self::default();
        for run in &self.0 {
            let mut start = run.start;
            for hole in other.clipped(run) {
                rest.push(start..hole.start);
                start = hole.end;
            }
            rest.push(start..run.end);
        }
        rest
    }

    /// Rebuilds only the runs near `other`, so adding batch after batch is linear.
    pub(crate) fn add(&mut self, other: &Self) {
        let span = other.span();
        let from = self.0.partition_point(|run| run.end < span.start);
        let to = self.0.partition_point(|run| run.start <= span.end);
        let mut near = [&self.0[from..to], &other.0].concat();
        near.sort_by_key(|run| run.start);
        self.0.splice(from..to, Self::from_iter(near).0);
    }

    /// For each of its ids, whether `other` has it.
    pub(crate) fn marks(&self, other: &Self) -> Vec<bool> {
        let (mut marks, mut before) = (vec![false; self.len() as usize], 0);
        for run in &self.0 {
            let position = |id| (before + id - run.start) as usize;
            other
                .clipped(run)
                .for_each(|ids| marks[position(ids.start)..position(ids.end)].fill(true));
            before += run.end - run.start;
        }
        marks
    }

    /// The ids that stand at these positions, which ascend.
    pub(crate) fn pick(&self, mut positions: &[u32]) -> Self {
        let (mut picked, mut before) = (Self::default(), 0);
        for run in &self.0 {
            let after = before + run.end - run.start;
            let (within, rest) =
                positions.split_at(positions.partition_point(|&at| u64::from(at) < after));
            within
                .iter()
                .map(|&at| run.start + u64::from(at) - before)
                .for_each(|id| picked.push(id..id + 1));
            (positions, before) = (rest, after);
        }
        picked
    }
}

/// The runs must come in the order of their starts.
impl FromIterator<Range<u64>> for RowSet {
    fn from_iter<T: IntoIterator<Item = Range<u64>>>(runs: T) -> Self {
        let mut set = Self::default();
        runs.into_iter().for_each(|run| set.push(run));
        set
    }
}

/// Stored as pairs: the gap before a run, and its length.
impl From<RowSet> for Vec<(u64, u64)> {
    fn from(set: RowSet) -> Self {
        let mut end = 0;
        let pair = |run: Range<u64>| {
            let gap = run.start - std::mem::replace(&mut end, run.end);
            (gap, run.end - run.start)
        };
        set.0.into_iter().map(pair).collect()
    }
}

impl TryFrom<Vec<(u64, u64)>> for RowSet {
    type Error = &'static str;

    fn try_from(pairs: Vec<(u64, u64)>) -> Result<Self, Self::Error> {
        let mut set = Self::default();
        let mut end = 0_u64;
        for (gap, len) in pairs {
            let start = end.saturating_add(gap);
            end = start.saturating_add(len);
            if end > ROW_LIMIT {
                return Err("a row id is out of range");
            }
            set.push(start..end);
        }
        Ok(set)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn random(rng: &mut fastrand::Rng) -> (RowSet, BTreeSet<u64>) {
        let low = rng.u64(0..30);
        let ids: Vec<_> = (0..rng.usize(0..25)).map(|_| low + rng.u64(0..20)).collect();
        (RowSet::from_ids(&ids), ids.into_iter().collect())
    }

    fn set<'a>(ids: impl Iterator<Item = &'a u64>) -> RowSet {
        RowSet::from_ids(&ids.copied().collect::<Vec<_>>())
    }

    #[test]
    fn behaves_like_an_ordered_set() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let ((a, x), (b, y)) = (random(&mut rng), random(&mut rng));
            assert!(a.ids().eq(x.iter().copied()));
            assert_eq!(a.intersection(&b), set(x.intersection(&y)));
            assert_eq!(a.difference(&b), set(x.difference(&y)));
            let mut union = a.clone();
            union.add(&b);
            assert_eq!(union, set(x.union(&y)));
            assert!(x.iter().map(|id| y.contains(id)).eq(a.marks(&b)));
            let common = (0..).zip(&x).filter(|(_, id)| y.contains(id)).map(|(at, _)| at);
            assert_eq!(a.pick(&Vec::from_iter(common)), a.intersection(&b));
            assert_eq!(RowSet::try_from(Vec::from(a.clone())), Ok(a));
        }
    }
}
