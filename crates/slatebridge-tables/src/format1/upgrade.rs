//! Starting the log, in a store of format 1 or in a new one.
//!
//! Either must keep out the releases that write format 1, so it is done as one of their
//! writers. Each step is one atomic write, and whoever finds some undone goes on from there:
//!
//! 1. SlateDB gets the marker, a checkpoint at the log's origin, and a record of format 2.
//!    The marker stops those who open the store, and the record those who have.
//! 2. The log gets its first entry, which is empty.
//! 3. SlateDB's checkpoint moves to that entry, so that the loss of the log would show.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use slatebridge::sharing::{Role, View};
use slatebridge::slatedb::WriteBatch;
use slatebridge_log::{Mark, Turn};
use tokio::time::{sleep, timeout};

use crate::catalog::Catalog;
use crate::catalog::record::Record;
use crate::commit::Retry;
use crate::environment::millis;
use crate::format::v2::{Checkpoint, FOLD_KEY, FoldState};
use crate::format::{self, CHECKPOINT_KEY, Format, MARKER_KEY};
use crate::history::{History, stored_records};
use crate::maintenance::{PATIENCE, Urgency, write_snapshot};
use crate::{Error, Result};

/// How often a process that waits for SlateDB's writer looks whether another has done the work.
const POLL: Duration = Duration::from_millis(250);
/// The creator's first commit is expected to take this long. The log waits some more.
const CREATION_WORK: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Create,
    Upgrade,
    /// Only stops the commits of format 1 that are in flight.
    Fence,
}

/// Does what `purpose` says, unless another process has started the log. The process
/// that creates a store gets the first turn.
pub(crate) fn take_over(
    history: &Arc<History>,
    purpose: Purpose,
) -> BoxFuture<'_, Result<Option<Turn>>> {
    Box::pin(async move {
        let mut retry = Retry::default();
        loop {
            let mut writer = Takeover { history, role: Role::new(history.shared.clone()) };
            let result = writer.run(purpose).await;
            writer.role.step_down().await;
            match result {
                Ok(turn) => return Ok(turn),
                Err(error) => retry.after(history, error).await?,
            }
        }
    })
}

struct Takeover<'a> {
    history: &'a Arc<History>,
    role: Role,
}

impl Takeover<'_> {
    async fn run(&mut self, purpose: Purpose) -> Result<Option<Turn>> {
        let history = self.history;
        let done_by_another = async {
            while !history.is_anchored() {
                sleep(POLL).await;
                history.load_snapshot().await?;
            }
            Ok::<_, Error>(())
        };
        tokio::select! {
            biased;
            result = self.role.wait_for_turn() => result?,
            result = done_by_another => result?,
        }
        let exists = match purpose {
            Purpose::Create => history.load().await?,
            _ => history.refresh(Duration::ZERO).await.map(|()| true)?,
        };
        if history.is_anchored() || purpose == Purpose::Create && exists && !history.has_log() {
            return Ok(None);
        }

        if purpose != Purpose::Fence {
            // Or the upgrade could leave a store that no release can write to.
            history.log.check_store().await?;
        }
        let writer = self.role.take_over().await?;
        let view = View::of_writer(writer.clone());
        let found = history.load_view(&view, &history.latest()).await?;
        self.role.settle(&writer);
        if found.is_none() && purpose != Purpose::Create {
            return Err(Error::damaged("it was deleted or replaced; open it again"));
        } else if found == Some(Format::One) && purpose != Purpose::Upgrade {
            return Ok(None);
        } else if found != Some(Format::Two) {
            let (origin, batch, bytes) = first_batch(history, &view, found.is_some()).await?;
            self.role.write(&writer, batch, bytes).await?;
            history.head.lock().skip_to(origin, VecDeque::new())?;
        }

        history.refresh(Duration::ZERO).await?;
        let mut turn = None;
        if history.checkpoint()?.mark.position == 0 {
            match purpose {
                Purpose::Create => turn = Some(history.log.reserve(CREATION_WORK).await?),
                _ => drop(history.log.settle().await?),
            }
            history.catch_up().await?;
        }
        // Read in this order, a checkpoint that is not anchored has passed only empty entries.
        let checkpoint = history.checkpoint()?;
        if !history.is_anchored() {
            let state = FoldState { mark: checkpoint.mark, ..fold_state(history, &view).await? };
            let mut batch = WriteBatch::new();
            let bytes = put_checkpoint(&mut batch, &checkpoint, &state)?;
            history.log.sync().await?;
            self.role.write(&writer, batch, bytes).await?;
            history.head.lock().is_anchored = true;
            // Every attach inspects SlateDB, which takes longer with a WAL to read.
            let flush = timeout(PATIENCE, writer.flush_memtable());
            let _ = futures::join!(write_snapshot(history, Urgency::Background), flush);
        }
        Ok(turn)
    }
}

async fn first_batch(
    history: &History,
    view: &View,
    upgrades: bool,
) -> Result<(Checkpoint, WriteBatch, usize)> {
    let environment = &history.environment;
    let (mut catalog, mut batch) = (Catalog::clone(&history.latest()), WriteBatch::new());
    catalog.retention = millis(crate::store::first_retention(history.own_retention));
    let mark = Mark::origin(environment.nonce());
    let state = FoldState { mark, ..fold_state(history, view).await? };
    batch.put(MARKER_KEY, format::marker());
    if upgrades {
        let (version, token, time) = (catalog.version + 1, environment.uuid(), environment.now());
        let record = Record { version, token, time, changes: Arc::default(), garbage: Vec::new() };
        catalog.replay(&record)?;
        let key = format::record_key(version);
        batch.put(&key, format::encode(&key, &record)?);
    }
    let checkpoint = Checkpoint { mark, catalog: Arc::new(catalog) };
    let bytes = put_checkpoint(&mut batch, &checkpoint, &state)?;
    Ok((checkpoint, batch, bytes))
}

/// Where the sweeps of format 1 stopped.
async fn fold_state(history: &History, view: &View) -> Result<FoldState> {
    let swept = history.latest().horizon.swept;
    let first = stored_records(view, 1..swept + 1).await?.first().map(|record| record.version);
    Ok(FoldState { swept, trimmed: first.map_or(swept, |first| first - 1), ..FoldState::default() })
}

fn put_checkpoint(
    batch: &mut WriteBatch,
    checkpoint: &Checkpoint,
    state: &FoldState,
) -> Result<usize> {
    let value = format::encode(CHECKPOINT_KEY, checkpoint)?;
    let (version, mut state) = (checkpoint.catalog.version, state.clone());
    if version > 0 {
        let key = format::base_key(version);
        batch.put(&key, format::encode(&key, &*checkpoint.catalog)?);
        state.bases.push(version);
    }
    batch.put(FOLD_KEY, format::encode(FOLD_KEY, &state)?);
    batch.put(CHECKPOINT_KEY, &value);
    Ok(value.len())
}
