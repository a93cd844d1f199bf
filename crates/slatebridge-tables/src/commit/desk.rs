//! Where transactions hand in their commits and wait for the answer.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::{CancellationToken, DropGuard};
use uuid::Uuid;

use super::Proposal;
use crate::token::{Fate, Token};
use crate::{Error, Result};

/// How far one transaction's commit has come.
#[derive(Default)]
pub(crate) struct Progress(Mutex<State>);

#[derive(Default)]
struct State {
    /// The attempt that has landed or may have.
    sent: Option<Token>,
    landed: bool,
    /// Set when the caller stops waiting. Nothing is sent from then on, so the
    /// token that the caller then reads is the only one that can still land.
    withdrawn: bool,
}

impl Progress {
    pub(crate) fn fate(&self) -> Fate {
        match *self.0.lock() {
            State { landed: true, .. } => Fate::Landed,
            State { sent, .. } => sent.map_or(Fate::NotLanded, Fate::Unknown),
        }
    }

    pub(crate) fn token(&self) -> Option<Token> {
        self.0.lock().sent
    }

    /// A commit that changes nothing succeeds as it is.
    pub(crate) fn nothing_to_send(&self) {
        self.0.lock().landed = true;
    }
}

pub(super) struct Request {
    pub(super) id: Uuid,
    pub(super) proposal: Proposal,
    progress: Arc<Progress>,
    answer: Mutex<Option<oneshot::Sender<Result<()>>>>,
}

impl Request {
    /// Marks the commit as sent for `version`, unless it has been withdrawn.
    pub(super) fn claim(&self, version: u64) -> bool {
        let mut state = self.progress.0.lock();
        if !state.withdrawn {
            state.sent = Some(Token { version, id: self.id });
        }
        !state.withdrawn
    }

    pub(super) fn in_doubt(&self) -> Option<Token> {
        self.progress.token()
    }

    /// The last attempt is known to have failed, so there may be another.
    pub(super) fn not_landed(&self) {
        self.progress.0.lock().sent = None;
    }
}

#[derive(Default)]
struct Waiting {
    requests: Vec<Arc<Request>>,
    closed: bool,
}

/// Holds a commit only while someone waits for it, so a stalled store cannot
/// make it grow.
#[derive(Clone, Default)]
pub(crate) struct Desk {
    waiting: watch::Sender<Waiting>,
    stopped: CancellationToken,
}

/// Withdraws a commit when its caller goes away.
struct Attendance<'a>(&'a Desk, Arc<Request>);

impl Drop for Attendance<'_> {
    fn drop(&mut self) {
        self.1.progress.0.lock().withdrawn = true;
        self.0.remove(&self.1);
    }
}

impl Desk {
    pub(crate) async fn commit(&self, proposal: Proposal, progress: Arc<Progress>) -> Result<()> {
        let (answer, answered) = oneshot::channel();
        let answer = Mutex::new(Some(answer));
        let request = Arc::new(Request { id: Uuid::new_v4(), proposal, progress, answer });
        let _attendance = Attendance(self, request.clone());
        let accepted = self.waiting.send_if_modified(|waiting| {
            waiting.requests.extend((!waiting.closed).then(|| request.clone()));
            !waiting.closed
        });
        if !accepted {
            return Err(Error::closed());
        }
        tokio::select! {
            biased;
            Ok(result) = answered => result,
            () = self.stopped() => Err(truthful(&request, Error::closed())),
        }
    }

    /// Accepts no more commits.
    pub(crate) fn close(&self) {
        self.waiting.send_modify(|waiting| waiting.closed = true);
    }

    /// Waits until the committer's task has ended.
    pub(crate) async fn stopped(&self) {
        self.stopped.cancelled().await;
    }

    pub(super) fn stop_guard(&self) -> DropGuard {
        self.stopped.clone().drop_guard()
    }

    /// Waits for a commit. False once the desk is closed and none is left.
    pub(super) async fn work(&self) -> bool {
        let mut updates = self.waiting.subscribe();
        let waiting = updates.wait_for(|w| w.closed || !w.requests.is_empty()).await;
        waiting.is_ok_and(|waiting| !waiting.requests.is_empty())
    }

    /// Waits until no commit is waiting.
    pub(super) async fn deserted(&self) {
        let _ = self.waiting.subscribe().wait_for(|waiting| waiting.requests.is_empty()).await;
    }

    /// In the order of their arrival.
    pub(super) fn waiting(&self) -> Vec<Arc<Request>> {
        self.waiting.borrow().requests.clone()
    }

    pub(super) fn landed(&self, request: &Request) {
        request.progress.0.lock().landed = true;
        self.answer(request, Ok(()));
    }

    pub(super) fn fail(&self, request: &Request, error: Error) {
        self.answer(request, Err(truthful(request, error)));
    }

    pub(super) fn fail_all(&self, error: &Error) {
        self.waiting().iter().for_each(|request| self.fail(request, error.clone()));
    }

    fn answer(&self, request: &Request, result: Result<()>) {
        self.remove(request);
        if let Some(answer) = request.answer.lock().take() {
            let _ = answer.send(result);
        }
    }

    fn remove(&self, request: &Request) {
        self.waiting.send_if_modified(|waiting| {
            let at = waiting.requests.iter().position(|other| other.id == request.id);
            at.map(|at| waiting.requests.remove(at)).is_some()
        });
    }
}

/// A failure says "unknown" exactly when this commit may have landed.
fn truthful(request: &Request, error: Error) -> Error {
    match error {
        error if request.in_doubt().is_some() => {
            slatebridge::Error::from(error).into_unknown_outcome().into()
        }
        Error::Store(other) if other.code() == slatebridge::Code::CommitOutcomeUnknown => {
            let message =
                "this commit was not sent, because the store failed during an earlier one";
            slatebridge::Error::io(other.kind(), message).into()
        }
        error => error,
    }
}
