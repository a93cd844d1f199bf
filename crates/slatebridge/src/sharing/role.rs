//! The writer's role: waiting for a turn, fencing, and stepping down.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures::future::BoxFuture;
use slatedb::WriteBatch;
use tokio::time::{Instant, timeout};

use super::Shared;
use super::queue::QueueEntry;
use super::tidy::Tidier;
use crate::{Database, Result};

/// A turn runs from its first commit for a multiple of what the takeover cost,
/// within these bounds, so that handovers stay a small part of the time.
const SHORTEST_TURN: Duration = Duration::from_millis(500);
const LONGEST_TURN: Duration = Duration::from_secs(3);
const TURN_PER_TAKEOVER: u32 = 5;
/// A turn ends early when no commit has come for this long, or for as long as a takeover.
const IDLE: Duration = Duration::from_millis(150);
/// No waiting for a retry keeps a turn beyond this.
const LONGEST_HOLD: Duration = Duration::from_secs(6);
/// A takeover or a write that hangs for this long forfeits the turn. A write
/// gets more for its size, and each forfeit doubles the time, so that work which
/// is only slow is not fenced again and again.
const STALL: Duration = Duration::from_secs(4);
const SLOWEST_BYTES_PER_SECOND: u64 = 4 << 20;
/// How long the next in line waits for this writer to flush its memtable.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(1);

/// SlateDB's writer, for as long as no other process has fenced it.
pub struct Writer {
    pub(super) db: Database,
    /// The id of its fence in the WAL.
    pub(super) fence: u64,
    /// Whether the process has taken note of everything in the WAL up to this writer's end.
    settled: AtomicBool,
}

impl Writer {
    /// As [`Database::flush_memtable`].
    #[doc(hidden)]
    pub fn flush_memtable(&self) -> BoxFuture<'_, Result<()>> {
        self.db.flush_memtable()
    }

    pub(super) fn is_live(&self, shared: &Shared) -> bool {
        self.db.engine.check_running().is_ok() && shared.last_fence.load(SeqCst) <= self.fence
    }

    /// The writer's last WAL object, unless a write is in flight or unaccounted for.
    pub(super) fn settled_wal(&self) -> Option<u64> {
        let wal = &self.db.engine.objects.wal;
        // In this order, a write that the id includes has either been noted or is seen to be pending.
        let last = wal.last_id();
        (self.settled.load(SeqCst) && !wal.in_doubt()).then_some(last)
    }
}

struct Turn {
    ticket: QueueEntry,
    began: Instant,
    takeover: Duration,
    first_commit: Option<Instant>,
    ends: Instant,
}

/// One process's claim to be the writer.
///
/// A writer whose turn ends with no one waiting leaves the queue but stays the
/// writer, so a process on its own pays nothing for sharing. Whoever comes next
/// finds the queue empty, and fences it.
pub struct Role {
    shared: Arc<Shared>,
    turn: Option<Turn>,
    /// How many turns in a row were lost to slow work.
    forfeits: u32,
    tidier: Tidier,
}

