//! Running all upkeep to its end.

use std::time::Duration;

use futures::future::BoxFuture;
use slatebridge::image::{self, Wanted, is_sorted_file};
use slatebridge::upkeep::{self, LAST_ERROR};
use slatebridge::{Code, Config, Error, Result, Store};
use slatebridge_tables::{Options, TableStore};

use crate::place::{self, BACKUP_RECORD};
use crate::survey::{CACHE_BYTES, frugal};
use crate::{Compacted, Content, identify};

/// A writer's own compaction fences this one, but hardly this often in a row.
const ATTEMPTS: usize = 8;

/// Merges, folds and sweeps tables, compacts every sorted file, and collects garbage. It
/// fences no writer of keys, and leaves tables of format 1 in that format.
pub fn compact<'a>(store: &'a Store, config: &'a Config) -> BoxFuture<'a, Result<Compacted>> {
    Box::pin(async move {
        let (content, before) = (identify(store, config).await?, place::inventory(store).await?);
        if before.contains_key(&BACKUP_RECORD.into()) {
            return Err(Error::invalid(format!(
                "{store} is a backup, as its {BACKUP_RECORD} shows. Compact its source instead"
            )));
        }
        if content == Content::Tables {
            // With no retention of its own, this process keeps just what the store's asks.
            let options = Options {
                cache_bytes: CACHE_BYTES,
                retention: Duration::ZERO,
                ..Options::default()
            };
            let tables = TableStore::open(store.clone(), &frugal(config), options).await?;
            let tidied = tables.tidy().await;
            tidied.and(tables.close().await)?;
        }
        let options = config.compactor();
        let mut compacted = upkeep::compact_fully(store, &options).await;
        for _ in 1..ATTEMPTS {
            if compacted.as_ref().is_err_and(|error| error.code() == Code::Fenced) {
                compacted = upkeep::compact_fully(store, &options).await;
            }
        }
        compacted?;
        let failure = place::get(store, &LAST_ERROR.into()).await?;
        place::delete(store, Vec::from_iter(failure.map(|_| LAST_ERROR.into()))).await?;
        upkeep::collect(
            store,
            &config.engine.garbage_collector_options.clone().unwrap_or_default(),
        )
        .await;

        let after = place::inventory(store).await?;
        let needed =
            image::capture(store, &Wanted::default()).await?.image.map(|image| image.files);
        let is_replaced = |path| {
            is_sorted_file(path) && needed.as_ref().is_some_and(|files| !files.contains_key(path))
        };
        let freed = before.iter().filter(|(path, _)| !after.contains_key(path));
        Ok(Compacted {
            before: before.values().copied().collect(),
            after: after.values().copied().collect(),
            freed: freed.map(|(_, size)| *size).collect(),
            waiting: after
                .iter()
                .filter(|(path, _)| is_replaced(path))
                .map(|(_, size)| *size)
                .collect(),
        })
    })
}
