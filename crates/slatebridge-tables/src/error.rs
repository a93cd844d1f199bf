//! What can go wrong, in the classes that a host must tell apart.

use std::fmt;

/// The result of a table operation.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a table operation failed.
#[derive(Clone, Debug)]
pub enum Error {
    /// A commit lost a race for a row, a key or a name. It did not and will not
    /// land, and running the transaction again is right. Nothing else gives this.
    Conflict(String),
    /// A NULL or a duplicate key was refused. The call changed nothing.
    Constraint(String),
    /// No such store, schema, table or column.
    NotFound(String),
    /// A schema, table or column has that name already.
    AlreadyExists(String),
    /// A bad argument, an exceeded limit, or a handle that has ended.
    Invalid(String),
    /// A write to a store that was opened read-only.
    ReadOnly,
    /// The transaction's version has outlived the retention window.
    SnapshotTooOld,
    /// The database has a newer format, or is not a table store.
    Format(String),
    /// The object store failed or holds damaged data. From a commit, every code
    /// but `CommitOutcomeUnknown` means that it did not land.
    Store(slatebridge::Error),
}

impl Error {
    pub(crate) fn damaged(what: impl fmt::Display) -> Self {
        Self::Store(slatebridge::Error::io(
            slatebridge::Kind::Corruption,
            format!("the table store is damaged: {what}"),
        ))
    }

    pub(crate) fn no_manifest() -> Self {
        Self::damaged("manifest/ is missing")
    }

    /// The log reuses a cell only after its fold, so SlateDB has gone back.
    pub(crate) fn not_folded(position: u64) -> Self {
        Self::damaged(format!(
            "entry {position} has left log/, but is not in SlateDB: the newest objects of \
             manifest/ or wal/ are missing"
        ))
    }

    /// The kind of a failure of the store.
    pub(crate) fn kind(&self) -> Option<slatebridge::Kind> {
        if let Self::Store(error) = self { Some(error.kind()) } else { None }
    }

    pub(crate) fn invalid(what: impl Into<String>) -> Self {
        Self::Invalid(what.into())
    }

    pub(crate) fn closed() -> Self {
        Self::invalid("the table store is closed")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conflict(text)
            | Self::Constraint(text)
            | Self::NotFound(text)
            | Self::AlreadyExists(text)
            | Self::Invalid(text)
            | Self::Format(text) => f.write_str(text),
            Self::ReadOnly => f.write_str("the table store was opened read-only"),
            Self::SnapshotTooOld => f.write_str(
                "snapshot too old: this transaction has outlived the retention window; \
                 start a new one",
            ),
            Self::Store(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

impl From<slatebridge::Error> for Error {
    fn from(error: slatebridge::Error) -> Self {
        Self::Store(error)
    }
}

impl From<slatebridge::object_store::Error> for Error {
    fn from(error: slatebridge::object_store::Error) -> Self {
        Self::Store(error.into())
    }
}

impl From<Error> for slatebridge::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => error,
            Error::Conflict(text) => Self::new(slatebridge::Code::Conflict, text),
            Error::NotFound(text) => Self::new(slatebridge::Code::NotFound, text),
            other => Self::invalid(other.to_string()),
        }
    }
}
