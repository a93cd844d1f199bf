//! Turns: one process's callers append one at a time, in the order in which they asked.

use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use slatebridge::{Error, Result};
use tokio::time::{Instant, timeout_at};

use crate::handle::{Process, State};
use crate::line::{self, Move};
use crate::{Appended, Log, Mark, Read};

/// A caller that has lost this many races in a row joins the line, even an empty one.
const LOSSES_BEFORE_JOINING: u32 = 2;
/// A retry keeps other processes out only if one has committed this recently.
const RIVALRY: Duration = Duration::from_secs(2);
/// A process is busy if it reads again this soon after an append, or mostly works,
const BACK_TO_BACK: Duration = Duration::from_millis(25);
/// and asks for a turn this soon, apart from its round trips.
const LONGEST_THOUGHT: Duration = Duration::from_millis(250);
/// After a turn with no append, the place is kept this long for a retry. DuckLake sleeps
/// up to 100 ms before its first.
const RETRY_WAIT: Duration = Duration::from_millis(150);
/// No turn is kept for longer work than this.
const LONGEST_WORK: Duration = Duration::from_secs(30);

/// This process's leave to append, which one holder has at a time. It affects
/// only speed, and lapses if it is held for long while others wait.
pub struct Turn {
    log: Log,
    serial: u64,
    /// When it was asked for, among the requests.
    asked: u64,
    work: Duration,
    /// Whether it needs a place in line even if the line is empty.
    insists: bool,
    losses: u32,
    has_landed: bool,
}

/// The callers in this process that have a turn or wait for one.
#[derive(Default)]
pub(crate) struct Callers {
    turns: usize,
    serials: u64,
    pub(crate) holder: Option<Holder>,
    /// With no holder, the process keeps its place in line until then.
    pub(crate) keep_place: Option<Instant>,
    /// Set while the line cannot be written, so that the holder goes on and meets the cause.
    pub(crate) bypass_line: bool,
    landed: Option<Instant>,
    /// How long after that the next read came.
    idle: Option<Duration>,
    /// The time from that append to the next call for a turn, when last it was short.
    thought: Duration,
}

pub(crate) struct Holder {
    serial: u64,
    pub(crate) insists: bool,
    pub(crate) phase: Phase,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// It waits for the other processes.
    Waiting,
    /// It prepares its entry, and the turn lapses at this time.
    Working(Instant),
    Appending,
}

impl Callers {
    /// A read soon after an append begins the next commit, for which the place is kept.
    pub(crate) fn note_read(&mut self, round_trip: Duration) {
        if let (Some(landed), None) = (self.landed, self.idle) {
            self.idle = Some(landed.elapsed());
            let next_commit = landed + self.thought * 2 + round_trip + BACK_TO_BACK;
            self.keep_place = self.keep_place.max(Some(next_commit));
        }
    }

    pub(crate) fn expects_retry(&self, now: Instant) -> bool {
        self.landed.is_none() && self.keep_place.is_some_and(|until| until > now)
    }

    fn holder(&mut self, serial: u64) -> Option<&mut Holder> {
        self.holder.as_mut().filter(|holder| holder.serial == serial)
    }
}

impl State {
    /// Whether the line lets `process` append.
    pub(crate) fn may_append(&self, process: u64, insists: bool) -> bool {
        let first = self.tail.head.line.first();
        self.callers.bypass_line || first.map_or(!insists, |first| first.process == process)
    }
}

impl Log {
    /// Waits for a turn, for an entry that is ready. With no one in line it returns
    /// at once and sends nothing. Callers in one process are served in order. The
    /// log must have been read to its end.
    pub fn turn(&self) -> BoxFuture<'_, Result<Turn>> {
        Box::pin(self.take_turn(Duration::ZERO, false))
    }

    /// Waits for a turn and keeps other processes out, for work that has lost a race
    /// and will take about `work` to do again. Then call [`Turn::read`], and hand the turn to
    /// whoever appends. In an empty log it always writes the first entry, so that a
    /// creator heads the line.
    pub fn reserve(&self, work: Duration) -> BoxFuture<'_, Result<Turn>> {
        let work = work.min(LONGEST_WORK);
        let state = self.process.state.lock();
        let has_rival = state.standing.rival.is_some_and(|seen| seen.elapsed() < RIVALRY + work);
        Box::pin(self.take_turn(work, has_rival || state.tail.head.mark.position == 0))
    }

    async fn take_turn(&self, work: Duration, insists: bool) -> Result<Turn> {
        self.process.check_writable()?;
        let (serial, asked) = self.process.update(|state| {
            let callers = &mut state.callers;
            if let Some(thought) = callers.landed.take().map(|landed| landed.elapsed()) {
                let is_short = thought < LONGEST_THOUGHT + state.freshness.round_trip * 4;
                state.standing.is_busy =
                    is_short && callers.idle.unwrap_or(thought) < BACK_TO_BACK.max(thought / 2);
                if state.standing.is_busy {
                    callers.thought = thought;
                }
            }
            callers.turns += 1;
            callers.serials += 1;
            (callers.serials, state.freshness.now())
        });
        let log = self.clone();
        let mut turn = Turn { log, serial, asked, work, insists, losses: 0, has_landed: false };
        turn.renew().await?;
        Ok(turn)
    }
}

