//! The log alone, under callers whose whole state is the list of their commits. It costs
//! little, so it goes round the smallest rings many times. A fold is one atomic step.

use std::sync::Arc;
use std::time::Duration;

use bytes::Buf;
use futures::future::join_all;
use parking_lot::Mutex;
use slatebridge_log::{Appended, Entry, Fold, Log, Mark, Read, Turn};
use tokio::time::timeout;

use super::{Budget, LONE_ATTEMPTS, is_lone_commit, run_processes};
use crate::client::Client;
use crate::world::{World, must, require};

const TRANSACTIONS: u64 = 14;
const WORK: Duration = Duration::from_millis(50);

#[derive(Clone)]
struct State {
    mark: Mark,
    commits: Vec<u64>,
}

/// What the callers keep outside the log.
struct Outside {
    world: Arc<World>,
    fold: Mutex<State>,
    /// Some process's state, of any age.
    snapshot: Mutex<State>,
    /// Commits whose callers stopped waiting.
    in_doubt: Mutex<Vec<u64>>,
}

struct Caller<'a> {
    outside: &'a Outside,
    client: &'a Client,
    log: Log,
    state: Mutex<State>,
}

pub async fn run(world: &Arc<World>) {
    let empty = State { mark: Mark::origin(world.seed()), commits: Vec::new() };
    world.bucket.lock().folded = Some(0);
    let (fold, snapshot) = (empty.clone().into(), empty.into());
    let outside = Outside { world: world.clone(), fold, snapshot, in_doubt: Mutex::default() };
    run_processes(world, TRANSACTIONS, async |client, budget| {
        let caller = Caller::open(&outside, client).await;
        join_all((0..world.number(1..4)).map(|_| caller.work(budget))).await;
        if world.chance(0.7) {
            caller.log.close().await;
        }
    })
    .await;

    let client = Client::new(world, "last".into(), false);
    let caller = Caller::open(&outside, &client).await;
    while caller.settle_one().await {}
    let mut was_lone = false;
    // The first commits clear the line and fill the ring, and the watch may look in between.
    for _ in 0..LONE_ATTEMPTS {
        caller.fold().await;
        client.take_requests();
        caller.begin(None).await;
        let commit = world.ledger.lock().new_commit();
        require!(caller.append(must(caller.log.turn().await), commit).await, "a lone commit lost");
        world.ledger.lock().acknowledge(commit);
        was_lone = is_lone_commit(&client.take_requests());
        if was_lone {
            break;
        }
    }
    require!(was_lone, "a lone commit is never one GET and one PUT");
    Caller::open(&outside, &Client::new(world, "reader".into(), true)).await;
}

impl<'a> Caller<'a> {
    async fn open(outside: &'a Outside, client: &'a Client) -> Self {
        let start = if outside.world.chance(0.5) { &outside.fold } else { &outside.snapshot };
        let (state, (store, options)) = (start.lock().clone().into(), client.surroundings());
        let caller = Self { outside, client, log: Log::open(store, options), state };
        caller.begin(None).await;
        caller
    }

    fn mark(&self) -> Mark {
        self.state.lock().mark
    }

    fn apply(&self, entries: Vec<Entry>) {
        let state = &mut *self.state.lock();
        for Entry { mark, mut payload } in entries {
            if mark.position > state.mark.position {
                require!(mark.position == state.mark.position + 1, "a read skipped an entry");
                state.mark = mark;
                state.commits.extend(payload.try_get_u64());
            }
        }
    }

    async fn catch_up(&self, turn: Option<&Turn>) {
        loop {
            let after = self.mark();
            match must(turn.map_or_else(|| self.log.read(after), |turn| turn.read(after)).await) {
                Read::End(entries) => return self.apply(entries),
                Read::More(entries) => self.apply(entries),
                Read::Gone => {
                    let fold = self.outside.fold.lock().clone();
                    let position = after.position + 1;
                    require!(fold.mark.position >= position, "entry {position} is nowhere");
                    self.outside.world.pause(WORK).await;
                    self.log.note_folded(fold.mark.position);
                    let state = &mut *self.state.lock();
                    if fold.mark.position > state.mark.position {
                        *state = fold;
                    }
                }
            }
        }
    }