impl Role {
    /// Claims nothing yet.
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { tidier: Tidier::start(shared.clone()), shared, turn: None, forfeits: 0 }
    }

    /// The writer, unless this process has none or knows that it was displaced.
    pub fn writer(&self) -> Option<Arc<Writer>> {
        self.shared.live_writer()
    }

    /// Waits until every process that came earlier has had its turn. Fences no one.
    pub async fn wait_for_turn(&mut self) -> Result<()> {
        if self.shared.writer.lock().is_some() {
            self.step_down().await;
        }
        if self.turn.is_none() {
            let ticket = QueueEntry::wait_in(&self.shared, "turns").await?;
            let began = Instant::now();
            let takeover = Duration::ZERO;
            self.turn = Some(Turn { ticket, began, takeover, first_commit: None, ends: began });
        }
        self.allow(Duration::ZERO);
        Ok(())
    }

    /// Keeps the others waiting for work that should take `time`.
    fn allow(&self, time: Duration) {
        if let Some(turn) = &self.turn {
            turn.ticket.lease((STALL + time) * (1 << self.forfeits.min(6)));
        }
    }

    /// Waits for a turn and fences the present writer. Read what was missed from
    /// the new writer's view, then [`settle`](Self::settle).
    pub fn take_over(&mut self) -> BoxFuture<'_, Result<Arc<Writer>>> {
        Box::pin(async move {
            self.wait_for_turn().await?;
            let began = Instant::now();
            // A writer lasts too short a time to compact: see `tidy`.
            let mut config = self.shared.config.clone();
            config.engine.compactor_options = None;
            config.engine.garbage_collector_options = None;
            let db = Database::open(self.shared.monitored.clone(), &config).await?;
            let fence = db.engine.objects.wal.last_id();
            let writer = Arc::new(Writer { db, fence, settled: AtomicBool::new(false) });
            *self.shared.writer.lock() = Some(writer.clone());
            self.shared.reader.lock().take();
            if let Some(turn) = &mut self.turn {
                turn.takeover = began.elapsed();
                turn.ends = Instant::now() + IDLE;
            }
            Ok(writer)
        })
    }

    /// Stores `batch` atomically, with one PUT. After any error, only what a
    /// later writer reads tells whether it landed. Follow with [`settle`](Self::settle).
    pub async fn write(&mut self, writer: &Writer, batch: WriteBatch, bytes: usize) -> Result<()> {
        self.allow(Duration::from_secs(bytes as u64 / SLOWEST_BYTES_PER_SECOND));
        writer.settled.store(false, SeqCst);
        writer.db.submit(batch, bytes).await?.durable().await?;
        self.forfeits = 0;
        Ok(())
    }

    /// Declares that the process has taken note of all that `writer` holds, so
    /// that its tail need not read it.
    pub fn settle(&self, writer: &Writer) {
        self.shared.own_wal.fetch_max(writer.db.engine.objects.wal.last_id(), SeqCst);
        writer.settled.store(true, SeqCst);
        self.tidier.consider(writer);
    }

    /// Starts the turn's clock, or shows that the turn is still in use.
    pub fn note_commit(&mut self) {
        if let Some(turn) = &mut self.turn {
            let now = Instant::now();
            // The last in a long queue must still get its turn well before its deadline.
            let share = self.shared.config.timeout / 3 / (turn.ticket.behind + 1);
            let length =
                (turn.takeover * TURN_PER_TAKEOVER).min(share).clamp(SHORTEST_TURN, LONGEST_TURN);
            let first = *turn.first_commit.get_or_insert(now);
            turn.ends = (first + length).min(now + IDLE.max(turn.takeover));
        }
    }

    /// Keeps the turn for a commit that is expected within `wait`.
    pub fn hold(&mut self, wait: Duration) {
        self.allow(wait);
        if let Some(turn) = &mut self.turn {
            turn.ends = (Instant::now() + wait).min(turn.began + turn.takeover + LONGEST_HOLD);
        }
    }

    /// When to call [`end_turn`](Self::end_turn), if this process has the turn.
    pub fn turn_ends(&self) -> Option<Instant> {
        self.turn.as_ref().map(|turn| turn.ends)
    }

    /// Leaves the queue, and steps down if another process is waiting.
    pub async fn end_turn(&mut self) {
        if let Some(turn) = &self.turn
            && turn.ticket.has_company().await
        {
            self.step_down().await;
        }
        self.turn = None;
    }

    /// Closes the writer and leaves the queue.
    pub async fn step_down(&mut self) {
        let turn = self.turn.take();
        self.forfeits += u32::from(turn.as_ref().is_some_and(|turn| turn.ticket.has_lapsed()));
        let Some(writer) = self.shared.writer.lock().take() else { return };
        let (closed, closing) = tokio::sync::oneshot::channel();
        let live = writer.is_live(&self.shared);
        self.shared.tasks.spawn(async move {
            let _ = writer.db.close().await;
            let _ = closed.send(writer);
        });
        if live && let Ok(Ok(writer)) = timeout(HANDOVER_PATIENCE, closing).await {
            self.tidier.consider(&writer);
        }
    }

    /// Steps down, and gives a compaction that is due a little time.
    pub async fn close(mut self) {
        self.step_down().await;
        self.tidier.finish().await;
    }
}
