//! Random transactions, savepoints, range drops, expiry and scans under compaction, against a `BTreeMap`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use futures::FutureExt;
use slatebridge::{
    ChangeKind, Code, Database, Feed, KeyRange, Order, Reader, Savepoint, Scan, Transaction,
};

use crate::{QUICK_COMPACTOR, Rig, rest, statistic};

type Key = Vec<u8>;
type Rows = BTreeMap<Key, Value>;

/// The clock is paused, and the test moves it on by this much at a time. A row expires half-way
/// between two such moves, so the seconds that upkeep takes never matter.
const TICK: Duration = Duration::from_hours(24);

#[derive(Clone)]
struct Value {
    bytes: Vec<u8>,
    /// The tick at which it is gone.
    expiry: u32,
    /// For a write that is not committed yet, how many ticks it is to last.
    ttl: Option<u32>,
}

fn live(rows: &Rows, now: u32) -> Vec<(Key, Vec<u8>)> {
    let rows = rows.iter().filter(|(_, value)| value.expiry > now);
    rows.map(|(key, value)| (key.clone(), value.bytes.clone())).collect()
}

fn holds(range: &KeyRange, key: &[u8]) -> bool {
    range.start() <= key && range.end().is_none_or(|end| key < end)
}

fn overlap(a: &KeyRange, b: &KeyRange) -> bool {
    let start = a.start().max(b.start()).max(&[0]);
    holds(a, start) && holds(b, start)
}

/// Short keys from few bytes, so that they collide, prefix one another and
/// reach both ends of the key space.
fn key(rng: &mut Rng) -> Key {
    (0..rng.usize(1..=3)).map(|_| rng.choice([0, 1, b'a', b'b', 255]).unwrap()).collect()
}

fn bound(rng: &mut Rng) -> Option<Key> {
    match rng.u8(..8) {
        0 => Some(Vec::new()),
        1..=4 => None,
        _ => Some(key(rng)),
    }
}

struct ModelScan {
    real: Scan,
    range: KeyRange,
    order: Order,
    expected: std::vec::IntoIter<(Key, Vec<u8>)>,
}

impl ModelScan {
    fn open(txn: &ModelTxn, rng: &mut Rng, now: u32) -> Self {
        let range = KeyRange::new(bound(rng).as_deref(), bound(rng).as_deref()).unwrap();
        let order = if rng.bool() { Order::Ascending } else { Order::Descending };
        let real = txn.real.scan(range.clone(), order).unwrap();
        let mut scan = Self { real, range, order, expected: Vec::new().into_iter() };
        scan.expect(live(&txn.state.view, now), None);
        scan
    }

    fn expect(&mut self, mut rows: Vec<(Key, Vec<u8>)>, from: Option<&Key>) {
        let ascending = self.order == Order::Ascending;
        rows.retain(|(key, _)| {
            holds(&self.range, key)
                && from.is_none_or(|from| if ascending { key >= from } else { key <= from })
        });
        if !ascending {
            rows.reverse();
        }
        self.expected = rows.into_iter();
    }

    async fn step(&mut self, rng: &mut Rng) {
        // Some calls are dropped after one poll, as a cancellation would.
        let max_rows = rng.usize(1..20);
        if let Some(batch) =
            (rng.u8(..4) == 0).then(|| self.real.next_batch(max_rows).now_or_never()).flatten()
        {
            let batch =
                batch.unwrap().into_iter().map(|row| (row.key.to_vec(), row.value.to_vec()));
            assert!(batch.eq(self.expected.by_ref().take(max_rows)));
        }
        let row = match rng.bool().then(|| self.real.next().now_or_never()).flatten() {
            Some(row) => row,
            None => self.real.next().await,
        };
        assert_eq!(
            row.unwrap().map(|row| (row.key.to_vec(), row.value.to_vec())),
            self.expected.next()
        );
    }
}

/// What bears on conflicts.
#[derive(Clone, Default)]
struct Footprint {
    written: BTreeSet<Key>,
    claimed: BTreeSet<Key>,
    dropped: Vec<KeyRange>,
}

impl Footprint {
    fn changes(&self, key: &Key) -> bool {
        self.written.contains(key) || self.dropped.iter().any(|range| holds(range, key))
    }
}

/// What a savepoint brings back.
#[derive(Clone, Default)]
struct State {
    view: Rows,
    footprint: Footprint,
    checked: BTreeSet<Key>,
}

struct ModelTxn {
    real: Transaction,
    state: State,
    savepoints: Vec<(Savepoint, State)>,
    /// The commits since this transaction began.
    overtakers: Vec<Footprint>,
    scans: Vec<ModelScan>,
}

