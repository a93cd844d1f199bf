//! Whole table stores: the log, commits, folds into SlateDB, sweeps, and the migration.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use parking_lot::Mutex;
use slatebridge::object_store::path::Path;
use slatebridge::{Code, Config, Kind};
use slatebridge_tables::{Error, Fate, Options, Outcome, Result, TableStore, Token, Transaction};
use tokio::time::{Instant, sleep, timeout};

use super::format1::OldProcess;
use super::workload::{self, Contents, Intents};
use super::{Budget, LONE_ATTEMPTS, is_lone_commit, run_processes};
use crate::client::Client;
use crate::world::{World, fail, must, require};

const TRANSACTIONS: u64 = 6;
const WORK: Duration = Duration::from_millis(50);
/// One dates the last garbage, one deletes it, and one finds the orphans that this has made sure.
const SWEEPS: u32 = 3;
/// Longer than any run.
const FOR_EVER: Duration = Duration::from_secs(24 * 3600);

struct Run {
    world: Arc<World>,
    retention: Duration,
    intents: Mutex<Intents>,
    /// Commits of unknown outcome.
    in_doubt: Mutex<Vec<(u64, Token)>>,
    /// Tokens of acknowledged commits, in either format.
    landed: Mutex<Vec<Token>>,
}

pub async fn run(world: &Arc<World>) {
    let retention =
        [Duration::from_millis(500), Duration::from_secs(5), FOR_EVER][world.number(0..3) as usize];
    let (intents, in_doubt, landed) = Default::default();
    let run = Run { world: world.clone(), retention, intents, in_doubt, landed };
    let processes = async {
        // The older release may have the store to itself for a while.
        world.pause(Duration::from_secs(5)).await;
        run_processes(world, TRANSACTIONS, async |client, budget| run.live(client, budget).await)
            .await;
    };
    let audit = async {
        sleep(Duration::from_millis(world.number(0..10_000))).await;
        run.audit().await;
    };
    futures::join!(processes, run.live_in_format_1(), audit);
    let is_swept = run.finish().await;
    let needed = run.audit().await;
    for object in world.bucket.lock().list(&"blobs".into()) {
        let is_needed = needed.contains(&object.location);
        require!(
            is_needed || !is_swept,
            "{} is garbage, and outlasts every sweep",
            object.location
        );
    }
}

impl Run {
    async fn open(&self, client: &Client) -> Result<TableStore> {
        let (store, log) = client.surroundings();
        let cache_bytes = if self.world.chance(0.3) { 0 } else { 8 << 20 };
        let (read_only, retention) = (client.is_read_only(), self.retention);
        let options = Options { read_only, retention, cache_bytes, ..Options::default() };
        TableStore::open_with(store, &Config::default(), options, log).await
    }

    /// Fails the run, unless faults or rivals explain the error of a call that began at `since`.
    fn excuse(&self, client: &Client, error: &Error, since: Instant) {
        client.note(format_args!("error: {error}"));
        let is_explained = match error {
            Error::Conflict(_) => true,
            Error::SnapshotTooOld => since.elapsed() >= self.retention,
            Error::Store(error) => {
                error.kind() == Kind::Unavailable && self.world.had_faults_since(since)
            }
            _ => false,
        };
        require!(is_explained, "unexpected error: {error}");
    }

    async fn live(&self, client: &Client, budget: &Budget) {
        let (world, began) = (&self.world, Instant::now());
        let was_created = world.ledger.lock().acknowledged() > 0;
        let store = match self.open(client).await {
            Ok(store) => store,
            Err(Error::NotFound(_)) if client.is_read_only() && !was_created => return,
            Err(error) => return self.excuse(client, &error, began),
        };
        let connection = async || {
            let thought = world.span(Duration::from_secs(2));
            while budget.take() {
                self.transact(client, &store).await;
                if world.chance(0.15) {
                    return;
                }
                world.pause(thought).await;
            }
        };
        join_all((0..world.number(1..3)).map(|_| connection())).await;
        if world.chance(0.6) {
            let began = Instant::now();
            store.close().await.unwrap_or_else(|error| self.excuse(client, &error, began));
        }
    }

