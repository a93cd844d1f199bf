//! Failed requests: cleared of credentials, classified, and remembered.

use std::future::Future;
use std::io;
use std::time::{Duration, Instant};

use slatedb::object_store::Error as StoreError;
use tokio::sync::watch;

use crate::error::chain;
use crate::{Error, Kind};

/// Failures closer together than this are one outage. SlateDB retries within 2 s.
const SAME_OUTAGE: Duration = Duration::from_secs(6);
/// How long an open puts up with a store that is down.
const OPEN_PATIENCE: Duration = Duration::from_secs(3);

/// The credentials that a store was given.
#[derive(Default)]
pub(super) struct Secrets(pub(super) Vec<String>);

impl Secrets {
    pub(super) fn remove_from(&self, text: &str) -> String {
        // After its message, an S3 error echoes the signed request, and with it
        // credentials that the client fetched and we never saw.
        let text = text.split_inclusive("</Message>").next().unwrap_or(text);
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

#[derive(Clone)]
struct Outage {
    latest: Error,
    /// The HTTP status, if the store answered.
    status: Option<u16>,
    began: Instant,
    seen: Instant,
}

impl Outage {
    /// Whether the store answered, and the answer will not change by itself.
    fn is_refusal(&self) -> bool {
        self.latest.kind() == Kind::Permission || matches!(self.status, Some(301 | 404))
    }

    /// The failure, and what whoever is opening the store can do about it.
    fn with_advice(&self, remote: bool) -> Error {
        let advice = match (remote, self.latest.kind(), self.status) {
            (false, Kind::Permission, _) => "Check the folder's permissions.",
            (false, ..) => "Check the folder and its disk.",
            (_, Kind::Permission, _) => {
                "Check the credentials, and what they may do in this bucket."
            }
            (.., Some(301)) => "Check the bucket's region.",
            (.., Some(404)) => "Check the bucket's name and the endpoint, or create the bucket.",
            (.., Some(_)) => "Check the store's options, or try again later.",
            (.., None) => "Check the endpoint, its use of http or https, and that the store is up.",
        };
        Error::io(self.latest.kind(), format!("{}\n{advice}", self.latest))
    }
}

/// An HTTP error leaves out its root cause, such as a refused connection.
pub(super) fn describe(error: &StoreError) -> String {
    let text = error.to_string();
    match chain(error).last().map(ToString::to_string) {
        Some(root) if !text.contains(&root) => format!("{text}: {root}"),
        _ => text,
    }
}

pub(super) struct Failures {
    secrets: Secrets,
    outage: watch::Sender<Option<Outage>>,
}

impl Failures {
    pub(super) fn new(secrets: Secrets) -> Self {
        Self { secrets, outage: watch::Sender::new(None) }
    }

    /// Takes note of `error`, and returns it in a form that is safe to log.
    pub(super) fn record(&self, error: StoreError) -> StoreError {
        let clean = |source: &dyn ToString| self.secrets.remove_from(&source.to_string()).into();
        match error {
            // Answers, not failures. SlateDB acts on their variant.
            StoreError::NotFound { path, source } => {
                StoreError::NotFound { path, source: clean(&source) }
            }
            StoreError::AlreadyExists { path, source } => {
                StoreError::AlreadyExists { path, source: clean(&source) }
            }
            StoreError::Precondition { path, source } => {
                StoreError::Precondition { path, source: clean(&source) }
            }
            StoreError::NotModified { path, source } => {
                StoreError::NotModified { path, source: clean(&source) }
            }
            StoreError::NotImplemented { .. } | StoreError::NotSupported { .. } => error,
            _ => StoreError::Generic { store: "store", source: Box::new(self.note(&error)) },
        }
    }

    fn note(&self, error: &StoreError) -> Error {
        let text = describe(error);
        // A failed listing has its status only in its text.
        let status = text
            .split_once("status code: ")
            .and_then(|(_, rest)| rest.get(..3)?.parse::<u16>().ok());
        let denied = matches!(
            error,
            StoreError::PermissionDenied { .. } | StoreError::Unauthenticated { .. }
        ) || matches!(status, Some(401 | 403))
            || chain(error).filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|cause| {
                matches!(
                    cause.kind(),
                    io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
                )
            });
        let kind = if denied { Kind::Permission } else { Kind::Unavailable };
        let latest = Error::io(kind, self.secrets.remove_from(&text));

        let seen = Instant::now();
        self.outage.send_modify(|outage| {
            let ongoing = outage.take().filter(|outage| outage.seen.elapsed() < SAME_OUTAGE);
            *outage = Some(Outage {
                latest: latest.clone(),
                status,
                began: ongoing.map_or(seen, |outage| outage.began),
                seen,
            });
        });
        latest
    }

    pub(super) fn recent(&self) -> Option<Error> {
        let outage = self.outage.borrow();
        outage
            .as_ref()
            .filter(|outage| outage.seen.elapsed() < SAME_OUTAGE)
            .map(|outage| outage.latest.clone())
    }

    /// Resolves with a failure from now on that is not worth waiting out.
    pub(super) fn lasting(&self, remote: bool) -> impl Future<Output = Error> + use<> {
        let mut outages = self.outage.subscribe();
        let start = Instant::now();
        async move {
            while outages.changed().await.is_ok() {
                if let Some(outage) = &*outages.borrow_and_update()
                    && (outage.is_refusal() || outage.began.max(start).elapsed() >= OPEN_PATIENCE)
                {
                    return outage.with_advice(remote);
                }
            }
            std::future::pending().await
        }
    }
}
