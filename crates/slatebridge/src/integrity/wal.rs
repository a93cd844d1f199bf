//! Whether the WAL is whole, judged from the sequence numbers in its objects.
//!
//! A conflict uses up a number, so two neighbouring objects need not join up. But a
//! writer's first commit has nothing to conflict with, and takes the very next
//! number. So across fences they do join up, and across a lost commit they do not.

use std::collections::BTreeMap;
use std::ops::Range;

use slatedb::{RowEntry, VersionedManifest};

use crate::store::names::Series;
use crate::store::{Object, WalEnd, seal};
use crate::{Error, Result};

/// More missing fences than this in a row are taken for a stray object after them.
const MAX_MISSING_FENCES: usize = 1 << 16;
/// A message names at most this many objects.
const NAMED: usize = 40;

/// The commits in one object: the first and last of their sequence numbers and of their times.
#[derive(Clone, Copy, Debug)]
pub(super) struct Commits {
    pub(super) seqs: (u64, u64),
    pub(super) times: (i64, i64),
}

impl Commits {
    /// `None` for a fence.
    pub(super) fn of(rows: &[RowEntry]) -> Option<Self> {
        let seqs = || rows.iter().map(|row| row.seq);
        let times = || rows.iter().filter_map(|row| row.create_ts);
        Some(Self {
            seqs: (seqs().min()?, seqs().max()?),
            times: (times().min().unwrap_or(i64::MAX), times().max().unwrap_or(i64::MIN)),
        })
    }
}

/// What a manifest says of the WAL.
#[derive(Clone, Copy, Default)]
pub(super) struct Expected {
    /// The sorted files hold every object up to this one, and every commit up to this number.
    pub(super) flushed: (u64, u64),
    /// This object was written.
    pub(super) written: u64,
    pub(super) sealed: WalEnd,
}

impl Expected {
    pub(super) fn by(manifest: &VersionedManifest, stored: &Object) -> Result<Self> {
        Ok(Self {
            flushed: (manifest.replay_after_wal_id(), manifest.last_l0_seq()),
            written: manifest.next_wal_sst_id().saturating_sub(1),
            sealed: seal::check(&stored.meta.location, &stored.bytes)?.unwrap_or_default(),
        })
    }

    /// For a checkpoint, which ends at the last object that its manifest names.
    pub(super) fn pinned(self) -> Self {
        let sealed = match self.sealed {
            sealed if sealed.last_commit > self.written => WalEnd::default(),
            sealed => WalEnd { last: sealed.last.min(self.written), ..sealed },
        };
        Self { sealed, ..self }
    }
}

/// The objects after those that were flushed, with `None` for an empty one.
pub(super) type Found = BTreeMap<u64, Option<Commits>>;

/// The WAL's end, and the objects that are missing but can only have been fences.
pub(super) fn check(found: &Found, expected: Expected) -> Result<(WalEnd, Vec<u64>)> {
    if [expected.flushed.0, expected.written, expected.sealed.last].contains(&u64::MAX) {
        return Err(Error::damaged(Series::Manifest.folder(), "names an impossible WAL object"));
    }
    let (mut last_commit, mut seq) = expected.flushed;
    let (mut before, mut fences) = (None::<Commits>, Vec::new());
    for (&id, commits) in found {
        let Some(commits) = *commits else { continue };
        let between = last_commit + 1..id;
        let absent = missing(found, between.clone());
        let joins = commits.seqs.0 <= seq.saturating_add(1) && absent.len() <= MAX_MISSING_FENCES;
        if !between.is_empty() && !joins {
            return Err(lost(between, &absent, id));
        }
        if before.is_some_and(|b| commits.seqs.0 <= b.seqs.1 || commits.times.0 < b.times.1) {
            let what = "is older than the object before it, as when a writer outlives a restore";
            return Err(Error::damaged(Series::Wal.path(id), what));
        }
        fences.extend(absent);
        (last_commit, seq, before) = (id, seq.max(commits.seqs.1), Some(commits));
    }

    // Nothing joins up after the last commit, so only the seal can vouch for what is missing there.
    let sealed = expected.sealed;
    if sealed.last_commit > last_commit {
        let emptied = found.contains_key(&sealed.last_commit);
        let what = if emptied { "is empty, but held commits" } else { "is missing" };
        return Err(Error::damaged(Series::Wal.path(sealed.last_commit), what));
    }
    let listed = found.last_key_value().map_or(0, |(id, _)| *id);
    let last = last_commit.max(listed).max(expected.written).max(sealed.last);
    let absent = missing(found, last_commit + 1..last.saturating_add(1));
    let was_fence = |id: u64| id == 1 || id <= sealed.last;
    if let Some(&id) = absent.iter().find(|&&id| !was_fence(id)).or(absent.get(MAX_MISSING_FENCES))
    {
        let what = "is missing. It was the last commit or a fence: if it cannot be restored, \
                    an empty object of that name lets the database open without it";
        return Err(Error::damaged(Series::Wal.path(id), what));
    }
    fences.extend(absent);
    Ok((WalEnd { last_commit, last }, fences))
}