    async fn live_in_format_1(&self) {
        if self.world.chance(0.65) {
            return;
        }
        let client = Client::new(&self.world, "old".into(), false);
        let life = async {
            let mut process = OldProcess::new(&self.world, &client);
            for _ in 0..6 {
                let Some(token) = process.commit().await else { break };
                self.landed.lock().push(token);
                self.world.pause(Duration::from_secs(5)).await;
            }
        };
        client.live(life).await;
    }

    async fn begin(&self, store: &TableStore, is_retry: bool) -> Result<(Transaction, Contents)> {
        let promised = self.world.ledger.lock().promised();
        let txn = if is_retry { store.begin_in_turn(WORK).await? } else { store.begin().await? };
        if self.world.strikes(0.1) {
            self.world.pause(Duration::from_secs(6)).await;
        }
        let contents = workload::read(&txn, &self.intents).await?;
        self.world.ledger.lock().observe(&contents.journal, promised);
        Ok((txn, contents))
    }

    /// One transaction, which is tried again after a conflict as DuckLake would.
    async fn transact(&self, client: &Client, store: &TableStore) {
        for attempt in 0..3 {
            let began = Instant::now();
            let Err(error) = self.attempt(client, store, attempt > 0).await else { break };
            self.excuse(client, &error, began);
            if !matches!(error, Error::Conflict(_)) {
                break;
            }
            self.world.pause(Duration::from_millis(100)).await;
        }
        let doubt = self.in_doubt.lock().pop();
        if let Some((commit, token)) = doubt {
            self.settle(client, store, commit, token).await;
        }
    }

    async fn attempt(&self, client: &Client, store: &TableStore, is_retry: bool) -> Result<()> {
        let world = &self.world;
        let (txn, seen) = self.begin(store, is_retry).await?;
        if client.is_read_only() {
            return Ok(());
        }
        let commit = world.ledger.lock().new_commit();
        workload::write(&txn, &seen, commit, &self.intents, world).await?;
        world.pause(WORK).await;
        let is_impatient = world.strikes(world.faults.impatience);
        let patience = if is_impatient { world.span(world.latency * 8) } else { Duration::MAX };
        let result = timeout(patience, txn.commit()).await;
        let fate = txn.fate();
        client.note(format_args!("commit {commit}: {fate:?}"));
        let agrees = match &result {
            Err(_) => true,
            Ok(Ok(())) => fate == Fate::Landed,
            Ok(Err(Error::Store(error))) if error.code() == Code::CommitOutcomeUnknown => {
                fate != Fate::NotLanded
            }
            Ok(Err(_)) => fate == Fate::NotLanded,
        };
        require!(agrees, "commit {commit} gave {result:?}, but its fate is {fate:?}");
        match fate {
            Fate::Landed => {
                world.ledger.lock().acknowledge(commit);
                self.landed.lock().extend(txn.token());
            }
            Fate::NotLanded => world.ledger.lock().refuse(commit),
            Fate::Unknown(token) => self.in_doubt.lock().push((commit, token)),
        }
        match result {
            // The record that would tell has been trimmed.
            Ok(Err(_)) if matches!(fate, Fate::Unknown(_)) && self.retention < FOR_EVER => Ok(()),
            result => result.unwrap_or(Ok(())),
        }
    }

    async fn settle(&self, client: &Client, store: &TableStore, commit: u64, token: Token) {
        let began = Instant::now();
        let outcome = store.outcome(token).await;
        client.note(format_args!("settles {commit}: {outcome:?}"));
        match outcome {
            Ok(Outcome::Landed) => self.world.ledger.lock().acknowledge(commit),
            Ok(Outcome::NotLanded) => self.world.ledger.lock().refuse(commit),
            Ok(Outcome::Unknown) if client.is_read_only() => {
                self.in_doubt.lock().push((commit, token))
            }
            Ok(Outcome::Unknown) => {
                require!(self.retention < FOR_EVER, "{token} cannot be settled")
            }
            Err(error) => self.excuse(client, &error, began),
        }
    }

