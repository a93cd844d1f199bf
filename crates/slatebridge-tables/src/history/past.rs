//! Rebuilding the catalog of a past version, from a stored base and the records after it.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use slatebridge::sharing::View;
use tokio::time::Instant;

use super::History;
use crate::catalog::Catalog;
use crate::catalog::record::Record;
use crate::format::v2::{FOLD_KEY, FoldState};
use crate::format::{self, CHECKPOINT_KEY, base_key, record_key};
use crate::{Error, Result};

/// What one view has of the past.
struct Reach {
    oldest: u64,
    /// The stored catalogs and their keys, oldest first. That of version 0 needs no key.
    bases: Vec<(u64, Option<Bytes>)>,
}

impl Reach {
    async fn of(view: &View, latest: &Catalog) -> Result<Self> {
        let (mut swept, mut bases) = (latest.horizon.swept, Vec::new());
        let is_untrimmed = match view.get(FOLD_KEY).await? {
            Some(state) => {
                let state: FoldState = format::decode(FOLD_KEY, &state)?;
                swept = swept.max(state.swept);
                bases.extend(state.bases.into_iter().map(|base| (base, Some(base_key(base)))));
                state.trimmed == 0
            }
            // Format 1 keeps only its last checkpoint.
            None => {
                if let Some(stored) = view.get(CHECKPOINT_KEY).await? {
                    let checkpoint: Catalog = format::decode(CHECKPOINT_KEY, &stored)?;
                    bases.push((checkpoint.version, Some(CHECKPOINT_KEY.into())));
                }
                bases.is_empty() || view.get(&record_key(1)).await?.is_some()
            }
        };
        bases.splice(..0, is_untrimmed.then_some((0, None)));
        let first = bases.first().map_or(latest.version, |(version, _)| *version);
        Ok(Self { oldest: swept.max(first).min(latest.version), bases })
    }
}

impl History {
    /// The oldest version that can be read.
    pub(crate) fn oldest(&self) -> BoxFuture<'_, Result<u64>> {
        let read =
            move |view: View| async move { Ok(Reach::of(&view, &self.latest()).await?.oldest) };
        Box::pin(self.read_since(Instant::now(), read))
    }

    /// The catalog of `version`, which this process has seen.
    pub(crate) fn catalog_at(&self, version: u64) -> BoxFuture<'_, Result<Arc<Catalog>>> {
        Box::pin(async move {
            let (latest, rebuilt) = (self.latest(), self.rebuilt.lock().clone());
            let rebuilt = rebuilt.filter(|known| known.version >= latest.horizon.swept);
            if let Some(known) = rebuilt.into_iter().chain([latest]).find(|c| c.version == version)
            {
                return Ok(known);
            }
            let read = |view: View| async move { self.base_for(&view, version).await };
            let mut catalog = self.read_since(Instant::now(), read).await?;
            let versions = catalog.version + 1..version + 1;
            self.each_record(versions, |record| catalog.replay(record)).await?;
            let catalog = Arc::new(catalog);
            *self.rebuilt.lock() = Some(catalog.clone());
            Ok(catalog)
        })
    }

    async fn base_for(&self, view: &View, version: u64) -> Result<Catalog> {
        let latest = self.latest();
        let Reach { oldest, bases } = Reach::of(view, &latest).await?;
        let base = bases.into_iter().rfind(|(base, _)| *base <= version);
        match base.filter(|_| (oldest..=latest.version).contains(&version)) {
            Some((_, None)) => Ok(Catalog::default()),
            Some((base, Some(key))) => {
                let missing =
                    || Error::damaged(format!("SlateDB lacks the catalog of version {base}"));
                format::decode(&key, &view.get(&key).await?.ok_or_else(missing)?)
            }
            None => Err(Error::NotFound(format!(
                "version {version} {}; the store has versions {oldest} to {}",
                if version > latest.version { "does not exist" } else { "is past retention" },
                latest.version
            ))),
        }
    }

    /// Visits the records of `versions`, which this process has seen, in order.
    pub(crate) async fn each_record(
        &self,
        mut versions: Range<u64>,
        mut visit: impl FnMut(&Record) -> Result<()>,
    ) -> Result<()> {
        while !versions.is_empty() {
            let page = self.records(versions.clone()).await?.ok_or(Error::SnapshotTooOld)?;
            versions.start += page.len() as u64;
            page.iter().try_for_each(&mut visit)?;
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}
