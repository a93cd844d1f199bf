//! The states that a database can go back to, and going back to one.

use std::time::{Duration, SystemTime};

use serde::Serialize;
use slatebridge::{Config, Error, Result, Store};
use slatebridge_tables::{At, TableStore};

use crate::peek::checkpoints;
use crate::report::{optional_time, time};
use crate::survey::open_tables;
use crate::{Content, identify};

/// The answer of [`history`], oldest first.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum History {
    /// Tables keep every version within retention.
    Tables {
        /// The newest of them.
        versions: Vec<PastVersion>,
    },
    /// Keys keep only their checkpoints.
    KeyValue {
        /// The newest of them.
        checkpoints: Vec<PastCheckpoint>,
    },
}

/// One commit to tables.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PastVersion {
    /// The version that it made.
    pub version: u64,
    /// By its writer's clock.
    #[serde(serialize_with = "time")]
    pub time: SystemTime,
    /// What it did to each table.
    pub tables: Vec<TouchedTable>,
    /// What else it did.
    pub note: Option<String>,
}

/// What one commit did to one table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct TouchedTable {
    /// The table's schema.
    pub schema: String,
    /// Its name.
    pub name: String,
    /// What happened to it, in a word.
    pub action: &'static str,
    /// How many rows were added.
    pub inserted: u64,
    /// How many were changed.
    pub updated: u64,
    /// How many were removed.
    pub deleted: u64,
}

/// A checkpoint of a key-value database.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PastCheckpoint {
    /// Its id, which is unique.
    pub id: String,
    /// Its label, which need not be.
    pub name: String,
    /// When it was made.
    #[serde(serialize_with = "time")]
    pub time: SystemTime,
    /// When garbage collection may remove it.
    #[serde(serialize_with = "optional_time")]
    pub expires: Option<SystemTime>,
}

/// The answer of [`rollback`].
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Rollback {
    /// The version whose state the tables now have.
    pub to: u64,
    /// The newest version.
    pub version: u64,
    /// How many tables were changed.
    pub tables: usize,
}

/// The newest `limit` versions of tables, or checkpoints of a key-value database.
pub async fn history(store: &Store, config: &Config, limit: usize) -> Result<History> {
    if identify(store, config).await? == Content::KeyValue {
        let all = checkpoints(store, config).await?;
        let older = all.len().saturating_sub(limit);
        let checkpoints = all.into_iter().skip(older).map(|found| PastCheckpoint {
            id: found.id.to_string(),
            name: found.name,
            time: found.created,
            expires: found.expires,
        });
        return Ok(History::KeyValue { checkpoints: checkpoints.collect() });
    }
    let tables = open_tables(store.clone(), config, true).await?;
    let versions = tables.versions(limit).await;
    tables.close().await?;
    let versions = versions?.into_iter().map(|found| PastVersion {
        version: found.version,
        time: found.time,
        note: found.note,
        tables: (found.tables.into_iter())
            .map(|table| TouchedTable {
                schema: table.schema,
                name: table.name,
                action: table.action,
                inserted: table.inserted,
                updated: table.updated,
                deleted: table.deleted,
            })
            .collect(),
    });
    Ok(History::Tables { versions: versions.collect() })
}

/// Commits an older state of all tables as a new version.
pub async fn rollback(store: &Store, config: &Config, to: At) -> Result<Rollback> {
    let tables = existing_tables(store, config, false, "versions to roll back to").await?;
    let done = tables.rollback(to).await;
    tables.close().await?;
    let done = done?;
    Ok(Rollback { to: done.to, version: done.version, tables: done.tables })
}

/// How long tables keep what was replaced, after setting that to `wanted`. Format 1 stores none.
pub async fn retention(
    store: &Store,
    config: &Config,
    wanted: Option<Duration>,
) -> Result<Option<Duration>> {
    let tables = existing_tables(store, config, wanted.is_none(), "retention").await?;
    let set = match wanted {
        Some(wanted) => tables.set_retention(wanted).await,
        None => Ok(()),
    };
    let retention = tables.retention();
    tables.close().await?;
    set?;
    Ok(retention)
}

/// Opens tables that exist: a writable open alone would create some at a mistyped URL.
async fn existing_tables(
    store: &Store,
    config: &Config,
    read_only: bool,
    what: &str,
) -> Result<TableStore> {
    if identify(store, config).await? == Content::KeyValue {
        return Err(Error::invalid(format!(
            "{store} is a key-value database, and only tables have {what}. It can go back to a \
             checkpoint, with `slatebridge restore --at`"
        )));
    }
    open_tables(store.clone(), config, read_only).await
}
