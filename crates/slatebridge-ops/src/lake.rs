//! Whether the files that a DuckLake catalog names are there.

mod catalog;
mod sizes;

use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use slatebridge::{Config, Result, Store};
use slatebridge_tables::TableStore;

use crate::survey::open_tables;
use crate::{Amount, Content, Finding, Meter, identify};
use catalog::{Catalog, File};
use sizes::Sizes;

const REQUESTS_AT_ONCE: usize = 32;

/// How to reach a lake's files.
#[derive(Clone, Copy)]
pub struct LakeData<'a> {
    /// The settings of their store.
    pub config: &'a Config,
    /// Takes the place of the catalog's own, as DuckLake's `OVERRIDE_DATA_PATH` does.
    pub path: Option<&'a str>,
    /// Sees the requests to their store, for a caller who watches for a stall.
    pub meter: &'a Meter,
}

/// The answer of [`check_lake`].
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct LakeCheck {
    /// The data and delete files that the catalog names, and the size that it gives them.
    #[serde(flatten)]
    pub files: Amount,
    /// The files that are missing or have another size, and what the catalog itself lacks.
    pub damage: Vec<Finding>,
}

/// Looks for each data and delete file of every lake in `store`. `None` if it holds no lake.
pub async fn check_lake(
    store: &Store,
    config: &Config,
    data: LakeData<'_>,
) -> Result<Option<LakeCheck>> {
    if identify(store, config).await? == Content::KeyValue {
        return Ok(None);
    }
    let tables = open_tables(store.clone(), config, true).await?;
    let checked = settled(&tables, data).await;
    tables.close().await?;
    checked
}

/// A lake's own cleanup may delete a file after the catalog was read. So a file counts as
/// damaged only if a later version still names it.
async fn settled(tables: &TableStore, data: LakeData<'_>) -> Result<Option<LakeCheck>> {
    let sizes = Sizes::new(data.config, data.meter);
    let Some(mut check) = once(tables, data, &sizes, |_| true).await? else { return Ok(None) };
    if !check.damage.is_empty() {
        let is_suspect =
            |file: &File| check.damage.binary_search_by(|seen| seen.object.cmp(&file.url)).is_ok();
        check.damage = once(tables, data, &sizes, is_suspect).await?.unwrap_or_default().damage;
    }
    Ok(Some(check))
}

async fn once(
    tables: &TableStore,
    data: LakeData<'_>,
    sizes: &Sizes<'_>,
    wanted: impl Fn(&File) -> bool,
) -> Result<Option<LakeCheck>> {
    let txn = tables.begin().await?;
    let mut check = None;
    for schema in txn.schemas().iter().filter(|schema| catalog::is_lake(&txn, schema)) {
        let check: &mut LakeCheck = check.get_or_insert_default();
        let Some(lake) = Catalog::read(&txn, schema, data.path, &mut check.damage).await? else {
            continue;
        };
        for (table, part) in lake.parts() {
            let mut files = lake.files(table, part, &mut check.damage).await?;
            check.files.objects += files.len() as u64;
            check.files.bytes += files.iter().filter_map(|file| file.size).sum::<u64>();
            files.retain(&wanted);
            let mut findings = stream::iter(files)
                .map(|file| examine(sizes, file))
                .buffer_unordered(REQUESTS_AT_ONCE);
            while let Some(finding) = findings.try_next().await? {
                check.damage.extend(finding);
            }
        }
        check.damage.sort();
        check.damage.dedup();
    }
    Ok(check)
}

async fn examine(sizes: &Sizes<'_>, file: File) -> Result<Option<Finding>> {
    let problem = match (sizes.of(&file.url).await?, file.size) {
        (None, _) => "is missing".into(),
        (Some(found), Some(listed)) if found != listed => {
            format!("has {found} bytes, but the catalog says {listed}")
        }
        _ => return Ok(None),
    };
    let need = if file.is_current { "" } else { "; only older snapshots need it" };
    Ok(Some(Finding::new(file.url, problem + need)))
}