impl ModelTxn {
    fn begin(db: &Database, committed: &Rows) -> Self {
        let state = State { view: committed.clone(), ..State::default() };
        let (savepoints, overtakers, scans) = Default::default();
        Self { real: db.begin().unwrap(), state, savepoints, overtakers, scans }
    }

    fn write(&mut self, key: Key, rng: &mut Rng) {
        // Large enough that a long scan shifts gear, and that some rows fit no cached page.
        let bytes = vec![rng.u8(..); rng.choice([0, 3, 3, 700, 700, 3000, 3000, 9000]).unwrap()];
        let mut value = Some(Value { bytes: bytes.clone(), expiry: u32::MAX, ttl: None });
        let kind = rng.u8(..12);
        match kind {
            0 => self.real.put_unchecked(&key, &bytes),
            1 => self.real.delete_unchecked(&key).map(|()| value = None),
            2..=3 => self.real.delete(&key).map(|()| value = None),
            4..=6 => {
                let ticks = *value.as_mut().unwrap().ttl.insert(rng.u32(1..4));
                self.real.put_with_ttl(&key, &bytes, Some(TICK * ticks - TICK / 2))
            }
            _ => self.real.put(&key, &bytes),
        }
        .unwrap();
        match value {
            Some(value) => self.state.view.insert(key.clone(), value),
            None => self.state.view.remove(&key),
        };
        self.state.checked.extend((kind > 1).then(|| key.clone()));
        self.state.footprint.written.insert(key);
    }

    fn drop_range(&mut self, rng: &mut Rng) {
        let range = match rng.u8(..5) {
            0 => KeyRange::new(bound(rng).as_deref(), bound(rng).as_deref()).unwrap(),
            _ => KeyRange::prefix(&key(rng)),
        };
        self.real.drop_range(range.clone()).unwrap();
        let State { view, footprint, checked } = &mut self.state;
        view.retain(|key, _| !holds(&range, key));
        footprint.written.retain(|key| !holds(&range, key));
        checked.retain(|key| !holds(&range, key));
        footprint.dropped.extend(overlap(&range, &range).then_some(range));
    }

    fn use_a_savepoint(&mut self, rng: &mut Rng) {
        let at = rng.usize(..4);
        let Some((savepoint, state)) = self.savepoints.get(at).cloned() else {
            return self.savepoints.push((self.real.savepoint().unwrap(), self.state.clone()));
        };
        let gone = if rng.bool() {
            self.real.rollback_to(savepoint).unwrap();
            self.state = state;
            self.savepoints.split_off(at + 1)
        } else {
            self.real.release(savepoint).unwrap();
            self.savepoints.split_off(at)
        };
        for (savepoint, _) in gone {
            assert_eq!(self.real.rollback_to(savepoint).unwrap_err().code(), Code::Invalid);
        }
    }

    async fn step(&mut self, rng: &mut Rng, now: u32) {
        let (key, scan) = (key(rng), rng.usize(..3));
        match rng.u8(..48) {
            0..=13 => self.write(key, rng),
            14 => self.drop_range(rng),
            15 => {
                self.real.claim(&key).unwrap();
                self.state.footprint.claimed.insert(key);
            }
            16..=22 => self.use_a_savepoint(rng),
            23..=28 => {
                let expected = self.state.view.get(&key).filter(|value| value.expiry > now);
                let found = self.real.get(&key).await.unwrap();
                assert_eq!(found.as_deref(), expected.map(|value| &value.bytes[..]));
            }
            _ if scan >= self.scans.len() => self.scans.push(ModelScan::open(self, rng, now)),
            29..=32 => drop(self.scans.remove(scan)),
            33..=36 => {
                self.scans[scan].real.seek(&key).unwrap();
                self.scans[scan].expect(live(&self.state.view, now), Some(&key));
            }
            _ => {
                for _ in 0..rng.choice([1, 2, 5, 150]).unwrap() {
                    self.scans[scan].step(rng).await;
                }
            }
        }
    }

    fn conflicts_with(&self, theirs: &Footprint) -> bool {
        let State { footprint: ours, checked, .. } = &self.state;
        let touched = || theirs.written.iter().chain(&theirs.claimed);
        checked.iter().any(|key| theirs.changes(key) || theirs.claimed.contains(key))
            || ours.claimed.iter().any(|key| theirs.changes(key))
            || ours.dropped.iter().any(|range| {
                touched().any(|key| holds(range, key))
                    || theirs.dropped.iter().any(|other| overlap(range, other))
            })
    }

