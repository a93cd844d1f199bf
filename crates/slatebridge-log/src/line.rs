//! The line: which process may append, and what each entry does to it.
//!
//! While the line is empty anyone appends. Otherwise only its head does, apart from
//! the log's own entries. None of this bears on safety.

use std::time::Duration;

use tokio::time::Instant;

use crate::cell::{Header, Ticket};

/// The turns of a whole line take about this long,
const ROUND: Duration = Duration::from_millis(3400);
/// and one at most this.
const LONGEST_TURN: Duration = Duration::from_millis(250);
/// A head is dropped after this much silence, and twice the time that its work takes.
const SILENCE: Duration = Duration::from_secs(1);
/// The same for a head that has kept the turn, and so is expected back at once.
const SILENCE_AFTER_COMMIT: Duration = Duration::from_millis(300);
/// Each drop in a row doubles a process's patience, this many times at most.
const MOST_DOUBLINGS: u32 = 4;

/// In a shorter line no one is far from a turn, so all read every entry.
pub(crate) const LINE_FOR_RECAPS: usize = 3;

/// What an entry does to the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    Stay,
    Join,
    Leave,
    /// Drops all who are ahead of the author.
    DropAhead,
    /// The entry has a payload. With `more` to come, its author stays in line.
    Commit {
        more: bool,
    },
}

/// This process's relation to the line.
#[derive(Default)]
pub(crate) struct Standing {
    /// How long its work takes, from the start of a turn to the append.
    pub(crate) work: Duration,
    /// Whether it has been committing back to back.
    pub(crate) is_busy: bool,
    /// The position of the stub that holds its ticket.
    pub(crate) knock: Option<u64>,
    /// When the line's head last changed or committed, as seen from here.
    pub(crate) progress: Option<Instant>,
    /// When another process was last seen to commit.
    pub(crate) rival: Option<Instant>,
    turn_began: Option<Instant>,
    drops: u32,
}

pub(crate) fn place(process: u64, line: &[Ticket]) -> Option<usize> {
    line.iter().position(|ticket| ticket.process == process)
}

pub(crate) fn patience(work: Duration) -> Duration {
    SILENCE.saturating_add(work.saturating_mul(2))
}

fn turn_length(line: usize) -> Duration {
    LONGEST_TURN.min(ROUND / line.max(1) as u32)
}

fn millis(time: Duration) -> u32 {
    time.as_millis().try_into().unwrap_or(u32::MAX)
}

impl Standing {
    pub(crate) fn patience(&self) -> Duration {
        patience(self.work).saturating_mul(1 << self.drops.min(MOST_DOUBLINGS))
    }

    pub(crate) fn ticket(&self, process: u64, line: usize) -> Ticket {
        let stay = if self.is_busy { turn_length(line) } else { Duration::ZERO };
        Ticket { process, patience: millis(self.patience()), stay: millis(stay) }
    }

    /// Learns from `new`, which replaces `old` as the log's head.
    pub(crate) fn observe(&mut self, process: u64, old: &Header, new: &Header, has_payload: bool) {
        let (now, is_own) = (Instant::now(), new.author == process);
        let first = |header: &Header| header.line.first().map(|ticket| ticket.process);
        if has_payload || first(old) != first(new) {
            self.progress = Some(now);
        }
        if has_payload && is_own {
            self.drops = 0;
        } else if has_payload {
            self.rival = Some(now);
        }
        match (place(process, &old.line), place(process, &new.line)) {
            (Some(0), Some(0)) => {}
            (_, Some(0)) => self.turn_began = Some(now),
            (Some(_), None) if !is_own => self.drops += 1,
            _ => {}
        }
        let is_answered = |&at: &u64| at <= new.mark.position || new.void.contains(&at);
        self.knock = self.knock.filter(|at| !is_answered(at));
    }

    /// Changes the line in the header of a new entry, whose cell holds `knock`.
    pub(crate) fn record(
        &self,
        process: u64,
        header: &mut Header,
        change: Move,
        knock: Option<Ticket>,
    ) {
        let Header { mark, line, void, .. } = header;
        if let Some(knock) = knock
            && !void.contains(&mark.position)
            && place(knock.process, line).is_none()
        {
            line.push(knock);
        }
        if change != Move::Stay {
            // Or the knock would put this process in line when it may have gone.
            void.extend(self.knock);
        }
        void.retain(|&at| at > mark.position);

        let ticket = self.ticket(process, line.len());
        match (change, place(process, line)) {
            (Move::Join, None) => line.push(ticket),
            (Move::Leave, Some(at)) => _ = line.remove(at),
            (Move::DropAhead, Some(at)) => _ = line.drain(..at),
            (Move::Commit { more }, Some(at)) => {
                let spent = self.turn_began.map_or(Duration::MAX, |began| began.elapsed());
                let left = turn_length(line.len()).saturating_sub(spent);
                line.remove(at);
                // Alone it needs no place, and might exit without leaving it.
                if more && !line.is_empty() {
                    match at {
                        0 if left > self.work / 2 => {
                            let patience =
                                millis(self.patience() - (SILENCE - SILENCE_AFTER_COMMIT));
                            line.insert(0, Ticket { process, patience, stay: millis(left) });
                        }
                        _ => line.push(ticket),
                    }
                }
            }
            _ => {}
        }
    }
}
