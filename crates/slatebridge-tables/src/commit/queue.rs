//! The commits of this process that wait for an answer.

use std::sync::Arc;

use parking_lot::Mutex;
use slatebridge_log::Turn;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Proposal;
use crate::commit::token::{Fate, Token};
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
    pub(super) proposal: Proposal,
    progress: Arc<Progress>,
    /// The turn that its transaction began with.
    turn: Mutex<Option<Turn>>,
    answer: Mutex<Option<oneshot::Sender<Result<()>>>>,
}

impl Request {
    /// Marks the commit as sent for `version`, unless it has been withdrawn.
    pub(super) fn claim(&self, version: u64) -> bool {
        let mut state = self.progress.0.lock();
        if !state.withdrawn {
            state.sent = Some(Token { version, id: self.proposal.id });
        }
        !state.withdrawn
    }

    pub(super) fn in_doubt(&self) -> Option<Token> {
        self.progress.token()
    }

    pub(super) fn landed(&self) {
        self.progress.0.lock().landed = true;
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
pub(crate) struct Queue {
    waiting: watch::Sender<Waiting>,
    stopped: CancellationToken,
}

/// Withdraws a commit when its caller goes away.
struct WithdrawOnDrop<'a>(&'a Queue, Arc<Request>);

impl Drop for WithdrawOnDrop<'_> {
    fn drop(&mut self) {
        self.1.progress.0.lock().withdrawn = true;
        self.0.remove(&self.1);
    }
}

impl Queue {
    pub(crate) async fn commit(
        &self,
        proposal: Proposal,
        progress: Arc<Progress>,
        turn: Option<Turn>,
    ) -> Result<()> {
        let (answer, answered) = oneshot::channel();
        let answer = Mutex::new(Some(answer));
        let request = Arc::new(Request { proposal, progress, turn: Mutex::new(turn), answer });
        let _withdraw = WithdrawOnDrop(self, request.clone());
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

    /// Waits for a commit. False once the queue is closed and none is left.
    pub(super) async fn work(&self) -> bool {
        let mut updates = self.waiting.subscribe();
        let waiting = updates.wait_for(|w| w.closed || !w.requests.is_empty()).await;
        waiting.is_ok_and(|waiting| !waiting.requests.is_empty())
    }

    /// Waits until no commit is waiting.
    pub(super) async fn deserted(&self) {
        let _ = self.waiting.subscribe().wait_for(|waiting| waiting.requests.is_empty()).await;
    }

    /// Waits until the queue is closed and no commit is waiting.
    pub(super) async fn drained(&self) {
        let _ = self.waiting.subscribe().wait_for(|w| w.closed && w.requests.is_empty()).await;
    }

    /// Waits until a commit comes or goes after this call.
    pub(super) fn changed(&self) -> impl Future<Output = ()> + use<> {
        let mut updates = self.waiting.subscribe();
        async move { drop(updates.changed().await) }
    }

    /// The turn that a commit brought. That commit goes to the front.
    pub(super) fn take_turn(&self) -> Option<Turn> {
        let mut turn = None;
        self.waiting.send_if_modified(|Waiting { requests, .. }| {
            if let Some(at) = requests.iter().position(|request| request.turn.lock().is_some()) {
                turn = requests[at].turn.lock().take();
                requests[..=at].rotate_right(1);
            }
            false
        });
        turn
    }

    /// In the order of their arrival.
    pub(super) fn waiting(&self) -> Vec<Arc<Request>> {
        self.waiting.borrow().requests.clone()
    }

    pub(super) fn succeed(&self, request: &Request) {
        request.landed();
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
        drop(request.turn.lock().take());
        self.waiting.send_if_modified(|waiting| {
            let at =
                waiting.requests.iter().position(|other| other.proposal.id == request.proposal.id);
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
