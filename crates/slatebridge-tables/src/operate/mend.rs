//! Doing without the blobs that are damaged, so that the rest of a table can be read again.

use std::collections::{HashMap, HashSet};

use futures::future::BoxFuture;

use super::audit::Remains;
use super::rewrite::{Plan, Rewrite};
use crate::catalog::record::Change;
use crate::segment::Directory;
use crate::{Result, TableStore};

impl TableStore {
    /// Commits the table with the [name](super::audit::TableAudit::name) `name` without the rows
    /// that cannot be read. Returns how many those are.
    #[doc(hidden)]
    pub fn mend<'a>(&'a self, name: &'a str) -> BoxFuture<'a, Result<u64>> {
        Box::pin(async move {
            let mut rewrite = Rewrite::new(self);
            loop {
                let tip = rewrite.begin().await?;
                let found = tip.tables.iter().find(|(_, table)| table.layout.name() == name);
                let Some((&id, whole)) = found else { return Ok(0) };
                let Remains { mut table, blobs, damaged, .. } =
                    Remains::of(&self.source(&tip, whole)).await?;
                if damaged.is_empty() {
                    return Ok(0);
                }
                let (mut plan, lost) = (Plan::default(), whole.rows.saturating_sub(table.rows));
                // What is whole in a damaged pack goes on in a copy, which has a sound checksum.
                let (history, mut copies) = (self.history(), HashMap::new());
                for id in table.loose_blobs().into_iter().filter(|id| damaged.contains(id)) {
                    let bytes = history.stored_blob(id).await?.unwrap_or_default();
                    copies.insert(id, rewrite.staged.copy(id, bytes));
                    rewrite.staged.shed(history).await?;
                }
                table.move_blobs(&mut [], &copies);
                plan.passing.extend(copies.into_values());
                plan.remove(id, blobs, &HashSet::from_iter(table.loose_blobs()));
                let directory = Directory(std::mem::take(&mut table.recent));
                table.directory = Some(rewrite.staged.directory(directory)?);
                plan.passing.extend(table.directory);
                plan.put(self, table);
                plan.changes.push(Change::Note(format!("a repair gave up {lost} rows")));
                if rewrite.commit(&tip, plan).await?.is_some() {
                    return Ok(lost);
                }
            }
        })
    }
}
