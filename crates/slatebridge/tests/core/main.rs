//! The core, on real SlateDB.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

#[path = "../../../../tests/faulty_store.rs"]
mod faulty_store;

mod caches;
mod clones;
mod commits;
mod conflicts;
mod drops;
mod estimates;
mod expiry;
mod feed;
mod fencing;
mod limits;
mod model;
mod readers;
mod scans;
mod settings;
mod sharing;
mod stores;
mod upkeep;

use std::time::{Duration, Instant};

use faulty_store::{Faults, PATIENCE};
use futures::TryStreamExt;
use slatebridge::{
    Bytes, Config, Database, KeyRange, Order, Result, Row, Scan, Statistic, Store, Transaction,
};
use tokio::task::JoinHandle;

const QUICK_COMPACTOR: &str = "
    [compactor_options]
    poll_interval = '5ms'
    commit_compacted_interval = '5ms'
    worker = { compactions_poll_interval = '5ms', max_sst_size = 16384 }";

/// A store in memory: as it is, and behind faults.
struct Rig {
    plain: Store,
    faults: Faults,
    config: Config,
}

impl Rig {
    async fn new(settings: &str) -> Self {
        let config = Config::from_toml(settings).unwrap();
        let plain = Store::connect("memory://", "", &config).await.unwrap();
        Self { plain, faults: Faults::default(), config }
    }

    async fn open(&self) -> Database {
        Database::open(self.faults.wrap(self.plain.clone()), &self.config).await.unwrap()
    }

    /// Another writer, which no fault strikes.
    async fn open_rival(&self) -> Database {
        Database::open(self.plain.clone(), &self.config).await.unwrap()
    }

    async fn count_objects(&self, folder: &str) -> usize {
        let objects = self.plain.objects().list(Some(&folder.into()));
        objects.try_collect::<Vec<_>>().await.unwrap().len()
    }
}

/// Starts a commit of one key.
fn put(db: &Database, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> JoinHandle<Result<()>> {
    let txn = db.begin().unwrap();
    txn.put(key.as_ref(), value.as_ref()).unwrap();
    tokio::spawn(txn.commit())
}

async fn outcome(commit: JoinHandle<Result<()>>) -> Result<()> {
    tokio::time::timeout(PATIENCE, commit).await.unwrap().unwrap()
}

async fn get(db: &Database, key: impl AsRef<[u8]>) -> Option<Bytes> {
    db.begin().unwrap().get(key.as_ref()).await.unwrap()
}

async fn rest(scan: &mut Scan) -> Vec<Row> {
    let mut rows = Vec::new();
    while let Some(row) = scan.next().await.unwrap() {
        rows.push(row);
    }
    rows
}

async fn keys(txn: Result<Transaction>) -> Vec<Bytes> {
    let txn = txn.unwrap();
    let rows = rest(&mut txn.scan(KeyRange::default(), Order::Ascending).unwrap()).await;
    rows.into_iter().map(|row| row.key).collect()
}

/// Commits what `change` does, and returns the sequence number.
async fn commit(db: &Database, change: impl FnOnce(&Transaction) -> Result<()>) -> u64 {
    let txn = db.begin().unwrap();
    change(&txn).unwrap();
    txn.commit_sequence().await.unwrap().unwrap()
}

/// Commits these rows of the table `prefix`, each of 100 bytes.
async fn load(db: &Database, prefix: u8, rows: std::ops::Range<u32>) {
    let key = |row: u32| [&[prefix][..], &row.to_be_bytes()].concat();
    commit(db, |txn| rows.into_iter().try_for_each(|row| txn.put(&key(row), &[7; 95]))).await;
}

fn statistic(all: Result<Vec<Statistic>>, name: &str) -> i64 {
    all.unwrap().into_iter().find(|one| one.name == name).unwrap().value
}

async fn until(condition: impl AsyncFn() -> bool) {
    let began = Instant::now();
    while !condition().await {
        assert!(began.elapsed() < PATIENCE, "the condition never held");
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
}

/// Gives what must not happen a chance to.
async fn pause() {
    tokio::time::sleep(Duration::from_millis(150)).await;
}
