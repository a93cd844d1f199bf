//! Doing without the blobs that are damaged, so that the rest of a table can be read again.

use std::collections::HashSet;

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
                let Remains { mut table, blobs, damage } =
                    Remains::of(&self.source(&tip, whole)).await?;
                if damage.is_empty() {
                    return Ok(0);
                }
                let (mut plan, lost) = (Plan::default(), whole.rows.saturating_sub(table.rows));
                let kept: HashSet<_> = table.loose_segments().map(|segment| segment.blob).collect();
                plan.remove(id, blobs, &kept);
                let directory = Directory(std::mem::take(&mut table.recent));
                table.directory = Some(rewrite.staged.directory(directory)?);
                plan.directories.extend(table.directory);
                plan.put(self, table);
                plan.changes.push(Change::Note(format!("a repair gave up {lost} rows")));
                if rewrite.commit(&tip, plan).await?.is_some() {
                    return Ok(lost);
                }
            }
        })
    }
}
