//! Failed requests: told from answers, cleared of credentials, and remembered.

use std::collections::HashMap;
use std::future::Future;
use std::io;
use std::time::Duration;

use parking_lot::Mutex;
use slatedb::object_store::Error as StoreError;
use slatedb::object_store::path::Path;
use slatedb_common::retry::NonRetryable;
use tokio::sync::watch;
use tokio::time::Instant;

use super::answer::{Cause, Rejection};
use super::secrets::Secrets;
use crate::Error;
use crate::error::chain;

/// A request that has not failed for this long was given up. SlateDB retries within 2 s.
const FORGOTTEN: Duration = Duration::from_secs(6);
/// How long an open puts up with one request that keeps failing.
const OPEN_PATIENCE: Duration = Duration::from_secs(3);

/// The kinds of request, which differ in the errors that answer them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Verb {
    Get,
    Create,
    Update,
    Overwrite,
    List,
    Delete,
    Copy,
}

impl Verb {
    /// Callers act on an answer. Any other error is a failure, which SlateDB must retry.
    fn is_answered_by(self, error: &StoreError) -> bool {
        use Verb::{Copy, Create, Delete, Get, Update};
        match error {
            StoreError::NotFound { .. } => matches!(self, Get | Delete | Copy),
            StoreError::AlreadyExists { .. } => matches!(self, Create | Update | Copy),
            StoreError::Precondition { .. } => matches!(self, Get | Update),
            StoreError::NotModified { .. } => self == Get,
            StoreError::NotImplemented { .. } | StoreError::NotSupported { .. } => true,
            _ => false,
        }
    }
}

/// `error` in a form that SlateDB does not retry.
pub(super) fn lasting(error: Error) -> StoreError {
    StoreError::Generic { store: "store", source: Box::new(NonRetryable(Box::new(error))) }
}

/// An HTTP error leaves out its root cause, such as a refused connection.
pub(super) fn describe(error: &StoreError) -> String {
    let text = error.to_string();
    match chain(error).last().map(ToString::to_string) {
        Some(root) if !text.contains(&root) => format!("{text}: {root}"),
        _ => text,
    }
}

/// One request's failures since it last had an answer.
#[derive(Clone)]
struct Streak {
    latest: Error,
    cause: Cause,
    began: Instant,
    seen: Instant,
}

pub(super) struct Failures {
    secrets: Secrets,
    remote: bool,
    streaks: Mutex<HashMap<(Verb, Path), Streak>>,
    latest: watch::Sender<Option<Streak>>,
    /// The damage that stopped the last compaction, for which writes end up waiting.
    pub(super) compaction: Mutex<Option<Error>>,
}

impl Failures {
    /// A bucket has `secrets`.
    pub(super) fn new(secrets: Option<Secrets>) -> Self {
        Self {
            remote: secrets.is_some(),
            secrets: secrets.unwrap_or_default(),
            streaks: Mutex::default(),
            latest: watch::Sender::new(None),
            compaction: Mutex::default(),
        }
    }

    /// An empty record for the same store.
    pub(super) fn apart(&self) -> Self {
        Self::new(self.remote.then(|| self.secrets.clone()))
    }

    /// Whether a ranged read may have failed because the object is too short.
    pub(super) fn may_be_out_of_range(&self, error: &StoreError) -> bool {
        !Verb::Get.is_answered_by(error) && matches!(self.cause(error), Cause::Range | Cause::Disk)
    }

    /// Takes note of how a request ended. An error comes back in a form that is safe to log.
    pub(super) fn record<T>(
        &self,
        verb: Verb,
        path: &Path,
        result: Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        match result {
            Err(error) if NonRetryable::find(&error).is_some() => Err(error),
            Err(error) if !verb.is_answered_by(&error) => {
                let source = Box::new(self.note((verb, path.clone()), &error));
                Err(StoreError::Generic { store: "store", source })
            }
            answered => {
                let mut streaks = self.streaks.lock();
                if !streaks.is_empty() {
                    streaks.remove(&(verb, path.clone()));
                }
                answered.map_err(|answer| self.clean(answer))
            }
        }
    }

    fn clean(&self, mut answer: StoreError) -> StoreError {
        if let StoreError::NotFound { source, .. }
        | StoreError::AlreadyExists { source, .. }
        | StoreError::Precondition { source, .. }
        | StoreError::NotModified { source, .. } = &mut answer
        {
            *source = self.secrets.remove_from(&source.to_string()).into();
        }
        answer
    }

    fn cause(&self, error: &StoreError) -> Cause {
        if let Some(rejection) = Rejection::within(error) {
            return rejection.cause;
        }
        let denied_locally = chain(error).filter_map(|cause| cause.downcast_ref()).any(|cause| {
            use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
            matches!(io::Error::kind(cause), PermissionDenied | ReadOnlyFilesystem)
        });
        match error {
            StoreError::PermissionDenied { .. } | StoreError::Unauthenticated { .. } => {
                Cause::Credentials
            }
            _ if denied_locally => Cause::FolderPermissions,
            StoreError::Generic { .. } if self.remote => Cause::Unreachable,
            _ if self.remote => Cause::Passing,
            _ => Cause::Disk,
        }
    }

    fn note(&self, request: (Verb, Path), error: &StoreError) -> Error {
        let (cause, seen) = (self.cause(error), Instant::now());
        let text = match Rejection::within(error) {
            Some(rejection) => rejection.text.clone(),
            None => self.secrets.remove_from(&describe(error)),
        };
        let latest = Error::io(cause.kind(), text);

        let mut streaks = self.streaks.lock();
        streaks.retain(|_, streak| streak.seen.elapsed() < FORGOTTEN);
        let began = streaks.get(&request).map_or(seen, |streak| streak.began);
        let streak = Streak { latest: latest.clone(), cause, began, seen };
        streaks.insert(request, streak.clone());
        self.latest.send_replace(Some(streak));
        latest
    }

    pub(super) fn recent(&self) -> Option<Error> {
        let latest = self.latest.borrow().clone();
        let recent = latest.filter(|streak| streak.seen.elapsed() < FORGOTTEN);
        recent.map(|streak| streak.latest).or_else(|| self.compaction.lock().clone())
    }

    /// Resolves with a failure from now on that is not worth waiting out, and with
    /// what whoever is opening the store can do about it.
    pub(super) fn hopeless(&self) -> impl Future<Output = Error> + use<> {
        let mut streaks = self.latest.subscribe();
        let start = Instant::now();
        async move {
            while streaks.changed().await.is_ok() {
                if let Some(Streak { latest, cause, began, .. }) = &*streaks.borrow_and_update()
                    && (cause.is_refusal() || start.max(*began).elapsed() >= OPEN_PATIENCE)
                {
                    return Error::io(latest.kind(), format!("{latest}\n{}", cause.advice()));
                }
            }
            std::future::pending().await
        }
    }
}