    async fn begin(&self, work: Option<Duration>) -> Option<Turn> {
        let ledger = &self.outside.world.ledger;
        let promised = ledger.lock().promised();
        let turn = match work {
            Some(work) => Some(must(self.log.reserve(work).await)),
            None => None,
        };
        self.catch_up(turn.as_ref()).await;
        ledger.lock().observe(&self.state.lock().commits, promised);
        turn
    }

    async fn work(&self, budget: &Budget) {
        let world = &self.outside.world;
        let thought = world.span(Duration::from_secs(2));
        while budget.take() {
            let writes = !self.client.is_read_only();
            let turn = self.begin((writes && world.chance(0.3)).then_some(WORK)).await;
            world.pause(WORK).await;
            if writes {
                self.commit(turn).await;
                self.look_after_the_log().await;
            }
            if world.chance(0.1) {
                return;
            }
            world.pause(thought).await;
        }
    }

    async fn commit(&self, turn: Option<Turn>) {
        let world = &self.outside.world;
        let commit = world.ledger.lock().new_commit();
        let is_impatient = world.strikes(world.faults.impatience);
        let patience = if is_impatient { world.span(world.latency * 8) } else { Duration::MAX };
        let attempt = async {
            let turn = match turn {
                Some(turn) => turn,
                None => must(self.log.turn().await),
            };
            self.append(turn, commit).await
        };
        let landed = timeout(patience, attempt).await;
        self.client.note(format_args!("commit {commit}: {landed:?}"));
        match landed {
            Ok(true) => world.ledger.lock().acknowledge(commit),
            Ok(false) => world.ledger.lock().refuse(commit),
            Err(_) => self.outside.in_doubt.lock().push(commit),
        }
    }

    /// False if it gives up after a lost race, as after a conflict.
    async fn append(&self, mut turn: Turn, commit: u64) -> bool {
        let world = &self.outside.world;
        loop {
            self.apply(self.log.known(self.mark()));
            if self.mark() != self.log.head() {
                self.catch_up(None).await;
            }
            match must(turn.append(self.mark(), commit.to_be_bytes().to_vec().into()).await) {
                Appended::Landed(_) => return true,
                Appended::Lost if world.strikes(0.3) => return false,
                Appended::Lost => {}
                Appended::Full => {
                    self.catch_up(None).await;
                    self.fold().await;
                }
                Appended::Gone => {
                    self.catch_up(None).await;
                    if self.state.lock().commits.contains(&commit) {
                        return true;
                    }
                }
            }
            must(turn.renew().await);
        }
    }

    async fn fold(&self) {
        let (world, state) = (&self.outside.world, self.state.lock().clone());
        world.pause(WORK).await;
        let position = {
            let fold = &mut *self.outside.fold.lock();
            if state.mark.position > fold.mark.position {
                *fold = state;
            }
            fold.mark.position
        };
        world.bucket.lock().folded = Some(position);
        self.client.note(format_args!("folds up to {position}"));
        self.log.note_folded(position);
    }

    async fn look_after_the_log(&self) {
        let world = &self.outside.world;
        self.apply(self.log.known(self.mark()));
        if self.log.fold_due() != Fold::NotDue && world.chance(0.7) {
            self.fold().await;
            if world.chance(0.4) {
                must(self.log.expire(self.log.folded()).await);
            }
            if world.chance(0.4) {
                must(self.log.announce().await);
            }
        }
        if world.chance(0.2) {
            *self.outside.snapshot.lock() = self.state.lock().clone();
        }
        if world.chance(0.7) {
            self.settle_one().await;
        }
    }

    /// False if no commit is in doubt.
    async fn settle_one(&self) -> bool {
        let Some(commit) = self.outside.in_doubt.lock().pop() else { return false };
        while !must(self.log.settle().await) {
            self.catch_up(None).await;
            self.fold().await;
        }
        self.catch_up(None).await;
        let landed = self.state.lock().commits.contains(&commit);
        self.client.note(format_args!("settles {commit}: {landed}"));
        let ledger = &mut self.outside.world.ledger.lock();
        if landed {
            ledger.acknowledge(commit)
        } else {
            ledger.refuse(commit)
        }
        true
    }
}
