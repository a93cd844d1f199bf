//! Finding the records of past versions, and what they say of a token.

use std::ops::Range;

use futures::future::BoxFuture;
use slatebridge::sharing::View;

use super::{History, decode_entry};
use crate::catalog::record::Record;
use crate::commit::token::{Outcome, Token};
use crate::{Error, Result, format};

/// SlateDB is read this many records at a time,
pub(crate) const PAGE: usize = 512;
/// and the log this many entries.
const ENTRIES: u64 = 64;

impl History {
    /// The first few of `versions`, which have been applied. `None` if they have been trimmed.
    pub(crate) fn records(
        &self,
        versions: Range<u64>,
    ) -> BoxFuture<'_, Result<Option<Vec<Record>>>> {
        Box::pin(async move {
            let logged = self.logged_records(&versions).await?;
            if !logged.is_empty() {
                return Ok(Some(logged));
            }
            let (first, versions) = (versions.start, &versions);
            let read = |view: View| async move {
                let page = stored_records(&view, versions.clone()).await?;
                let whole = page
                    .into_iter()
                    .zip(first..)
                    .map_while(|(record, version)| (record.version == version).then_some(record));
                Ok(Some(Vec::from_iter(whole)).filter(|page| !page.is_empty()))
            };
            let page = self.find(read).await?;
            if page.is_none() && self.fold_state().await?.is_some_and(|state| first > state.trimmed)
            {
                return Err(Error::damaged(format!(
                    "the record of version {first} is neither in log/ nor in SlateDB"
                )));
            }
            Ok(page)
        })
    }

    async fn logged_records(&self, versions: &Range<u64>) -> Result<Vec<Record>> {
        let positions = {
            let head = self.head.lock();
            head.position_of_version(versions.start).zip(head.position_of_version(versions.end - 1))
        };
        let Some((first, last)) = positions else { return Ok(Vec::new()) };
        let entries = self.log.entries(first..(last + 1).min(first + ENTRIES)).await?;
        let mut records = Vec::new();
        for entry in entries.iter().map_while(Option::as_ref) {
            records.extend(decode_entry(entry)?.commits.into_iter().map(|commit| commit.record));
        }
        records.retain(|record| versions.contains(&record.version));
        Ok(records)
    }

    /// What the records say of `token`, or `None` while its version is still free.
    pub(crate) async fn outcome(&self, token: Token) -> Result<Option<Outcome>> {
        if token.version > self.latest().version {
            return Ok(None);
        }
        let page = self.records(token.version..token.version + 1).await?;
        if self.has_log() {
            self.log.sync().await?;
        }
        Ok(Some(match page {
            Some(page) if page.iter().any(|record| record.token == token.id) => Outcome::Landed,
            Some(_) => Outcome::NotLanded,
            None => Outcome::Unknown,
        }))
    }
}

/// Up to a page of the records in `versions`.
pub(crate) async fn stored_records(view: &View, versions: Range<u64>) -> Result<Vec<Record>> {
    let keys = format::record_key(versions.start)..format::record_key(versions.end);
    let rows = view.rows(Some(keys), PAGE).await?;
    rows.iter().map(|(key, value)| format::decode(key, value)).collect()
}
