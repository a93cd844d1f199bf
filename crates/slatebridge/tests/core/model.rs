//! Random transactions and scans, against a `BTreeMap`.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use futures::FutureExt;
use slatebridge::{Code, Database, KeyRange, Order, Scan, Transaction};

use crate::Rig;

type Key = Vec<u8>;
type Rows = BTreeMap<Key, Vec<u8>>;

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
    bounds: (Option<Key>, Option<Key>),
    order: Order,
    expected: std::vec::IntoIter<(Key, Vec<u8>)>,
}

impl ModelScan {
    fn open(txn: &ModelTxn, rng: &mut Rng) -> Self {
        let bounds = (bound(rng), bound(rng));
        let order = if rng.bool() { Order::Ascending } else { Order::Descending };
        let range = KeyRange::new(bounds.0.as_deref(), bounds.1.as_deref()).unwrap();
        let real = txn.real.scan(range, order).unwrap();
        let mut scan = Self { real, bounds, order, expected: Vec::new().into_iter() };
        scan.expect(&txn.view, None);
        scan
    }

    fn expect(&mut self, view: &Rows, from: Option<&Key>) {
        let (start, end) = &self.bounds;
        let ascending = self.order == Order::Ascending;
        let mut rows: Vec<_> = view.clone().into_iter().collect();
        rows.retain(|(key, _)| {
            start.as_ref().is_none_or(|start| key >= start)
                && end.as_ref().is_none_or(|end| key < end)
        });
        rows.retain(|(key, _)| {
            from.is_none_or(|from| if ascending { key >= from } else { key <= from })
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

struct ModelTxn {
    real: Transaction,
    view: Rows,
    written: BTreeSet<Key>,
    /// What other transactions have committed since this one began.
    overtaken: BTreeSet<Key>,
    scans: Vec<ModelScan>,
}

impl ModelTxn {
    fn begin(db: &Database, committed: &Rows) -> Self {
        let (written, overtaken) = Default::default();
        Self {
            real: db.begin().unwrap(),
            view: committed.clone(),
            written,
            overtaken,
            scans: Vec::new(),
        }
    }

    async fn step(&mut self, rng: &mut Rng) {
        let key = key(rng);
        let scan = rng.usize(..3);
        match rng.u8(..10) {
            0..=2 => {
                // Large enough that a long scan shifts gear.
                let value = vec![rng.u8(..); rng.choice([0, 3, 700, 3000]).unwrap()];
                self.real.put(&key, &value).unwrap();
                self.view.insert(key.clone(), value);
                self.written.insert(key);
            }
            3 => {
                self.real.delete(&key).unwrap();
                self.view.remove(&key);
                self.written.insert(key);
            }
            4 => assert_eq!(
                self.real.get(&key).await.unwrap().as_deref(),
                self.view.get(&key).map(Vec::as_slice)
            ),
            _ if scan >= self.scans.len() => self.scans.push(ModelScan::open(self, rng)),
            5 => drop(self.scans.remove(scan)),
            6 => {
                self.scans[scan].real.seek(&key).unwrap();
                self.scans[scan].expect(&self.view, Some(&key));
            }
            _ => {
                for _ in 0..rng.choice([1, 2, 5, 150]).unwrap() {
                    self.scans[scan].step(rng).await;
                }
            }
        }
    }

    /// Returns whether the commit conflicted.
    async fn commit(self, committed: &mut Rows, others: &mut [ModelTxn]) -> bool {
        let conflicts = !self.written.is_disjoint(&self.overtaken);
        assert_eq!(
            self.real.commit().await.err().map(|error| error.code()),
            conflicts.then_some(Code::Conflict)
        );
        for mut scan in self.scans {
            assert_eq!(scan.real.next().await.unwrap_err().code(), Code::Invalid);
        }
        for key in self.written.into_iter().filter(|_| !conflicts) {
            match self.view.get(&key) {
                Some(value) => committed.insert(key.clone(), value.clone()),
                None => committed.remove(&key),
            };
            for other in &mut *others {
                other.overtaken.insert(key.clone());
            }
        }
        conflicts
    }
}

async fn run(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    // Small tables, so that rows spread over the memtable, L0 and sorted runs.
    let rig = Rig::new(
        "l0_sst_size_bytes = 16384
         [compactor_options]
         poll_interval = '5ms'
         commit_compacted_interval = '5ms'
         worker = { compactions_poll_interval = '5ms', max_sst_size = 16384 }",
    )
    .await;
    let mut committed = Rows::new();
    let mut conflicts = 0;
    for _reopening in 0..4 {
        let db = rig.open().await;
        let mut open = Vec::new();
        for _step in 0..1500 {
            let chosen = rng.usize(..3);
            match rng.u8(..40) {
                _ if chosen >= open.len() => open.push(ModelTxn::begin(&db, &committed)),
                0 => open.remove(chosen).real.rollback(),
                1..=2 => {
                    conflicts +=
                        usize::from(open.remove(chosen).commit(&mut committed, &mut open).await)
                }
                _ => open[chosen].step(rng).await,
            }
        }
        db.close().await.unwrap();
    }
    assert!(
        conflicts > 0 && rig.count_objects("compactions").await > 0,
        "seed {seed} was too tame"
    );
}

#[tokio::test]
async fn transactions_and_scans_match_the_model() {
    for seed in 1..=6 {
        println!("seed {seed}");
        run(seed).await;
    }
}
