//! Runs: entries in the order of their hashes, in a pack whose pages are fetched one by one.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{HASH_BITS, KeyId};
use crate::commit::Staged;
use crate::format::{self, BlobId};
use crate::history::Blob;
use crate::pack::{Pack, Span};
use crate::rowset::ROW_LIMIT;
use crate::scan::TableVersion;
use crate::{Error, Result};

pub(super) const MOST_ENTRIES: usize = 1 << 20;
const PAGE_ENTRIES: usize = 4096;

/// A key with this hash may be in `row`, and in the `more` rows after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub(super) hash: u64,
    pub(super) row: u64,
    pub(super) more: u64,
}

impl Entry {
    pub(super) fn rows(self) -> Range<u64> {
        self.row..self.row.saturating_add(self.more).saturating_add(1)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) key: KeyId,
    pub(crate) blob: BlobId,
    /// Is added to the rows of its entries.
    pub(crate) origin: u64,
    pub(crate) entries: u32,
    /// All its hashes have the same first `depth` bits, which are `prefix`.
    pub(crate) depth: u8,
    pub(crate) prefix: u64,
    /// The list of its pages.
    pub(crate) pages: Span,
}

#[derive(Serialize, Deserialize)]
struct Page {
    first_hash: u64,
    /// The three fields of its entries.
    chunks: [Span; 3],
}

impl Run {
    pub(crate) fn check(&self) -> Result<()> {
        if self.depth > HASH_BITS || self.origin > ROW_LIMIT {
            return Err(Error::invalid("a run of an index is out of range"));
        }
        Ok(())
    }

    /// `entries` are sorted, and share their first `depth` bits.
    pub(super) async fn write(
        key: &KeyId,
        depth: u8,
        entries: &[Entry],
        staged: &mut Staged,
    ) -> Result<Self> {
        let (mut pack, mut pages) = (Pack::new(), Vec::new());
        for page in entries.chunks(PAGE_ENTRIES) {
            let mut add = |field: fn(&Entry) -> u64| pack.add_numbers(page.iter().map(field));
            let chunks =
                [add(|entry| entry.hash)?, add(|entry| entry.row)?, add(|entry| entry.more)?];
            pages.push(Page { first_hash: page[0].hash, chunks });
            tokio::task::coop::consume_budget().await;
        }
        let list =
            postcard::to_allocvec(&pages).map_err(|error| Error::invalid(error.to_string()))?;
        Ok(Self {
            key: key.clone(),
            origin: 0,
            entries: entries.len() as u32,
            depth,
            prefix: entries.first().map_or(0, |entry| entry.hash >> (HASH_BITS - depth)),
            pages: pack.add_bytes(&list)?,
            blob: staged.external_pack(pack),
        })
    }

    async fn pages(&self, source: &TableVersion) -> Result<Vec<Page>> {
        let pages = match &source.history.chunks(self.blob, &[self.pages], source.version).await?[..]
        {
            [Blob::Encoded(list)] => format::parse(list).ok(),
            _ => None,
        };
        pages.ok_or_else(|| self.damaged())
    }

    fn damaged(&self) -> Error {
        Error::damaged(format!("the index {} does not hold together", self.blob))
    }

    /// The entries of `pages` that `choose` picks, given a page's number and its hashes.
    async fn read(
        &self,
        source: &TableVersion,
        pages: &[(usize, &Page)],
        choose: impl Fn(usize, &[u64]) -> Vec<u32>,
    ) -> Result<Vec<Entry>> {
        let spans = Vec::from_iter(pages.iter().flat_map(|(_, page)| page.chunks));
        let chunks = source.history.chunks(self.blob, &spans, source.version).await?;
        let mut entries = Vec::new();
        for ((number, page), chunks) in pages.iter().zip(chunks.chunks(3)) {
            let field = |at: usize| {
                source.history.decoded(self.blob, page.chunks[at], &chunks[at], 8 * PAGE_ENTRIES)
            };
            let hashes = field(0)?.take(None)?.numbers()?;
            let chosen = choose(*number, &hashes);
            if chosen.is_empty() {
                continue;
            }
            let (rows, more) = (field(1)?, field(2)?);
            if rows.len() != hashes.len() || more.len() != hashes.len() {
                return Err(self.damaged());
            }
            let (rows, more) =
                (rows.take(Some(&chosen))?.numbers()?, more.take(Some(&chosen))?.numbers()?);
            entries.extend(chosen.iter().zip(rows).zip(more).map(|((&at, row), more)| Entry {
                hash: hashes[at as usize],
                row: row.saturating_add(self.origin),
                more,
            }));
            tokio::task::coop::consume_budget().await;
        }
        Ok(entries)
    }

    pub(super) async fn all(&self, source: &TableVersion) -> Result<Vec<Entry>> {
        let pages = self.pages(source).await?;
        let pages = Vec::from_iter(pages.iter().enumerate());
        self.read(source, &pages, |_, hashes| (0..hashes.len() as u32).collect()).await
    }

    /// The entries with one of `hashes`, which are sorted.
    pub(super) async fn find(&self, source: &TableVersion, hashes: &[u64]) -> Result<Vec<Entry>> {
        let prefix = |hash: &u64| hash >> (HASH_BITS - self.depth);
        let hashes = &hashes[hashes.partition_point(|hash| prefix(hash) < self.prefix)..];
        let hashes = &hashes[..hashes.partition_point(|hash| prefix(hash) == self.prefix)];
        if hashes.is_empty() {
            return Ok(Vec::new());
        }
        let pages = self.pages(source).await?;
        // The entries of one hash may go on in the next page.
        let wanted = |page: usize| {
            let hashes = &hashes[hashes.partition_point(|hash| *hash < pages[page].first_hash)..];
            let end = pages.get(page + 1).map_or(u64::MAX, |next| next.first_hash);
            &hashes[..hashes.partition_point(|hash| *hash <= end)]
        };
        let touched =
            Vec::from_iter(pages.iter().enumerate().filter(|(at, _)| !wanted(*at).is_empty()));
        let choose = |page: usize, stored: &[u64]| {
            let mut wanted = wanted(page).iter().peekable();
            let is_wanted = |(_, hash): &(u32, &u64)| {
                while wanted.next_if(|next| next < hash).is_some() {}
                wanted.peek() == Some(hash)
            };
            (0..).zip(stored).filter(is_wanted).map(|(at, _)| at).collect()
        };
        self.read(source, &touched, choose).await
    }
}
