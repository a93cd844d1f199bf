//! What may end a call early, and what the caller is told then.

use std::time::Duration;

use slatebridge::{Code, Error, Kind, Result};

use crate::{Probe, Runtime};

/// What is left behind if a call is abandoned after its first poll.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    /// Nothing that the caller has to know about.
    #[default]
    None,
    /// A commit that may yet land.
    Commit,
}

/// The limits of one call. They belong to it alone, never to the database.
#[derive(Clone, Copy, Debug, Default)]
pub struct Call {
    /// Asked whether to give up.
    pub probe: Probe,
    /// `None` is the instance's timeout.
    pub timeout: Option<Duration>,
    /// What giving up leaves behind.
    pub effect: Effect,
}

impl Call {
    /// A call that only `probe` and the instance's timeout can end.
    pub fn with_probe(probe: Probe) -> Self {
        Self { probe, ..Self::default() }
    }
}

/// Why a call is abandoned.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stop {
    Interrupted,
    TimedOut(Duration),
    Closed,
}

impl Stop {
    pub(crate) fn error(self, runtime: &Runtime) -> Error {
        match self {
            Self::Interrupted => Error::new(Code::Interrupted, "interrupted"),
            Self::Closed => Error::closed(),
            Self::TimedOut(timeout) => {
                let timed_out = format!("timed out after {timeout:?}");
                match runtime.store_failure() {
                    Some(damage) if damage.kind() == Kind::Corruption => damage.context(timed_out),
                    Some(failure) => Error::io(
                        Kind::TimedOut,
                        format!("{timed_out}; the store last reported: {failure}"),
                    ),
                    None => Error::io(Kind::TimedOut, timed_out),
                }
            }
        }
    }
}

impl Effect {
    /// The result of a call whose future was polled, and then gave no answer of
    /// its own because of `cause`: a [`Stop`] or a panic.
    pub(crate) fn abandoned<T>(self, cause: Error) -> Result<T> {
        Err(match self {
            Self::None => cause,
            Self::Commit => cause.into_unknown_outcome(),
        })
    }
}
