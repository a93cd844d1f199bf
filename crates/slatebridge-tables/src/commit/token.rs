//! Commit tokens, and what they can tell.

use std::fmt;
use std::str::FromStr;

use uuid::Uuid;

use crate::Error;

/// Names one attempt to commit: the version that it claimed, and a random id.
/// The attempt landed exactly if the log has that id under that version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub(crate) version: u64,
    pub(crate) id: Uuid,
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.version, self.id.simple())
    }
}

impl FromStr for Token {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = |(version, id): (&str, &str)| {
            Some(Self {
                version: version.parse().ok().filter(|&version| version > 0)?,
                id: id.parse().ok()?,
            })
        };
        text.trim().split_once('-').and_then(parse).ok_or_else(|| {
            Error::invalid(format!(
                "\"{text}\" is not a commit token: one is a number, a dash and 32 hex digits"
            ))
        })
    }
}

/// What the log says about a [`Token`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The commit is stored.
    Landed,
    /// The commit is not stored, and never will be.
    NotLanded,
    /// It is older than the log, or is undecided and the store is read-only.
    Unknown,
}

/// What a process knows of its own commit, without asking the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The commit is stored.
    Landed,
    /// The commit is not stored, and never will be.
    NotLanded,
    /// It was sent. [`TableStore::outcome`](crate::TableStore::outcome) settles it.
    Unknown(Token),
}
