//! Short ways to say what every test needs. `t` is a table of (`id` key, `n`).

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use slatebridge::object_store::memory::InMemory;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use slatebridge::{Config, KeyRange, Reader, Store};
use slatebridge_tables::*;

use crate::faulty_store::{Faults, PATIENCE, Request};

pub const INT: Shape = Shape::Fixed { width: 8, order: Order::Signed };

/// A bucket in memory.
#[derive(Clone)]
pub struct Place {
    pub objects: Arc<dyn ObjectStore>,
    pub config: Config,
}

impl Place {
    pub fn new() -> Self {
        Self { objects: Arc::new(InMemory::new()), config: Config::default() }
    }

    /// With a closed store that has `t`, holding `rows`.
    pub async fn with_rows(rows: &[(i64, i64)]) -> Self {
        let place = Self::new();
        let store = place.open().await;
        let txn = store.begin().await.unwrap();
        txn.create_table(pairs("t")).unwrap();
        insert(&txn, rows).await.unwrap();
        txn.commit().await.unwrap();
        store.close().await.unwrap();
        place
    }

    /// For [`Place::open_small`], with `t` holding row 1.
    pub async fn small() -> Self {
        let place = Self::new();
        let store = place.open_small(Options::default()).await.0;
        let txn = store.begin().await.unwrap();
        txn.create_table(pairs("t")).unwrap();
        insert(&txn, &[(1, 0)]).await.unwrap();
        txn.commit().await.unwrap();
        store.close().await.unwrap();
        place
    }

    pub fn store(&self) -> Store {
        Store::new(self.objects.clone(), Path::ROOT)
    }

    pub async fn open(&self) -> TableStore {
        self.open_with(Options::default()).await.unwrap()
    }

    pub async fn open_with(&self, options: Options) -> Result<TableStore> {
        TableStore::open(self.store(), &self.config, options).await
    }

    pub async fn open_watched(&self, options: Options) -> (TableStore, Faults) {
        let faults = Faults::default();
        (TableStore::open(faults.wrap(self.store()), &self.config, options).await.unwrap(), faults)
    }

    /// With a ring of 64 cells, and every threshold lowered to match.
    pub async fn open_small(&self, options: Options) -> (TableStore, Faults) {
        let (faults, log) =
            (Faults::default(), slatebridge_log::Options { ring: 64, ..Default::default() });
        let store =
            TableStore::open_with(faults.wrap(self.store()), &self.config, options, log).await;
        (store.unwrap(), faults)
    }

    /// A copy of the objects whose names pass `keep`.
    pub async fn copy(&self, keep: impl Fn(&str) -> bool) -> Self {
        let copy = Self { config: self.config.clone(), ..Self::new() };
        for object in self.list("").await.iter().filter(|object| keep(object.location.as_ref())) {
            copy.write(object.location.as_ref(), self.read(object.location.as_ref()).await).await;
        }
        copy
    }

    pub async fn read(&self, name: &str) -> Vec<u8> {
        self.objects.get(&name.into()).await.unwrap().bytes().await.unwrap().into()
    }

    pub async fn write(&self, name: &str, bytes: Vec<u8>) {
        self.objects.put(&name.into(), bytes.into()).await.unwrap();
    }

    pub async fn list(&self, folder: &str) -> Vec<ObjectMeta> {
        self.objects.list(Some(&folder.into())).try_collect().await.unwrap()
    }

    /// How many times a writer has been opened.
    pub async fn fences(&self) -> usize {
        self.list("wal").await.iter().filter(|object| object.size == 0).count()
    }
}

pub fn writes_entry(request: &Request) -> bool {
    request.put && request.path.starts_with("log/") && request.path != "log/probe"
}

impl Place {
    /// A writer, after it has given the store this retention.
    pub async fn open_keeping(&self, retention: Duration) -> TableStore {
        let store = self.open_with(Options { retention, ..Options::default() }).await.unwrap();
        store.set_retention(retention).await.unwrap();
        store
    }
}

pub fn read_only() -> Options {
    Options { read_only: true, ..Options::default() }
}

pub fn column(name: &str, shape: Shape) -> ColumnDef {
    ColumnDef { name: name.into(), shape, host_type: "T".into(), default: None, not_null: false }
}

pub fn table(name: &str, columns: Vec<ColumnDef>, primary_key: Vec<usize>) -> TableDef {
    TableDef { schema: "main".into(), name: name.into(), columns, primary_key }
}

pub fn pairs(name: &str) -> TableDef {
    table(name, vec![column("id", INT), column("n", INT)], vec![0])
}

pub fn ints(values: impl IntoIterator<Item = i64>) -> Column {
    let bytes: Vec<_> = values.into_iter().flat_map(i64::to_le_bytes).collect();
    Column::new(bytes.len() / 8, None, Values::Fixed { width: 8, bytes }).unwrap()
}

