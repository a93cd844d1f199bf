//! Looking into a key-value database.

use slatebridge::{Checkpoint, Code, Config, Error, Reader, Result, Store, Uuid};

use crate::survey::frugal;
use crate::{Content, identify};

/// Opens a key-value database for reading, as it is or at a checkpoint, by name or id.
pub async fn peek(store: &Store, config: &Config, checkpoint: Option<&str>) -> Result<Reader> {
    if identify(store, config).await? == Content::Tables {
        return Err(Error::invalid(format!(
            "{store} holds tables, not keys. Read them in DuckDB, after ATTACH 'slatedb:…' AS db \
             (READ_ONLY); `slatebridge history` lists their versions"
        )));
    }
    let config = frugal(config);
    let Some(wanted) = checkpoint else { return Reader::follow(store.clone(), &config).await };

    let id = wanted.parse::<Uuid>().ok();
    let all = checkpoints(store, &config).await?;
    // Names need not be unique, and the newest is the one that was meant.
    let found = all.iter().rfind(|found| found.name == wanted || Some(found.id) == id);
    let found = found.ok_or_else(|| {
        let why = format!("{store} has no checkpoint `{wanted}`; `slatebridge history` lists them");
        Error::new(Code::NotFound, why)
    })?;
    Reader::at_checkpoint(store.clone(), &config, found.id).await
}

/// The checkpoints of a key-value database, oldest first.
pub(crate) async fn checkpoints(store: &Store, config: &Config) -> Result<Vec<Checkpoint>> {
    let reader = Reader::follow(store.clone(), &frugal(config)).await?;
    let checkpoints = reader.checkpoints().await;
    reader.close().await?;
    checkpoints
}
