//! The fold's bookkeeping: how far it has got, who does the next, and erasing what it holds.

use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt, stream};
use slatebridge::{Kind, Result};

use crate::cell::{Cell, Claim, Header};
use crate::handle::Process;
use crate::line::Move;
use crate::ring::{Slot, Unacknowledged};
use crate::{Appended, Log, Mark, Options};

/// A fold is due each time the log has gone this share of the way round the ring,
const FOLDS_PER_LAP: u64 = 16;
/// or has taken this many bytes.
const FOLD_BYTES: u64 = 16 << 20;
/// When the next fold is due, an unfinished claim lapses if it is this many milliseconds old,
const CLAIM_MILLIS: u64 = 10_000;
/// and whatever the clocks say, once this many are due.
const CLAIM_FOLDS: u64 = 4;
const PARALLEL_STUBS: usize = 16;

/// Whether this process should fold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fold {
    /// No fold is due, or another process has claimed it.
    #[default]
    NotDue,
    /// One of its entries claimed the fold. Fold in the background, and before closing.
    Claimed,
    /// It has the claim, and earlier claimants did not finish. Fold before the next
    /// append, or a series of processes that never close would fill the ring.
    Overdue,
}

/// What this process knows, which may be more than the log has been told.
#[derive(Default)]
pub(crate) struct Folding {
    pub(crate) folded: u64,
    expired: u64,
    due: Fold,
}

impl Folding {
    /// Learns from `new`, which replaces `old` as the head.
    pub(crate) fn observe(&mut self, old: &Header, new: &Header, is_own: bool) {
        self.folded = self.folded.max(new.folded);
        self.expired = self.expired.max(new.expired);
        if is_own && new.claim.position == new.mark.position {
            self.due = if old.claim.position > new.folded { Fold::Overdue } else { Fold::Claimed };
        } else if new.claim.position != old.claim.position || new.claim.position <= self.folded {
            self.due = Fold::NotDue;
        }
    }

    /// Brings the header of a new entry up to date, and claims the fold in it if one is due.
    pub(crate) fn record(&self, header: &mut Header, payload: usize, options: &Options) {
        let (position, claim) = (header.mark.position, header.claim);
        header.folded = self.folded.min(position - 1);
        header.expired = self.expired.min(header.folded);
        header.claim.bytes = claim.bytes.saturating_add(payload as u64);
        let interval = (options.ring / FOLDS_PER_LAP).max(1);
        let entries = position - claim.position.max(header.folded);
        let due = (entries / interval).max(header.claim.bytes / FOLD_BYTES);
        // The author of an empty entry does not ask whether it should fold.
        if due == 0 || payload == 0 {
            return;
        }
        let time = (options.clock)();
        let is_finished = claim.position <= header.folded;
        if is_finished || due >= CLAIM_FOLDS || time.abs_diff(claim.time) >= CLAIM_MILLIS {
            header.claim = Claim { position, time, bytes: 0 };
        }
    }
}

impl Log {
    /// Whether this process should fold. Ask after each append.
    pub fn fold_due(&self) -> Fold {
        self.process.state.lock().folding.due
    }

    /// The position up to which entries are known to be folded.
    pub fn folded(&self) -> u64 {
        self.process.state.lock().folding.folded
    }

    /// Notes that entries up to `position` are folded, durably and for every reader
    /// that opens from now on, so their cells may be reused. If that covers this
    /// process's claim, it ends it. The next entry tells the others.
    pub fn note_folded(&self, position: u64) {
        self.process.update(|state| {
            let folding = &mut state.folding;
            folding.folded = folding.folded.max(position);
            if folding.folded >= state.tail.head.claim.position {
                folding.due = Fold::NotDue;
            }
        });
    }

    /// Tells the others of [`Log::note_folded`] and [`Log::expire`] now, with an
    /// empty entry, unless an entry has done so.
    pub fn announce(&self) -> BoxFuture<'_, Result<()>> {
        let process = &self.process;
        Box::pin(process.guarded(async move {
            let (folded, expired) = {
                let state = process.state.lock();
                // A fold may be ahead of what this process has read, but then others know of it.
                let folded = state.folding.folded.min(state.tail.head.mark.position);
                (folded, state.folding.expired.min(folded))
            };
            loop {
                let head = process.state.lock().tail.head.clone();
                if head.folded >= folded && head.expired >= expired {
                    return Ok(());
                }
                process.check_writable()?;
                // If the ring is full even so, whoever appends next folds, and learns it there.
                if process.append_empty(head.mark, Move::Stay).await? == Appended::Full {
                    return Ok(());
                }
            }
        }))
    }

    /// Erases the payloads of folded entries up to `position`, apart from the log's
    /// newest entry. It costs up to two requests for each that is still in the ring, and
    /// goes on from where the last call of any process was announced to have ended.
    pub fn expire(&self, position: u64) -> BoxFuture<'_, Result<()>> {
        let process = &self.process;
        Box::pin(process.guarded(async move {
            process.check_writable()?;
            process.probe().await?;
            let head = self.head();
            let positions = {
                let folding = &process.state.lock().folding;
                let first =
                    folding.expired.max(head.position.saturating_sub(process.ring.size)) + 1;
                first..(position.min(folding.folded) + 1).min(head.position)
            };
            let erase = |position| async move {
                process.erase(Mark { position, ..head }).await.map(|()| position)
            };
            let mut erased = stream::iter(positions).map(erase).buffered(PARALLEL_STUBS);
            while let Some(position) = erased.try_next().await? {
                let folding = &mut process.state.lock().folding;
                folding.expired = folding.expired.max(position);
            }
            Ok(())
        }))
    }
}

impl Process {
    /// Puts a stub over the folded entry at `mark.position`, unless it is gone.
    async fn erase(&self, mark: Mark) -> Result<()> {
        let next_lap = mark.position + self.ring.size;
        for failures in 0.. {
            if failures > 0 || !self.ring.was_seen_holding(mark.position) {
                match self.ring.get(mark.position).await? {
                    Slot::Taken(..) => {}
                    Slot::Gone { .. } => break,
                    Slot::Free(_) => return Err(self.ring.lost(mark.position)),
                }
            }
            let vacancy = self.ring.vacancy(next_lap);
            // A stub with a knock has erased the entry already.
            let Some(vacancy) = vacancy.filter(|vacancy| vacancy.knock.is_none()) else { break };
            let mark = Mark { position: next_lap, id: self.ring.random(), ..mark };
            match self.ring.put(&Cell::Stub { mark, knock: None }, vacancy).await {
                Ok(()) => break,
                Err(Unacknowledged::Failed(error)) if error.kind() != Kind::Unavailable => {
                    return Err(error);
                }
                Err(Unacknowledged::Refused) if failures == 0 => {}
                Err(_) => self.ring.back_off(failures).await,
            }
        }
        Ok(())
    }
}
