//! Changing several objects as one, through a marker that makes every open refuse.
//!
//! The marker first only bars the place. Then it is replaced by one that holds all the
//! objects to be written, so that whoever finds it can finish without the source.

use bytes::{Buf, Bytes};
use futures::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use slatebridge::image::UNFINISHED;
use slatebridge::object_store::path::Path;
use slatebridge::{Error, Kind, Result, Store};

use crate::draft::Tail;
use crate::lock::Lock;
use crate::place::{self, PARALLEL};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Command {
    Backup,
    Restore,
    Repair,
}

impl std::fmt::Display for Command {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Stage {
    /// The place has a database, which is being stopped or set aside.
    Stopping,
    /// The place has only what this command has copied.
    Copying,
    /// The marker has all that is left to do.
    Installing,
}

/// Stored as one line of JSON, the bytes of each object to put, and a CRC-32 of all that.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Journal {
    pub(crate) command: Command,
    pub(crate) stage: Stage,
    /// Where the objects go that this command replaces.
    pub(crate) aside: Option<String>,
    remove: Vec<String>,
    put: Vec<(String, usize)>,
    #[serde(skip)]
    contents: Vec<Bytes>,
}

impl Journal {
    pub(crate) fn new(command: Command, stage: Stage, aside: Option<String>) -> Self {
        Self { command, stage, aside, remove: Vec::new(), put: Vec::new(), contents: Vec::new() }
    }

    pub(crate) async fn read(store: &Store) -> Result<Option<Self>> {
        let Some(stored) = place::get(store, &UNFINISHED.into()).await? else { return Ok(None) };
        let message = format!("{store} is damaged: {UNFINISHED} fails its checksum");
        Self::decode(stored).map(Some).ok_or_else(|| Error::io(Kind::Corruption, message))
    }

    fn decode(mut stored: Bytes) -> Option<Self> {
        let sum = stored.split_off(stored.len().checked_sub(4)?).get_u32_le();
        let line = stored.iter().position(|byte| *byte == b'\n');
        let line = line.filter(|_| sum == crc32fast::hash(&stored))?;
        let mut journal: Self = serde_json::from_slice(&stored.split_to(line + 1)).ok()?;
        for &(_, length) in &journal.put {
            journal.contents.push((length <= stored.len()).then(|| stored.split_to(length))?);
        }
        Some(journal)
    }

    pub(crate) async fn write(&self, store: &Store, lock: &Lock) -> Result<()> {
        let mut line = serde_json::to_vec(self).map_err(Error::internal)?;
        line.push(b'\n');
        let mut parts = vec![Bytes::from(line)];
        parts.extend(self.contents.iter().filter(|part| !part.is_empty()).cloned());
        let mut hasher = crc32fast::Hasher::new();
        parts.iter().for_each(|part| hasher.update(part));
        parts.push(hasher.finalize().to_le_bytes().to_vec().into());
        lock.check().await?;
        place::put(store, &UNFINISHED.into(), parts.into_iter().collect()).await
    }

    /// Writes `put` and deletes `remove`: all of it, or until [`Journal::finish`] none that shows.
    pub(crate) async fn install(
        mut self,
        store: &Store,
        lock: &Lock,
        put: Tail,
        remove: impl IntoIterator<Item = Path>,
    ) -> Result<()> {
        self.stage = Stage::Installing;
        self.remove =
            remove.into_iter().filter(|path| !put.contains_key(path)).map(String::from).collect();
        self.put = put.iter().map(|(path, bytes)| (path.to_string(), bytes.len())).collect();
        self.contents = put.into_values().collect();
        self.write(store, lock).await?;
        self.finish(store, lock).await
    }

    /// Does what a journal in its last stage says. It can be repeated.
    pub(crate) async fn finish(self, store: &Store, lock: &Lock) -> Result<()> {
        let remove: Vec<_> = self.remove.into_iter().map(Path::from).collect();
        let put: Vec<_> = self.put.into_iter().map(|(name, _)| Path::from(name)).collect();
        // A restore has set the old database aside already.
        if let (Command::Repair, Some(aside)) = (self.command, &self.aside) {
            place::copy_aside(store, aside, [&remove[..], &put].concat()).await?;
        }
        let write = |(path, bytes): (Path, Bytes)| async move {
            place::put(store, &path, bytes.into()).await
        };
        let writes = stream::iter(put.into_iter().zip(self.contents)).map(write);
        writes.buffer_unordered(PARALLEL).try_collect::<()>().await?;
        place::delete(store, remove).await?;
        lock.check().await?;
        place::delete(store, vec![UNFINISHED.into()]).await
    }
}