    /// Returns whether the commit conflicted.
    async fn commit(self, committed: &mut Rows, others: &mut [ModelTxn], now: u32) -> bool {
        let footprint = self.state.footprint.clone();
        let has_writes = !footprint.written.is_empty() || !footprint.dropped.is_empty();
        let conflicts = has_writes && self.overtakers.iter().any(|one| self.conflicts_with(one));
        assert_eq!(
            self.real.commit().await.err().map(|error| error.code()),
            conflicts.then_some(Code::Conflict)
        );
        for mut scan in self.scans {
            assert_eq!(scan.real.next().await.unwrap_err().code(), Code::Invalid);
        }
        if has_writes && !conflicts {
            committed.retain(|key, _| !footprint.changes(key));
            for (key, mut value) in self.state.view {
                if footprint.written.contains(&key) {
                    value.expiry = value.ttl.take().map_or(u32::MAX, |ticks| now + ticks);
                    committed.insert(key, value);
                }
            }
            others.iter_mut().for_each(|other| other.overtakers.push(footprint.clone()));
        }
        conflicts
    }
}

/// Applies the feed to `replica`, in which nothing expires.
async fn replicate(feed: &mut Feed, replica: &mut BTreeMap<Key, (Vec<u8>, bool)>) {
    while let changes @ [_, ..] = &feed.next_batch().await.unwrap()[..] {
        for change in changes {
            match &change.kind {
                ChangeKind::Put { key, value, expires } => {
                    drop(replica.insert(key.to_vec(), (value.to_vec(), expires.is_some())));
                }
                ChangeKind::Delete(key) => drop(replica.remove(&key[..])),
                ChangeKind::DropRange(range) => replica.retain(|key, _| !holds(range, key)),
            }
        }
    }
}

async fn assert_has(scan: slatebridge::Result<Scan>, expected: &[(Key, Vec<u8>)]) {
    let rows = rest(&mut scan.unwrap()).await;
    assert!(rows.iter().map(|row| (row.key.to_vec(), row.value.to_vec())).eq(expected.to_vec()));
}

async fn run(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    // Small tables, so that rows spread over the memtable, L0 and sorted runs.
    let mut rig = Rig::new(&format!(
        "l0_sst_size_bytes = 16384
         garbage_collector_options.wal_options.min_age = '10y'
         bridge.cache_bytes = {}
         {QUICK_COMPACTOR}",
        rng.choice([100_000, 10_000_000]).unwrap()
    ))
    .await;
    rig.plain = rig.plain.seeded(seed).with_clock(std::time::SystemTime::now());
    let (mut committed, mut replica) = (Rows::new(), BTreeMap::new());
    let (mut now, mut conflicts, mut finished_drops, mut cached_pages) = (0, 0, 0, 0);
    for _reopening in 0..4 {
        let db = rig.open().await;
        let mut feed = db.feed(db.begin().unwrap().sequence().unwrap()).unwrap();
        let mut open: Vec<ModelTxn> = Vec::new();
        for _step in 0..2500 {
            let chosen = rng.usize(..3);
            match rng.u16(..400) {
                _ if chosen >= open.len() => open.push(ModelTxn::begin(&db, &committed)),
                0..=5 => open.remove(chosen).real.rollback(),
                6..=35 => {
                    let txn = open.remove(chosen);
                    conflicts += usize::from(txn.commit(&mut committed, &mut open, now).await);
                }
                36 => {
                    let standing = statistic(db.statistics(), "dropped_ranges");
                    db.compact().await.unwrap();
                    finished_drops += standing - statistic(db.statistics(), "dropped_ranges");
                }
                37 => {
                    // A scan may have looked a row ahead.
                    open.iter_mut().for_each(|txn| txn.scans.clear());
                    tokio::time::advance(TICK).await;
                    now += 1;
                }
                _ => open[chosen].step(rng, now).await,
            }
        }
        let expected = live(&committed, now);
        assert_has(db.scan(KeyRange::default(), Order::Ascending), &expected).await;
        replicate(&mut feed, &mut replica).await;
        let lasting =
            committed.iter().map(|(key, value)| (key, &value.bytes, value.expiry < u32::MAX));
        assert!(lasting.eq(replica.iter().map(|(key, (bytes, expires))| (key, bytes, *expires))));
        cached_pages += statistic(db.statistics(), "page_cache_hits");
        // Or else it is taken over as it stands, as after a crash.
        if rng.bool() {
            db.close().await.unwrap();
        }
        let reader = Reader::follow(rig.plain.clone(), &rig.config).await.unwrap();
        assert_has(reader.scan(KeyRange::default(), Order::Ascending), &expected).await;
    }
    let seen = [now.into(), conflicts as i64, finished_drops, cached_pages];
    assert!(!seen.contains(&0), "seed {seed} was too tame: {seen:?}");
}

#[tokio::test(start_paused = true)]
async fn transactions_and_scans_match_the_model() {
    let seeds = std::env::var("MODEL_SEEDS").map_or(8, |count| count.parse().unwrap());
    for seed in 1..=seeds {
        println!("seed {seed}");
        run(seed).await;
    }
}
