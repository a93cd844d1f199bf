//! Writing the next entry, and learning what became of it.

use bytes::Bytes;
use futures::future::BoxFuture;
use slatebridge::{Kind, Result};

use crate::cell::{Cell, Header};
use crate::handle::Process;
use crate::line::{LINE_FOR_RECAPS, Move};
use crate::read::WIDEST_WINDOW;
use crate::ring::Unacknowledged;
use crate::{Bug, Log, Mark};

/// A PUT that the store forbids is tried this often, as credentials may be renewed.
const FORBIDDEN_ATTEMPTS: u32 = 3;

/// What became of an append. In every case its PUTs can no longer land.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Appended {
    /// The entry is stored durably, and this is its mark.
    Landed(Mark),
    /// It is not stored: another has the position, or the turn. Call
    /// [`Turn::renew`](crate::Turn::renew), apply [`Log::known`], check again and append again.
    Lost,
    /// It was sent, and the position has since left the ring. Only the fold can
    /// tell whose entry it was.
    Gone,
    /// Nothing was sent, because the ring is full. Fold, call [`Log::note_folded`]
    /// and append again.
    Full,
}

impl Log {
    /// Decides every append that any process sent before this call: afterwards it is
    /// at or before [`Log::head`], or never lands. It appends an empty entry, out of
    /// turn, unless another's does as well. False if the ring is full: fold first.
    pub fn settle(&self) -> BoxFuture<'_, Result<bool>> {
        let process = &self.process;
        Box::pin(process.guarded(async move {
            process.check_writable()?;
            process.catch_up(1..WIDEST_WINDOW).await?;
            // No one aims beyond the first free position.
            let last = self.head();
            while self.head() == last && !process.has_bug(Bug::SettleByReading) {
                if process.append_empty(last, Move::Stay).await? == Appended::Full {
                    return Ok(false);
                }
            }
            Ok(true)
        }))
    }
}

impl Process {
    /// Whether the cell of `position` may be written: what it holds is folded.
    pub(crate) fn has_room_for(&self, position: u64) -> bool {
        position <= self.state.lock().folding.folded + self.ring.size
            || self.has_bug(Bug::OverwriteBeforeTheFold)
    }

    /// Appends one of the log's own entries. Whether it landed shows in the head.
    pub(crate) async fn append_empty(&self, after: Mark, change: Move) -> Result<Appended> {
        self.append(after, Bytes::new(), change, &mut false).await
    }

    /// Writes the position after `after` and no other. `sent` is set before the first PUT.
    pub(crate) async fn append(
        &self,
        after: Mark,
        payload: Bytes,
        change: Move,
        sent: &mut bool,
    ) -> Result<Appended> {
        self.probe().await?;
        let mark = Mark { position: after.position + 1, id: self.ring.random(), ..after };
        // In a folder, a power cut could keep this entry and lose another's before it.
        let follows_another = self.state.lock().tail.head.author != self.id;
        if follows_another {
            self.ring.sync().await?;
        }
        let (mut is_read, mut failures) = (false, 0);
        loop {
            self.verify_if_overdue().await?;
            let is_current = {
                let tail = &self.state.lock().tail;
                if tail.head.mark != after {
                    break;
                }
                tail.is_current()
            };
            let has_room = self.has_room_for(mark.position);
            if !has_room && is_read {
                return Ok(Appended::Full);
            }
            let Some(vacancy) = self.ring.vacancy(mark.position).filter(|_| is_current && has_room)
            else {
                if is_read {
                    self.ring.back_off(failures).await;
                }
                self.catch_up(1..WIDEST_WINDOW).await?;
                is_read = true;
                continue;
            };
            let (header, request) = {
                let state = &mut *self.state.lock();
                let head = &state.tail.head;
                if head.mark != after {
                    break;
                }
                let mut header =
                    Header { mark, previous: after.id, author: self.id, ..head.clone() };
                state.folding.record(&mut header, payload.len(), &self.options);
                state.standing.record(self.id, &mut header, change, vacancy.knock);
                if header.line.len() >= LINE_FOR_RECAPS {
                    header.recap = state.tail.recap(mark.position, self.ring.recap_interval());
                }
                (header, state.freshness.send())
            };
            let condition = vacancy.clone();
            *sent = true;
            let failure =
                match self.ring.put(&Cell::Entry(header.clone(), payload.clone()), vacancy).await {
                    Ok(()) => {
                        self.absorb(header, payload)?;
                        // The position was free, so all that was acknowledged before lies before it.
                        self.state.lock().freshness.found_end(request);
                        return Ok(Appended::Landed(mark));
                    }
                    Err(failure) => failure,
                };
            self.catch_up(2..WIDEST_WINDOW).await?;
            is_read = true;
            if matches!(failure, Unacknowledged::Refused) && self.has_bug(Bug::RefusedMeansLost) {
                return Ok(Appended::Lost);
            }
            if self.state.lock().tail.head.mark != after {
                break;
            }
            match failure {
                Unacknowledged::Failed(error)
                    if error.kind() != Kind::Unavailable && failures + 1 >= FORBIDDEN_ATTEMPTS =>
                {
                    return Err(error);
                }
                // A stub has changed the cell, which is no reason to wait.
                Unacknowledged::Refused if self.ring.vacancy(mark.position) != Some(condition) => {}
                _ => self.ring.back_off(failures).await,
            }
            failures = failures.saturating_add(1);
        }
        if *sent { self.outcome(mark).await } else { Ok(Appended::Lost) }
    }

    /// Whose entry has the position of `mark`, which has been written.
    async fn outcome(&self, mark: Mark) -> Result<Appended> {
        match self.links(mark.position..mark.position + 1).await?.pop().flatten() {
            Some(link) if link.entry.mark == mark => {
                // A folder's PUT may have failed between its rename and its last fsync.
                self.ring.sync().await?;
                Ok(Appended::Landed(mark))
            }
            Some(_) => Ok(Appended::Lost),
            None if self.has_bug(Bug::GoneMeansLost) => Ok(Appended::Lost),
            None => Ok(Appended::Gone),
        }
    }
}