    /// Opens a copy of the bucket as it is at one instant. With or without `snapshot`, it must
    /// hold every commit: what has left the ring is in SlateDB, and so is every blob.
    /// Returns the objects that the newest version refers to.
    async fn audit(&self) -> BTreeSet<Path> {
        let (mut copy, promised) =
            (self.world.bucket.lock().clone(), self.world.ledger.lock().promised());
        if self.world.ledger.lock().acknowledged() == 0 {
            return BTreeSet::new();
        }
        if self.world.chance(0.7) {
            copy.delete(&"snapshot".into());
        }
        let client = Client::of_copy(&self.world, copy);
        let audit = async {
            let store = self.open(&client).await?;
            let contents = workload::read(&store.begin().await?, &self.intents).await?;
            let (requests, needed) = (client.take_requests(), store.needed().await?.current);
            store.close().await.map(|()| (contents, requests, needed))
        };
        let (contents, requests, needed) =
            audit.await.unwrap_or_else(|error| fail(format_args!("the audit: {error}")));
        self.world.ledger.lock().observe(&contents.journal, promised);
        // A backup copies just these. Reading shows fewer, as an empty table's blobs are not read.
        for request in requests {
            let blob = request.strip_prefix("GET ").filter(|path| path.starts_with("blobs/"));
            require!(
                blob.is_none_or(|blob| needed.contains(&blob.into())),
                "{request} is unlisted"
            );
        }
        needed
    }

    /// With no faults and no rivals, everything can be settled, and commits are cheap.
    /// True if it has also given all garbage the time to go.
    async fn finish(&self) -> bool {
        let client = Client::new(&self.world, "last".into(), false);
        let store = must(self.open(&client).await);
        let in_doubt = std::mem::take(&mut *self.in_doubt.lock());
        for (commit, token) in in_doubt {
            self.settle(&client, &store, commit, token).await;
        }
        let mut was_lone = false;
        // The first commits clear the line, and upkeep may send requests in between.
        for _ in 0..LONE_ATTEMPTS {
            let (txn, seen) = must(self.begin(&store, false).await);
            let commit = self.world.ledger.lock().new_commit();
            must(workload::write(&txn, &seen, commit, &self.intents, &self.world).await);
            client.take_requests();
            must(store.begin().await);
            must(txn.commit().await);
            self.world.ledger.lock().acknowledge(commit);
            was_lone = is_lone_commit(&client.take_requests());
            if was_lone {
                break;
            }
            sleep(Duration::from_millis(self.world.number(1000..8000))).await;
        }
        require!(was_lone, "a lone commit is never one GET and one PUT");
        let landed = std::mem::take(&mut *self.landed.lock());
        for token in landed.iter().take(4).chain(landed.last()) {
            let outcome = must(store.outcome(*token).await);
            let is_trimmed = outcome == Outcome::Unknown && self.retention < FOR_EVER;
            require!(
                outcome == Outcome::Landed || is_trimmed,
                "{token} landed, but is {outcome:?}"
            );
        }
        let sweeps = self.retention < FOR_EVER && self.world.chance(0.3);
        for _ in 0..if sweeps { SWEEPS } else { 0 } {
            sleep(self.retention * 2 + Duration::from_secs(2)).await;
            // Settling appends an entry, which shows the store's time.
            let never_sent = must(format!("{}-{:032}", u32::MAX, 0).parse());
            require!(must(store.outcome(never_sent).await) == Outcome::NotLanded, "it landed");
            must(store.fold().await);
        }
        must(store.close().await);
        sweeps
    }
}
