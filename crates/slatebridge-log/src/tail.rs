//! What this process knows of the log's newest entries.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::cell::{Header, Link};
use crate::{Entry, Mark};

/// Memory keeps the newest entries, up to both of these.
const KEPT_ENTRIES: usize = 1024;
const KEPT_BYTES: usize = 16 << 20;
/// Larger entries are not worth repeating to save a request.
const RECAP_BYTES: usize = 96 << 10;

#[derive(Default)]
pub(crate) struct Tail {
    /// The newest entry that has been read.
    pub(crate) head: Header,
    /// Reading goes on after this. It is beyond the head where entries were gone.
    pub(crate) passed: u64,
    /// The log is known to reach this far, so a free cell up to here is a hole.
    pub(crate) reached: u64,
    /// The newest position with a payload.
    pub(crate) last_payload: u64,
    kept: BTreeMap<u64, Link>,
    kept_bytes: usize,
}

impl Tail {
    /// Whether nothing is known to follow the head.
    pub(crate) fn is_current(&self) -> bool {
        self.head.mark.position >= self.reached
    }

    /// Goes on reading after `position`, which exists.
    pub(crate) fn skip_to(&mut self, position: u64) {
        self.passed = self.passed.max(position);
        self.reached = self.reached.max(position + 1);
    }

    /// Whether this entry, and those that it repeats, fit those that are known.
    pub(crate) fn fits(&self, header: &Header) -> bool {
        let id_at = |position| match self.kept.get(&position) {
            _ if position == self.head.mark.position => Some(self.head.mark.id),
            link => link.map(|link| link.entry.mark.id),
        };
        let repeated = header.recap.iter().map(|link| (link.previous, link.entry.mark));
        repeated.chain([(header.previous, header.mark)]).all(|(previous, mark)| {
            id_at(mark.position).is_none_or(|known| known == mark.id)
                && id_at(mark.position - 1).is_none_or(|known| known == previous)
        })
    }

    /// Makes a later entry the head.
    pub(crate) fn push(&mut self, mut header: Header, payload: Bytes) {
        let own = Link { previous: header.previous, entry: header.entry(payload) };
        for link in std::mem::take(&mut header.recap).into_iter().chain([own]) {
            let (position, bytes) = (link.entry.mark.position, link.entry.payload.len());
            if position > self.head.mark.position {
                self.last_payload = if bytes > 0 { position } else { self.last_payload };
                self.kept_bytes += bytes;
                self.kept.insert(position, link);
            }
        }
        self.passed = self.passed.max(header.mark.position);
        self.reached = self.reached.max(header.mark.position);
        self.head = header;
        while (self.kept.len() > KEPT_ENTRIES
            || self.kept_bytes > KEPT_BYTES && self.kept.len() > 1)
            && let Some((_, oldest)) = self.kept.pop_first()
        {
            self.kept_bytes -= oldest.entry.payload.len();
        }
    }

    pub(crate) fn link(&self, position: u64) -> Option<&Link> {
        self.kept.get(&position)
    }

    /// What the entry at `position` should repeat, if one comes every `interval`.
    pub(crate) fn recap(&self, position: u64, interval: u64) -> Vec<Link> {
        if !position.is_multiple_of(interval) {
            return Vec::new();
        }
        let links: Vec<_> = self.after(position - interval).cloned().collect();
        let bytes: usize = links.iter().map(|link| link.entry.payload.len()).sum();
        if links.len() as u64 == interval - 1 && bytes <= RECAP_BYTES { links } else { Vec::new() }
    }

    /// The entries in memory that follow `position` with no gap.
    pub(crate) fn after(&self, position: u64) -> impl Iterator<Item = &Link> {
        let links = self.kept.range(position + 1..).zip(position + 1..);
        links.map_while(|((at, link), wanted)| (*at == wanted).then_some(link))
    }
}

/// The entries of `links` if they continue `after`, or else the position that does not.
pub(crate) fn chain<'a>(
    mut after: Mark,
    links: impl Iterator<Item = &'a Link>,
) -> Result<Vec<Entry>, u64> {
    let follow = |link: &Link| {
        let continues = link.previous == after.id;
        after = link.entry.mark;
        if continues { Ok(link.entry.clone()) } else { Err(after.position) }
    };
    links.map(follow).collect()
}
