//! The one error type, and how the dependencies' errors map onto it.

use std::error::Error as StdError;
use std::{fmt, io, iter};

use slatedb::{CloseReason, ErrorKind, object_store};

const ADVICE: &str = ". `slatebridge verify` lists all the damage";

/// The result of every fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a failure means for the caller. The numbers are the C ABI's statuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    /// There is no such key, row or database.
    NotFound = 1,
    /// Another transaction committed a rival change first. Try again.
    Conflict = 2,
    /// A newer writer has taken the database over.
    Fenced = 3,
    /// The call itself is wrong, and repeating it cannot help.
    Invalid = 4,
    /// The store or the library failed; [`Kind`] says how.
    Io = 5,
    /// The caller cancelled the call.
    Interrupted = 6,
    /// The commit lands whole or not at all, and it is not known which.
    CommitOutcomeUnknown = 7,
}

/// The finer cause of a failure. The numbers are the C ABI's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The code says all there is.
    Other = 0,
    /// The deadline passed.
    TimedOut = 1,
    /// The store could not be reached, or failed.
    Unavailable = 2,
    /// The store refused the credentials, or the folder its permissions.
    Permission = 3,
    /// Stored data is damaged or missing.
    Corruption = 4,
    /// A bug in this library or beneath it.
    Internal = 5,
}

/// A failure. Its message never holds a credential.
#[derive(Clone, Debug)]
pub struct Error {
    code: Code,
    kind: Kind,
    message: String,
}

impl Error {
    /// An error of no finer kind.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, kind: Kind::Other, message: message.into() }
    }

    /// A [`Code::Invalid`] error.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::Invalid, message)
    }

    /// A [`Code::Io`] error. One of corruption also says where to turn.
    pub fn io(kind: Kind, message: impl Into<String>) -> Self {
        let mut message = message.into();
        if kind == Kind::Corruption && !message.contains(ADVICE) {
            message.push_str(ADVICE);
        }
        Self { code: Code::Io, kind, message }
    }

    /// A bug, such as a panic.
    pub fn internal(what: impl fmt::Display) -> Self {
        Self::io(Kind::Internal, format!("internal error: {what}"))
    }

    /// Damage to the object with this name.
    pub(crate) fn damaged(name: impl fmt::Display, what: impl fmt::Display) -> Self {
        Self::io(Kind::Corruption, format!("the database is damaged: {name} {what}"))
    }

    /// An object is not as an open database saw or left it.
    pub(crate) fn replaced(name: impl fmt::Display, what: &str) -> Self {
        let message = format!(
            "the database was deleted, replaced or damaged while it was open: {name} {what}. \
             Close it and open it again"
        );
        Self::io(Kind::Corruption, message)
    }

    pub(crate) fn conflict() -> Self {
        let message = "conflict: another transaction changed the same data and committed first";
        Self::new(Code::Conflict, message)
    }

    /// The answer of a handle whose database has been closed.
    pub fn closed() -> Self {
        Self::invalid("the database is closed")
    }

    /// This failure, as it must be reported once a write has been submitted.
    pub fn into_unknown_outcome(self) -> Self {
        if self.code == Code::CommitOutcomeUnknown {
            return self;
        }
        let message = format!("{}; the commit may or may not land", self.message);
        Self { code: Code::CommitOutcomeUnknown, message, ..self }
    }

    /// Puts what was being done in front of the message.
    pub fn context(self, doing: impl fmt::Display) -> Self {
        Self { message: format!("{doing}: {}", self.message), ..self }
    }

    /// What the failure means for the caller.
    pub fn code(&self) -> Code {
        self.code
    }

    /// Its finer cause.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Its description.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The same, without the advice that follows corruption.
    #[doc(hidden)]
    pub fn cause(&self) -> &str {
        self.message.split(ADVICE).next().unwrap_or_default()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl StdError for Error {}

/// An error and the errors beneath it.
pub(crate) fn chain<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    iter::successors(Some(error), |&error| error.source())
}

/// The failure beneath `error` as the store's watcher judged it, or else an outage.
fn of_store(error: &(dyn StdError + 'static)) -> Error {
    let judged = chain(error).find_map(|cause| cause.downcast_ref::<Error>());
    judged.cloned().unwrap_or_else(|| Error::io(Kind::Unavailable, error.to_string()))
}

impl From<CloseReason> for Error {
    fn from(reason: CloseReason) -> Self {
        match reason {
            CloseReason::Clean => Self::closed(),
            CloseReason::Fenced => {
                Self::new(Code::Fenced, "fenced: another writer has opened this database")
            }
            _ => Self::internal("a background task of the database failed; reopen it"),
        }
    }
}

impl From<slatedb::Error> for Error {
    fn from(error: slatedb::Error) -> Self {
        match error.kind() {
            ErrorKind::Transaction => Self::conflict(),
            ErrorKind::Closed(reason) => reason.into(),
            ErrorKind::Unavailable => of_store(&error),
            ErrorKind::Invalid => Self::invalid(error.to_string()),
            ErrorKind::Data => Self::io(Kind::Corruption, error.to_string()),
            _ => Self::internal(error),
        }
    }
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        of_store(&error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let denied = error.kind() == io::ErrorKind::PermissionDenied;
        Self::io(if denied { Kind::Permission } else { Kind::Unavailable }, error.to_string())
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}
