//! The task that gets this process into the line, follows it, and passes the turn on.

use std::time::Duration;

use slatebridge::Result;
use tokio::time::{Instant, sleep};

use crate::cell::{Cell, Ticket};
use crate::handle::{Process, State};
use crate::line::{self, Move};
use crate::read::WIDEST_WINDOW;
use crate::ring::Slot;
use crate::turn::Phase;
use crate::{Appended, Mark};

/// A process that has lost this many races to join knocks as well.
const LOSSES_BEFORE_KNOCKING: u32 = 3;
/// A knock goes this far ahead of the log, as some stores take one write a second to a name.
const KNOCK_LEAD: Duration = Duration::from_millis(1500);
/// The waits between two looks at the line.
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Any turn may end after one commit and this much idleness, so no pause counts on more.
const PAUSE_PER_PLACE: Duration = Duration::from_millis(15);
/// What a turn with one commit takes, apart from its requests.
const SHORT_TURN: Duration = Duration::from_millis(10);
/// Each doubling of the number ahead adds this to the silence after which they are dropped,
/// so that the first who is alive drops them.
const STAGGER: Duration = Duration::from_millis(400);
/// No ticket is believed that asks for more.
const LONGEST_PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// Nothing is to be done until the state changes, or until then.
    Rest(Option<Instant>),
    Join,
    Follow(Look),
    Write(Move),
}

/// When and how to look at the line again.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Look {
    pause: Duration,
    /// The turn is far off, so only the entries with recaps are read.
    skims: bool,
}

/// The attempts to join since this process was last in line or content.
#[derive(Default)]
struct Joining {
    losses: u32,
    began: Option<(Instant, u64)>,
}

impl Process {
    pub(crate) async fn wait_in_line(&self) {
        let (mut joining, mut failures) = (Joining::default(), 0);
        while self.check().is_ok() {
            let changed = self.changed.notified();
            let (step, head) = {
                let state = self.state.lock();
                (self.next_step(&state), state.tail.head.mark)
            };
            if step != Step::Join {
                joining = Joining::default();
            }
            let work = async {
                match step {
                    Step::Rest(None) => changed.await,
                    Step::Rest(Some(until)) => _ = tokio::time::timeout_at(until, changed).await,
                    Step::Join => return self.join(&mut joining).await,
                    Step::Follow(look) => self.follow(look).await?,
                    Step::Write(change) => {
                        return Ok(self.append_empty(head, change).await? != Appended::Full);
                    }
                }
                Ok(true)
            };
            match self.guarded(work).await {
                Ok(true) => failures = 0,
                failure => {
                    log::debug!("going on without the line: {failure:?}");
                    self.update(|state| state.callers.bypass_line = state.callers.holder.is_some());
                    self.ring.back_off(failures).await;
                    failures = failures.saturating_add(1);
                }
            }
        }
    }

    fn next_step(&self, state: &State) -> Step {
        let (now, line, callers) = (Instant::now(), &state.tail.head.line, &state.callers);
        let phase = callers.holder.as_ref().map(|holder| holder.phase);
        match line::place(self.id, line) {
            _ if callers.bypass_line || phase == Some(Phase::Appending) => Step::Rest(None),
            Some(0) => match (phase, callers.keep_place) {
                (Some(Phase::Waiting), _) => Step::Rest(None),
                (Some(Phase::Working(until)), _) | (None, Some(until)) if until > now => {
                    Step::Rest(Some(until))
                }
                _ => Step::Write(Move::Leave),
            },
            Some(place) => {
                let patience = Duration::from_millis(line[0].patience.into()).min(LONGEST_PATIENCE);
                let patience = patience + STAGGER.mul_f64((place as f64).log2());
                let silence = state.standing.progress.map_or(Duration::ZERO, |at| now - at);
                match patience.checked_sub(silence).filter(|left| !left.is_zero()) {
                    Some(left) => {
                        let look =
                            next_look(&line[..place], silence, state, self.ring.recap_interval());
                        Step::Follow(Look { pause: look.pause.min(left), ..look })
                    }
                    None => Step::Write(Move::DropAhead),
                }
            }
            None => match &callers.holder {
                Some(holder)
                    if holder.phase == Phase::Waiting
                        && !state.may_append(self.id, holder.insists) =>
                {
                    Step::Join
                }
                // A caller that heard of a conflict while it waited is about to retry.
                None if !line.is_empty() && callers.expects_retry(now) => Step::Join,
                _ if state.standing.knock.is_some() && phase.is_none() => Step::Write(Move::Leave),
                _ => Step::Rest(None),
            },
        }
    }

    /// Looks at the line after a pause, unless another caller's read moves it first.
    async fn follow(&self, look: Look) -> Result<()> {
        let place = |state: &State| line::place(self.id, &state.tail.head.line);
        let before = place(&self.state.lock());
        tokio::select! {
            biased;
            () = self.until(|state| (place(state) != before).then_some(())) => return Ok(()),
            () = sleep(look.pause) => {}
        }
        if look.skims && self.skim().await? { Ok(()) } else { self.catch_up(1..4).await }
    }