fn missing(found: &Found, ids: Range<u64>) -> Vec<u64> {
    ids.filter(|id| !found.contains_key(id)).take(MAX_MISSING_FENCES + 1).collect()
}

fn lost(between: Range<u64>, absent: &[u64], next: u64) -> Error {
    let (ids, what) = match absent {
        [] => (between.take(NAMED).collect(), "is empty"),
        _ => (absent[..absent.len().min(NAMED)].to_vec(), "is missing"),
    };
    let names: Vec<_> = ids.into_iter().map(|id| Series::Wal.path(id).to_string()).collect();
    let what = format!("{what}, and held commits that came before {}", Series::Wal.path(next));
    Error::damaged(names.join(" or "), what)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One character an object, from id 1: `.` is missing, `f` is empty, a digit is a commit.
    fn judge(picture: &str, sealed: (u64, u64)) -> Result<Vec<u64>, String> {
        let object = |(id, symbol): (u64, char)| {
            let seq = symbol.to_digit(10).map(u64::from);
            let commits = seq.map(|seq| Commits { seqs: (seq, seq), times: (0, 0) });
            (symbol != '.').then_some((id, commits))
        };
        let found = (1..).zip(picture.chars()).filter_map(object).collect();
        let sealed = WalEnd { last_commit: sealed.0, last: sealed.1 };
        let checked = check(&found, Expected { sealed, ..Expected::default() });
        checked.map(|(_, fences)| fences).map_err(|error| error.to_string())
    }

    fn names(picture: &str, sealed: (u64, u64), id: u64) -> bool {
        judge(picture, sealed).is_err_and(|error| error.contains(Series::Wal.path(id).as_ref()))
    }

    #[test]
    fn missing_fences_are_told_from_lost_commits() {
        assert_eq!(judge("f135ff68f", (0, 0)), Ok(vec![]));
        assert_eq!(judge(".12..3", (0, 0)), Ok(vec![1, 4, 5]));
        assert!(names("f1.3", (0, 0), 3) && names("f1f3", (0, 0), 3) && names("..2", (0, 0), 2));
    }

    #[test]
    fn after_the_last_commit_only_the_seal_vouches() {
        assert_eq!(judge("f1.f", (2, 3)), Ok(vec![3]));
        assert!(names("f1.f", (0, 0), 3) && names("f1ff", (3, 3), 3) && names("f1", (3, 4), 3));
    }

    #[test]
    fn the_last_id_is_damage() {
        let flushed = Expected { flushed: (u64::MAX, 0), ..Expected::default() };
        assert!(check(&Found::new(), flushed).is_err());
    }

    #[test]
    fn an_object_out_of_order_is_a_stray() {
        assert!(names("f1232", (0, 0), 5));
    }
}
