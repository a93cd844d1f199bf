//! The core, on real SlateDB.

#![allow(clippy::unwrap_used, clippy::panic, reason = "helpers of tests")]

#[path = "../../../../fixtures/faulty_store.rs"]
mod faulty_store;

mod commits;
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
use slatebridge::{Bytes, Config, Database, Result, Row, Scan, Store};
use tokio::task::JoinHandle;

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
