//! A copy that opens as it is, and that a later run brings up to date.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use slatebridge::image::Wanted;
use slatebridge::object_store::path::Path;
use slatebridge::{Config, Error, Result, Store};
use slatebridge_log::survey::is_entry;

use crate::copy::{Read, read_bulk};
use crate::journal::{Command, Journal, Stage};
use crate::lock::Lock;
use crate::place::{self, BACKUP_RECORD, Listing, is_bulk};
use crate::survey::{State, Survey};
use crate::{Content, Copied, Progress};

/// The content of `backup.json`.
#[derive(Serialize, Deserialize)]
struct Record {
    source: String,
    /// The id of the tables' log, which tells their store under any name.
    log: Option<String>,
    kind: Content,
    version: u64,
    time: String,
    /// The size and the CRC-32 of each object but the sorted files and the blobs.
    objects: BTreeMap<String, (u64, u32)>,
}

impl Record {
    fn of(source: &Store, state: &State) -> Self {
        let describe = |(path, bytes): (&Path, &bytes::Bytes)| {
            (path.to_string(), (bytes.len() as u64, crc32fast::hash(bytes)))
        };
        Self {
            source: source.to_string(),
            log: state.log.map(|(folded, _)| format!("{:016x}", folded.mark.log)),
            kind: state.content,
            version: state.version,
            time: humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(),
            objects: state.tail().iter().map(describe).collect(),
        }
    }

    /// Why a backup of `next` would destroy what this one has, if it would.
    fn objection(&self, next: &Self, stored: &Listing) -> Option<String> {
        let is_new = |(path, size): &(&Path, &u64)| {
            let recorded = self.objects.get(path.as_ref()).map(|(size, _)| *size);
            match path.as_ref().split_once('/') {
                Some(("wal" | "manifest", _)) => recorded.is_none(),
                _ => is_entry(path, **size) && !recorded.is_some_and(|size| is_entry(path, size)),
            }
        };
        let is_same = match &self.log {
            Some(_) => self.log == next.log,
            None => self.source == next.source && self.kind == next.kind,
        };
        if !is_same {
            Some(format!("it is a backup of another database, which was at {}", self.source))
        } else if let Some((path, _)) = stored.iter().find(is_new) {
            Some(format!("it has been opened for writing since its backup, as {path} shows"))
        } else {
            (next.version < self.version).then(|| {
                format!("it has version {}, and the source only {}", self.version, next.version)
            })
        }
    }
}

/// Copies a whole state of `source`, with every commit that was acknowledged before the call.
/// It only reads there. `dest` must be empty, or an earlier backup of the same database.
pub fn backup<'a>(
    source: &'a Store,
    dest: &'a Store,
    config: &'a Config,
    progress: &'a Progress,
) -> BoxFuture<'a, Result<Copied>> {
    Box::pin(async move {
        place::reach(source).await?;
        let mut first = Survey::whole(source, config, &Wanted::default()).await?;
        first.0.tables(source, config).await?;
        let lock = Lock::take(dest).await?;
        lock.around(run(source, dest, config, first, &lock, progress)).await
    })
}

async fn run(
    source: &Store,
    dest: &Store,
    config: &Config,
    first: (State, Vec<crate::Finding>),
    lock: &Lock,
    progress: &Progress,
) -> Result<Copied> {
    let refuse = |why: &str| {
        Error::invalid(format!("cannot back up to {dest}: {why}. Name an empty place instead"))
    };
    if lock.holds(source).await? {
        return Err(refuse("that is the source itself"));
    }
    let is_resumed = match Journal::read(dest).await? {
        Some(journal) if journal.command != Command::Backup => {
            return Err(refuse(&format!("a {} there is unfinished", journal.command)));
        }
        Some(journal) if journal.stage == Stage::Installing => {
            journal.finish(dest, lock).await.map(|()| false)?
        }
        journal => journal.is_some(),
    };
    let had = place::inventory(dest).await?;
    let journal = Journal::new(Command::Backup, Stage::Copying, None);
    let last = match place::get(dest, &BACKUP_RECORD.into()).await? {
        Some(record) => {
            let unreadable = |why| refuse(&format!("its {BACKUP_RECORD} cannot be read ({why})"));
            Some(serde_json::from_slice::<Record>(&record).map_err(unreadable)?)
        }
        None if is_resumed || had.is_empty() => journal.write(dest, lock).await.map(|()| None)?,
        None => return Err(refuse("it holds a database that is no backup")),
    };
    let object_to = |next: &Record, stored: &Listing| {
        last.as_ref()
            .and_then(|last| last.objection(next, stored))
            .map_or(Ok(()), |why| Err(refuse(&why)))
    };
    object_to(&Record::of(source, &first.0), &had)?;

    let Read { state, bulk, mut report } =
        read_bulk((source, Some(dest)), config, &Wanted::default(), first, &had, progress).await?;
    let (record, stored) = (Record::of(source, &state), place::inventory(dest).await?);
    object_to(&record, &stored)?;
    let mut tail = state.image.objects;
    let (stale_bulk, stale): (Vec<_>, Vec<_>) = (stored.keys())
        .filter(|path| !tail.contains_key(path) && !bulk.contains(path))
        .cloned()
        .partition(is_bulk);
    tail.retain(|path, bytes| {
        let recorded = last.as_ref().and_then(|last| last.objects.get(path.as_ref()));
        let is_there = recorded == record.objects.get(path.as_ref())
            && stored.get(path) == Some(&(bytes.len() as u64));
        report.reused.objects += u64::from(is_there);
        report.reused.bytes += if is_there { bytes.len() as u64 } else { 0 };
        !is_there
    });
    report.count(tail.values());
    tail.insert(BACKUP_RECORD.into(), serde_json::to_vec(&record).map_err(Error::internal)?.into());
    journal.install(dest, lock, tail, stale).await?;
    place::delete(dest, stale_bulk).await?;
    Ok(report)
}