impl Turn {
    /// As [`Log::read`], for the entries that were acknowledged before this turn was asked
    /// for. After a wait in line that takes no request.
    pub fn read(&self, after: Mark) -> BoxFuture<'_, Result<Read>> {
        self.log.read_since(self.asked, after)
    }

    /// Appends `payload`, which is not empty, directly after `after` or not at all.
    /// It is one conditional PUT if the log was read to its end or appended to last.
    ///
    /// After an error whose code is `CommitOutcomeUnknown`, or if the future is dropped,
    /// the entry may yet land at that one position: [`Log::settle`] decides it. After
    /// any other error it has not landed and will not.
    pub fn append(&mut self, after: Mark, payload: Bytes) -> BoxFuture<'_, Result<Appended>> {
        Box::pin(async move {
            let process = self.log.process.clone();
            process.check_writable()?;
            if payload.is_empty() {
                return Err(Error::invalid("an entry needs a payload"));
            }
            let (may_append, more) = {
                let state = process.state.lock();
                (
                    state.may_append(process.id, false),
                    state.standing.is_busy || state.callers.turns > 1,
                )
            };
            if !may_append {
                return Ok(Appended::Lost);
            }
            let mut sent = false;
            let appending = Appending::begin(&process, self.serial, self.work);
            let append = process.append(after, payload, Move::Commit { more }, &mut sent);
            let result = process.guarded(append).await;
            drop(appending);
            match &result {
                Ok(Appended::Landed(_)) => {
                    (self.has_landed, self.insists, self.losses) = (true, false, 0);
                    let callers = &mut process.state.lock().callers;
                    (callers.landed, callers.idle) = (Some(Instant::now()), None);
                    callers.keep_place = None;
                }
                Ok(Appended::Lost | Appended::Gone) if sent => self.losses += 1,
                _ => {}
            }
            result.map_err(|error| if sent { error.into_unknown_outcome() } else { error })
        })
    }

    /// Waits until it is this process's turn again, ahead of its other callers.
    pub fn renew(&mut self) -> BoxFuture<'_, Result<()>> {
        let (process, serial, work) = (&self.log.process, self.serial, self.work);
        let insists = self.insists || self.losses >= LOSSES_BEFORE_JOINING;
        Box::pin(process.guarded(async move {
            let waiting = || Holder { serial, insists, phase: Phase::Waiting };
            let renew =
                |state: &mut State| state.callers.holder(serial).map(|old| *old = waiting());
            if process.update(renew).is_none() {
                process.wait_for_callers(waiting).await;
            }
            let start = |state: &mut State| {
                state.standing.work = work.max(state.callers.thought) + state.freshness.round_trip;
                state.may_append(process.id, insists).then(|| set_working(state, serial, work))
            };
            process.until(start).await;
            process.changed.notify_waiters();
            Ok(())
        }))
    }
}

impl Process {
    /// Waits for the callers that asked earlier, and then makes `holder` the holder.
    async fn wait_for_callers(&self, holder: impl Fn() -> Holder) {
        let _next = self.next_caller.lock().await;
        loop {
            let changed = self.changed.notified();
            let phase = {
                let callers = &mut self.state.lock().callers;
                match callers.holder.as_ref().map(|holder| holder.phase) {
                    Some(Phase::Working(lapses)) if lapses > Instant::now() => {
                        Phase::Working(lapses)
                    }
                    Some(phase @ (Phase::Waiting | Phase::Appending)) => phase,
                    None | Some(Phase::Working(_)) => {
                        callers.holder = Some(holder());
                        break;
                    }
                }
            };
            match phase {
                Phase::Working(lapses) => _ = timeout_at(lapses, changed).await,
                _ => changed.await,
            }
        }
        self.changed.notify_waiters();
    }
}

fn set_working(state: &mut State, serial: u64, work: Duration) {
    let patience = state.standing.patience().max(line::patience(work));
    if let Some(holder) = state.callers.holder(serial) {
        holder.phase = Phase::Working(Instant::now() + patience);
    }
}

/// Keeps a turn from lapsing while its PUT is in flight.
struct Appending<'a>(&'a Process, u64, Duration);

impl<'a> Appending<'a> {
    fn begin(process: &'a Process, serial: u64, work: Duration) -> Self {
        if let Some(holder) = process.state.lock().callers.holder(serial) {
            holder.phase = Phase::Appending;
        }
        Self(process, serial, work)
    }
}

impl Drop for Appending<'_> {
    fn drop(&mut self) {
        self.0.update(|state| set_working(state, self.1, self.2));
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.log.process.update(|state| {
            let callers = &mut state.callers;
            callers.turns -= 1;
            if callers.holder(self.serial).is_some() {
                let wait = if self.has_landed { BACK_TO_BACK } else { RETRY_WAIT };
                callers.keep_place = callers.keep_place.max(Some(Instant::now() + wait));
                (callers.holder, callers.bypass_line) = (None, false);
            }
        });
    }
}