pub fn int_at(column: &Column, row: usize) -> i64 {
    i64::from_le_bytes(column.get(row).unwrap().try_into().unwrap())
}

pub fn equals(column: usize, value: i64) -> Filter {
    Filter { column, test: Test::Compare(Comparison::Eq, value.to_le_bytes().into()) }
}

pub fn t(txn: &Transaction) -> TableId {
    txn.table("main", "t").unwrap().id
}

pub async fn insert(txn: &Transaction, rows: &[(i64, i64)]) -> Result<()> {
    let columns = vec![ints(rows.iter().map(|row| row.0)), ints(rows.iter().map(|row| row.1))];
    txn.insert(t(txn), columns).await
}

/// The row ids and values of the rows of `t` that pass `filters`.
pub async fn select(txn: &Transaction, filters: Vec<Filter>) -> Result<Vec<(u64, (i64, i64))>> {
    let scan =
        txn.scan(t(txn), ScanRequest { columns: vec![0, 1], filters, row_ids: true }).await?;
    let mut found = Vec::new();
    for part in 0..scan.parts() {
        let Rows { len, columns, row_ids } = scan.read(part).await?;
        let values = (0..len).map(|row| (int_at(&columns[0], row), int_at(&columns[1], row)));
        found.extend(row_ids.into_iter().zip(values));
    }
    Ok(found)
}

pub async fn rows(txn: &Transaction) -> Vec<(i64, i64)> {
    select(txn, Vec::new()).await.unwrap().into_iter().map(|(_, row)| row).collect()
}

pub async fn stored_rows(store: &TableStore) -> Vec<(i64, i64)> {
    rows(&store.begin().await.unwrap()).await
}

/// Adds `amount` to `n` in the row with `id`.
pub async fn add(txn: &Transaction, id: i64, amount: i64) {
    let (row_id, (_, n)) = select(txn, vec![equals(0, id)]).await.unwrap()[0];
    assert_eq!(txn.update(t(txn), &[row_id], vec![(1, ints([n + amount]))]).await.unwrap(), 1);
}

pub async fn delete(txn: &Transaction, id: i64) {
    let (row_id, _) = select(txn, vec![equals(0, id)]).await.unwrap()[0];
    assert_eq!(txn.delete(t(txn), &[row_id]).await.unwrap(), 1);
}

/// A transaction that has inserted `(id, 0)`.
pub async fn inserting(store: &TableStore, id: i64) -> Transaction {
    let txn = store.begin().await.unwrap();
    insert(&txn, &[(id, 0)]).await.unwrap();
    txn
}

pub async fn commit_row(store: &TableStore, id: i64) {
    inserting(store, id).await.commit().await.unwrap();
}

/// Adds 1 to `n` in row 1, in a commit each time.
pub async fn bump(store: &TableStore, times: usize) {
    for _ in 0..times {
        let txn = store.begin().await.unwrap();
        add(&txn, 1, 1).await;
        txn.commit().await.unwrap();
    }
}

/// How many SlateDB keys start with `prefix`.
pub async fn keys(place: &Place, prefix: &[u8]) -> usize {
    let reader = Reader::follow(place.store(), &place.config).await.unwrap();
    let mut scan = reader.scan(KeyRange::prefix(prefix), slatebridge::Order::Ascending).unwrap();
    let mut count = 0;
    while scan.next().await.unwrap().is_some() {
        count += 1;
    }
    reader.close().await.unwrap();
    count
}

/// A number that does not compress, and differs for each `n`.
pub fn noise(n: i64) -> i64 {
    let mixed = n.wrapping_mul(0x1E37_79B9_7F4A_7C15);
    (mixed ^ (mixed as u64 >> 29) as i64).wrapping_mul(0x3C79_AC49_2BA7_B653)
}

/// Too many for the log.
pub fn many_rows(first: i64) -> Vec<(i64, i64)> {
    (first..first + 40_000).map(|id| (id, noise(id))).collect()
}

/// The runtime of a process of its own. Its time is simulated, so waiting costs nothing.
pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build().unwrap()
}

/// Asserts that a result is an error of that variant, whose text has those words.
macro_rules! assert_fails {
    ($result:expr, $variant:pat, $words:expr) => {
        match $result.map(drop) {
            Err(error @ $variant) => assert!(error.to_string().contains($words), "{error}"),
            other => panic!("unexpected {other:?}"),
        }
    };
}
pub(crate) use assert_fails;

/// Waits for something that background work brings about.
pub async fn eventually(mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds().await {
        assert!(Instant::now() < deadline, "it never came to hold");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// The requests since the last call, such as `PUT wal/…`.
pub fn take_requests(faults: &Faults) -> Vec<String> {
    let requests = faults.trace();
    faults.forget_requests();
    requests
}
