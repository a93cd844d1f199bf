//! Reading the WAL that a manifest needs, as far as it is whole.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use slatedb::object_store::ObjectMeta;

use super::wal::{self, Commits, Expected, Found};
use crate::store::names::Series;
use crate::store::{Requests, WalEnd};
use crate::{Error, Kind, Result, reserved};

const CONCURRENT_READS: usize = 32;
/// After a cut, the names that were in use stay taken, unless a stray lies further off than this.
const MOST_FENCES: u64 = 4096;

/// A WAL without holes.
#[derive(Default)]
pub(super) struct Wal {
    pub(super) objects: BTreeMap<u64, Bytes>,
    pub(super) end: WalEnd,
    /// The sequence number and the date of the last commit, if the WAL has any.
    pub(super) last: Option<(u64, i64)>,
    /// Where `objects` has a fence, and the store has something else or nothing.
    pub(super) fenced: Vec<u64>,
    /// Stored objects that lie beyond `objects`.
    pub(super) strays: Vec<u64>,
    /// Whether it has the record of a dropped range, or had before a cut.
    pub(super) has_drops: bool,
    pub(super) damage: Vec<Error>,
    /// What was cut off, in words.
    pub(super) loss: Option<String>,
}

impl Wal {
    /// A `pinned` WAL is a checkpoint's, which ends where its manifest says.
    pub(super) async fn read(
        store: &Requests,
        mut expected: Expected,
        pinned: bool,
    ) -> Result<Self> {
        let mut listed = store.series(Series::Wal, expected.flushed.0).await?;
        if pinned {
            listed.retain(|&id, _| id <= expected.written);
            expected = expected.pinned();
        }
        let read = |(id, meta): (u64, ObjectMeta)| async move {
            let read = async {
                let bytes = match meta.size {
                    0 => Bytes::new(),
                    _ => store.require(&meta.location).await?.bytes,
                };
                let rows = crate::store::wal::decode(id, bytes.clone()).await?;
                let has_drops = rows.iter().any(|row| row.key.starts_with(reserved::DROP));
                Ok::<_, Error>((bytes, Commits::of(&rows), rows.len(), has_drops))
            };
            match read.await {
                Err(error) if error.kind() != Kind::Corruption => Err(error),
                read => Ok((id, read)),
            }
        };
        let mut reads = stream::iter(listed.clone()).map(read).buffered(CONCURRENT_READS);
        let (mut wal, mut found, mut rows) = (Self::default(), Found::new(), BTreeMap::new());
        while let Some((id, read)) = reads.try_next().await? {
            match read {
                Ok((bytes, commits, count, has_drops)) => {
                    wal.has_drops |= has_drops;
                    wal.objects.insert(id, bytes);
                    found.insert(id, commits);
                    rows.extend(commits.map(|_| (id, count)));
                }
                Err(damage) => {
                    wal.damage.push(damage);
                    expected.written = expected.written.max(id);
                }
            }
        }

        (wal.end, wal.fenced) = match wal::check(&found, expected) {
            Ok(whole) => whole,
            Err(damage) => {
                wal.damage.extend(wal.damage.is_empty().then_some(damage));
                let (end, mut fenced) = cut(&mut found, expected)?;
                let (later, reach) = (end.last + 1, end.last.saturating_add(MOST_FENCES));
                let last = listed.range(..=reach).next_back().map_or(0, |(id, _)| *id);
                let last = last.max(expected.written.min(reach)).max(end.last);
                let is_fence = |id: &u64| wal.objects.get(id).is_some_and(Bytes::is_empty);
                fenced.extend((later..=last).filter(|id| !is_fence(id)));
                wal.strays = listed.range(last + 1..).map(|(id, _)| *id).collect();
                wal.objects.split_off(&(last + 1));
                let rows = rows.split_off(&later);
                wal.loss = Some(match rows.len() {
                    0 => "those of the damaged part of wal/".into(),
                    objects => format!(
                        "those of the damaged part of wal/, and {} writes in {objects} intact objects after it",
                        rows.values().sum::<usize>()
                    ),
                });
                (WalEnd { last, ..end }, fenced)
            }
        };
        wal.objects.extend(wal.fenced.iter().map(|&id| (id, Bytes::new())));
        wal.last = found.values().flatten().next_back().map(|last| (last.seqs.1, last.times.1));
        Ok(wal)
    }
}

/// Shortens `found` to its longest start that is whole, and judges that.
fn cut(found: &mut Found, expected: Expected) -> Result<(WalEnd, Vec<u64>)> {
    let expected = Expected { flushed: expected.flushed, ..Expected::default() };
    loop {
        while found
            .last_entry()
            .filter(|last| last.get().is_none())
            .map(|last| last.remove())
            .is_some()
        {}
        match wal::check(found, expected) {
            Err(_) if found.pop_last().is_some() => {}
            judged => return judged,
        }
    }
}
