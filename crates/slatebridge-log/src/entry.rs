//! Entries, and places between them.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// A place in one log: just after the entry at `position`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// The log's random id, which its creator chose.
    pub log: u64,
    /// How many entries lie before this place.
    pub position: u64,
    /// The random id of the last of them.
    pub id: u64,
}

impl Mark {
    /// The start of the log with this id. Store it durably before the first append.
    pub fn origin(log: u64) -> Self {
        Self { log, position: 0, id: log }
    }
}

/// One entry, which never changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The place just after it.
    pub mark: Mark,
    /// Empty in the log's own entries.
    pub payload: Bytes,
}