    /// Reads on from recap to recap. False if an entry has none that should.
    async fn skim(&self) -> Result<bool> {
        loop {
            let (head, is_waiting) = {
                let head = &self.state.lock().tail.head;
                (head.mark.position, line::place(self.id, &head.line).is_some_and(|at| at > 0))
            };
            if !is_waiting {
                return Ok(true);
            }
            let position = (head + 1).next_multiple_of(self.ring.recap_interval());
            match self.ring.get(position).await? {
                Slot::Taken(header, payload)
                    if position - head <= header.recap.len() as u64 + 1 =>
                {
                    self.absorb(header, payload)?;
                }
                Slot::Free(_) => return Ok(true),
                Slot::Taken(..) | Slot::Gone { .. } => return Ok(false),
            }
        }
    }

    /// One attempt to join the line with an empty entry. False if the ring is full.
    async fn join(&self, joining: &mut Joining) -> Result<bool> {
        self.catch_up(1..WIDEST_WINDOW).await?;
        let (head, round_trip) = {
            let state = self.state.lock();
            if self.next_step(&state) != Step::Join {
                return Ok(true);
            }
            (state.tail.head.mark, state.freshness.round_trip)
        };
        let (began, from) = *joining.began.get_or_insert((Instant::now(), head.position));
        match self.append_empty(head, Move::Join).await? {
            Appended::Landed(_) => return Ok(true),
            Appended::Full => return Ok(false),
            Appended::Lost | Appended::Gone => joining.losses += 1,
        }
        if joining.losses >= LOSSES_BEFORE_KNOCKING && self.state.lock().standing.knock.is_none() {
            let head = self.state.lock().tail.head.mark;
            let rate = (head.position - from) as f64 / began.elapsed().as_secs_f64().max(0.001);
            self.knock(head, (rate * KNOCK_LEAD.as_secs_f64()) as u64).await?;
        }
        let spread = (round_trip + SHORTEST_PAUSE) * (1 << joining.losses.min(6));
        sleep(self.ring.jitter(spread.min(LONGEST_PAUSE))).await;
        Ok(true)
    }

    /// Leaves this process's ticket in a free cell about `lead` ahead. Whoever writes that
    /// cell must read it first, and puts the ticket in line. So even a process that
    /// loses every race gets a turn.
    async fn knock(&self, head: Mark, lead: u64) -> Result<()> {
        let lead = lead.clamp(2, (self.ring.size / 4).max(2));
        let position = head.position + lead + self.ring.random() % lead;
        // A stub must never replace the newest entry.
        if position >= head.position + self.ring.size || !self.has_room_for(position) {
            return Ok(());
        }
        let Slot::Free(vacancy) = self.ring.get(position).await? else { return Ok(()) };
        if vacancy.knock.is_none() {
            let mark = Mark { position, id: self.ring.random(), ..head };
            let ticket = {
                let state = self.state.lock();
                state.standing.ticket(self.id, state.tail.head.line.len())
            };
            if self.ring.put(&Cell::Stub { mark, knock: Some(ticket) }, vacancy).await.is_ok() {
                let state = &mut *self.state.lock();
                state.standing.knock =
                    (position > state.tail.head.mark.position).then_some(position);
            }
        }
        Ok(())
    }

    /// Takes this process's ticket out of the line, and withdraws its knock.
    pub(crate) async fn leave_line(&self) -> Result<()> {
        self.guarded(async {
            loop {
                let (head, has_ticket) = {
                    let state = self.state.lock();
                    let head = &state.tail.head;
                    let is_in_line = line::place(self.id, &head.line).is_some();
                    (head.mark, is_in_line || state.standing.knock.is_some())
                };
                if !has_ticket || self.append_empty(head, Move::Leave).await? == Appended::Full {
                    return Ok(());
                }
            }
        })
        .await
    }
}

/// Waits for half the time that those `ahead` should still take, as each look costs the
/// store requests. The longer the head has been silent, the less a quick look is worth.
fn next_look(ahead: &[Ticket], silence: Duration, state: &State, recap_interval: u64) -> Look {
    let commit = state.standing.work.max(SHORT_TURN + state.freshness.round_trip * 2);
    let stay = |ticket: &Ticket| Duration::from_millis(ticket.stay.into());
    let others: Duration = ahead.iter().skip(1).map(|ticket| stay(ticket).max(commit)).sum();
    let left = ahead.first().map_or(Duration::ZERO, stay).saturating_sub(silence) + others;
    let longest = ((commit + PAUSE_PER_PLACE) * ahead.len() as u32).min(LONGEST_PAUSE);
    let recap = commit * recap_interval as u32;
    Look {
        pause: (left / 2).max(silence / 8).clamp(SHORTEST_PAUSE, longest),
        // Should the recap be late, those ahead may have left.
        skims: ahead.len() > 2 && left > recap * 3 / 2 && silence < recap * 2 + longest / 2,
    }
}
