//! All that a transaction has done: its writes, drops and claims, and the way back to each savepoint.

mod reads;
mod write_set;

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use slatedb::config::Ttl;

use crate::dropped::{Dropped, Record};
use crate::limits::{self, MAX_DROPPED_BYTES, MAX_TRANSACTION_BYTES};
use crate::{Error, KeyRange, Result, counter};
pub(crate) use reads::{Observed, Reads};
pub(crate) use write_set::Generation;
use write_set::WriteSet;

#[derive(Clone)]
pub(crate) enum Write {
    Put(Bytes, Ttl),
    Delete,
    /// To whatever the commit finds there.
    Add(i64),
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) write: Write,
    pub(crate) is_checked: bool,
    /// The innermost savepoint when it was made, or 0.
    savepoint: u64,
}

fn size(key: &[u8], entry: Option<&Entry>) -> usize {
    entry.map_or(0, |entry| match &entry.write {
        Write::Put(value, _) => key.len() + value.len(),
        Write::Delete => key.len(),
        Write::Add(_) => key.len() + counter::BYTES,
    })
}

enum Undo {
    Write(Bytes, Option<Entry>),
    Claim(Bytes),
}

struct Mark {
    id: u64,
    undo_len: usize,
    drops: Option<Arc<Dropped>>,
}

#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) writes: WriteSet,
    /// They hide every stored row. Scans and savepoints keep the list that they began with.
    pub(crate) drops: Option<Arc<Dropped>>,
    pub(crate) claims: BTreeSet<Bytes>,
    pub(crate) reads: Reads,
    /// Of the keys and their latest values.
    written_bytes: usize,
    /// Of the claims, and of the values that a rollback would bring back.
    held_bytes: usize,
    savepoints: Vec<Mark>,
    last_savepoint: u64,
    undo: Vec<Undo>,
}

impl Changes {
    pub(crate) fn bytes(&self) -> usize {
        self.written_bytes
    }

    pub(crate) fn has_writes(&self) -> bool {
        self.written_bytes > 0 || self.drops.is_some()
    }

    pub(crate) fn has_dropped(&self, key: &[u8]) -> bool {
        self.drops.as_ref().is_some_and(|drops| drops.vacancy(key).is_some())
    }

    pub(crate) fn dropped_ranges(&self) -> impl Iterator<Item = &KeyRange> {
        self.drops.iter().flat_map(|drops| drops.ranges())
    }

    fn innermost(&self) -> u64 {
        self.savepoints.last().map_or(0, |mark| mark.id)
    }

    fn check_room(&self, added: usize, freed: usize) -> Result<()> {
        let bytes = self.written_bytes + self.held_bytes + added - freed;
        limits::check_size("the transaction", bytes, MAX_TRANSACTION_BYTES)
    }

    /// Copies the write, unless it would take the transaction past its limit.
    pub(crate) fn put(&mut self, key: &[u8], value: &[u8], ttl: Ttl, checked: bool) -> Result<()> {
        let value = self.writes.copy(value);
        self.write(key, Write::Put(value, ttl), checked)
    }

    pub(crate) fn add(&mut self, key: &[u8], delta: i64) -> Result<()> {
        let write = match self.writes.get(key).map(|entry| &entry.write) {
            Some(Write::Add(earlier)) => Write::Add(counter::sum(*earlier, delta)?),
            Some(Write::Put(value, ttl)) => {
                Write::Put(counter::add(Some(value), delta)?, ttl.clone())
            }
            None if !self.has_dropped(key) => Write::Add(delta),
            Some(Write::Delete) | None => Write::Put(counter::add(None, delta)?, Ttl::Default),
        };
        self.write(key, write, false)
    }

    pub(crate) fn write(&mut self, key: &[u8], write: Write, is_checked: bool) -> Result<()> {
        let (earlier, savepoint) = (self.writes.get(key), self.innermost());
        let is_checked = is_checked || earlier.is_some_and(|earlier| earlier.is_checked);
        let entry = Entry { write, is_checked, savepoint };
        let freed = size(key, earlier.filter(|earlier| earlier.savepoint >= savepoint));
        self.check_room(size(key, Some(&entry)), freed)?;
        self.change(key, Some(entry));
        Ok(())
    }

    fn replace(&mut self, key: &[u8], entry: Option<Entry>) -> Option<Entry> {
        self.written_bytes += size(key, entry.as_ref());
        let replaced = self.writes.set(key, entry);
        self.written_bytes -= size(key, replaced.as_ref());
        replaced
    }

    /// No rollback brings back a write that was made since the innermost savepoint.
    fn change(&mut self, key: &[u8], entry: Option<Entry>) {
        let (replaced, savepoint) = (self.replace(key, entry), self.innermost());
        if savepoint > 0 && replaced.as_ref().is_none_or(|replaced| replaced.savepoint < savepoint)
        {
            self.held_bytes += size(key, replaced.as_ref());
            self.undo.push(Undo::Write(Bytes::copy_from_slice(key), replaced));
        }
    }

    pub(crate) fn claim(&mut self, key: &[u8]) -> Result<()> {
        if !self.claims.contains(key) {
            self.check_room(key.len(), 0)?;
            let key = Bytes::copy_from_slice(key);
            self.held_bytes += key.len();
            self.undo.extend(self.savepoints.last().map(|_| Undo::Claim(key.clone())));
            self.claims.insert(key);
        }
        Ok(())
    }

    pub(crate) fn drop_range(&mut self, range: KeyRange) -> Result<()> {
        let Some(bounds) = range.clone().bounds() else { return Ok(()) };
        let bytes = self.drops.as_ref().map_or(0, |drops| drops.bytes()) + range.bytes();
        limits::check_size("the transaction's list of dropped ranges", bytes, MAX_DROPPED_BYTES)?;
        self.writes.keys_in(bounds).iter().for_each(|key| self.change(key, None));
        let record = Record { range, up_to: u64::MAX, index: 0, is_vacant: true };
        Arc::make_mut(self.drops.get_or_insert_default()).push(record);
        Ok(())
    }

    pub(crate) fn savepoint(&mut self) -> u64 {
        self.last_savepoint += 1;
        let (id, undo_len, drops) = (self.last_savepoint, self.undo.len(), self.drops.clone());
        self.savepoints.push(Mark { id, undo_len, drops });
        id
    }

    fn position(&self, id: u64) -> Result<usize> {
        self.savepoints.binary_search_by_key(&id, |mark| mark.id).map_err(|_| {
            Error::invalid(format!(
                "the transaction has no savepoint {id}; it was released, rolled past or never set"
            ))
        })
    }

    pub(crate) fn rollback_to(&mut self, id: u64) -> Result<()> {
        let at = self.position(id)?;
        self.savepoints.truncate(at + 1);
        self.drops = self.savepoints[at].drops.clone();
        for undo in self.undo.split_off(self.savepoints[at].undo_len).into_iter().rev() {
            match undo {
                Undo::Write(key, entry) => {
                    self.held_bytes -= size(&key, entry.as_ref());
                    self.replace(&key, entry);
                }
                Undo::Claim(key) => {
                    self.held_bytes -= key.len();
                    self.claims.remove(&key);
                }
            }
        }
        Ok(())
    }

    pub(crate) fn release(&mut self, id: u64) -> Result<()> {
        self.savepoints.truncate(self.position(id)?);
        if self.savepoints.is_empty() {
            for undo in self.undo.drain(..) {
                if let Undo::Write(key, entry) = undo {
                    self.held_bytes -= size(&key, entry.as_ref());
                }
            }
        }
        Ok(())
    }
}
