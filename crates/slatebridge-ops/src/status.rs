//! What a database is, how large, and what it is waiting for.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;
use slatebridge::image::{UNFINISHED, Wanted};
use slatebridge::upkeep::LAST_ERROR;
use slatebridge::{Config, Result, Store};

use crate::place::{self, Listing, SET_ASIDE};
use crate::survey::{State, Survey, refusal, unfinished};
use crate::{Status, Usage};

/// From this many objects on, an open is slowed by replaying them.
const LONG_WAL: usize = 32;
/// The log's own folds come about this often.
const LONG_LOG: usize = 256;

/// The database's objects by kind. It only lists them.
pub fn usage(store: &Store) -> BoxFuture<'_, Result<Vec<Usage>>> {
    Box::pin(async move { Ok(by_kind(&place::inventory(store).await?)) })
}

fn by_kind(objects: &Listing) -> Vec<Usage> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for (path, size) in objects {
        kinds.entry(path.as_ref().split('/').next().unwrap_or_default()).or_default().push(*size);
    }
    let usage = |(kind, sizes): (&str, Vec<u64>)| Usage {
        kind: kind.into(),
        amount: sizes.into_iter().collect(),
    };
    kinds.into_iter().map(usage).collect()
}

/// Reads what an open would, and lists the objects. It writes nothing.
pub fn status<'a>(store: &'a Store, config: &'a Config) -> BoxFuture<'a, Result<Status>> {
    Box::pin(async move {
        place::reach(store).await?;
        let (wanted, marker, last_error) =
            (Wanted::default(), UNFINISHED.into(), LAST_ERROR.into());
        let (Survey { mut damage, state }, stored, aside, marker, last_error) = futures::try_join!(
            Survey::take(store, config, &wanted, false),
            place::inventory(store),
            place::list(store, SET_ASIDE),
            place::size(store, &marker),
            place::get(store, &last_error),
        )?;
        damage.splice(..0, marker.map(|_| unfinished()));
        let mut state = state.ok_or_else(|| refusal(store, &damage))?;
        let tables = state.tables(store, config).await?;
        let (seq, date) = state.image.last;
        let date = SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(date.max(0) as u64));
        let mut status = Status {
            kind: state.content,
            format: state.format,
            version: state.version,
            last_commit: date.filter(|_| seq > 0),
            retention_seconds: None,
            oldest_version: None,
            total: stored.values().copied().collect(),
            usage: [by_kind(&stored), by_kind(&aside)].concat(),
            upkeep_due: upkeep_due(&state, config),
            last_upkeep_error: last_error.map(|text| String::from_utf8_lossy(&text).trim().into()),
            damage,
        };
        if let Some(tables) = tables {
            let standing = tables.standing().await?;
            status.retention_seconds = tables.retention().map(|time| time.as_secs_f64());
            (status.last_commit, status.oldest_version) =
                (standing.last_commit, Some(standing.oldest));
            let (due, merges) = (&mut status.upkeep_due, standing.merges_due);
            due.extend((merges > 0).then(|| format!("a merge of {merges} tables")));
            due.extend(standing.is_sweep_due.then(|| "a sweep of data past retention".into()));
        }
        Ok(status)
    })
}

fn upkeep_due(state: &State, config: &Config) -> Vec<String> {
    let l0_files = state.image.manifest.l0().len();
    let flushed = format!("wal/{:020}", state.image.manifest.replay_after_wal_id() + 1);
    let wal = state.tail().range(slatebridge::object_store::path::Path::from(flushed)..).count();
    let entries = state.log.map_or(0, |(_, entries)| entries);
    let due = [
        (entries >= LONG_LOG, format!("a fold of {entries} log entries")),
        (wal > LONG_WAL, format!("a flush of {wal} WAL objects, which only a writer does")),
        (
            l0_files >= config.compaction_due_at(),
            format!("a compaction of {l0_files} sorted files"),
        ),
    ];
    due.into_iter().filter_map(|(is_due, work)| is_due.then_some(work)).collect()
}
