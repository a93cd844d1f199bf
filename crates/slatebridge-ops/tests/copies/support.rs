//! A database of either kind that holds the numbers from 0 up, one from each commit.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::Arc;

use futures::TryStreamExt;
use slatebridge::object_store::memory::InMemory;
use slatebridge::object_store::path::Path;
use slatebridge::object_store::{ObjectStore, ObjectStoreExt};
use slatebridge::{Bytes, Config, Database, KeyRange, Order, Reader, Result, Store};
use slatebridge_ops::*;
use slatebridge_tables::{
    Column, ColumnDef, Options, ScanRequest, Shape, TableDef, TableStore, Values,
};

pub const BOTH: [Content; 2] = [Content::KeyValue, Content::Tables];
/// Enough for a blob of its own.
pub const LARGE: usize = 300 << 10;

#[derive(Clone)]
pub struct Place {
    objects: Arc<InMemory>,
    name: String,
}

pub fn config() -> Config {
    Config::default()
}

impl Place {
    pub fn new() -> Self {
        Self { objects: Arc::default(), name: slatebridge::Uuid::new_v4().to_string() }
    }

    pub fn store(&self) -> Store {
        Store::new(self.objects.clone(), self.name.as_str().into())
    }

    /// A copy with the same name.
    pub fn fork(&self) -> Self {
        Self { objects: Arc::new(self.objects.fork()), name: self.name.clone() }
    }

    fn path(&self, name: &str) -> Path {
        format!("{}/{name}", self.name).into()
    }

    pub async fn contents(&self) -> BTreeMap<String, Bytes> {
        let mut contents = BTreeMap::new();
        for meta in self.objects.list(None).try_collect::<Vec<_>>().await.unwrap() {
            let bytes = self.objects.get(&meta.location).await.unwrap().bytes().await.unwrap();
            contents.insert(meta.location.as_ref().split_once('/').unwrap().1.into(), bytes);
        }
        contents
    }

    pub async fn set(&self, name: &str, content: Option<Vec<u8>>) {
        match content {
            Some(content) => {
                drop(self.objects.put(&self.path(name), content.into()).await.unwrap())
            }
            None => self.objects.delete(&self.path(name)).await.unwrap(),
        }
    }

    pub async fn fill(&self, kind: Content, numbers: Range<u64>, padding: usize) {
        let writer = Writer::open(kind, self.store()).await.unwrap();
        for number in numbers {
            writer.add(number, padding).await.unwrap();
        }
        writer.close().await;
    }

    /// With sorted files, a WAL, and for tables a blob and both folded and unfolded entries.
    pub async fn grown(kind: Content) -> (Self, u64) {
        let place = Self::new();
        for round in 0..2 {
            place.fill(kind, round * 4..round * 4 + 4, LARGE).await;
            compact(&place.store(), &config()).await.unwrap();
        }
        place.fill(kind, 8..20, 0).await;
        (place, 20)
    }

    pub async fn numbers(&self, kind: Content) -> Result<Vec<u64>> {
        let number = |bytes: &[u8]| u64::from_be_bytes(bytes[..8].try_into().unwrap());
        let mut numbers = Vec::new();
        if kind == Content::KeyValue {
            let reader = Reader::follow(self.store(), &config()).await?;
            let mut scan = reader.scan(KeyRange::new(None, None)?, Order::Ascending)?;
            while let Some(row) = scan.next().await? {
                numbers.push(number(&row.key));
            }
            return reader.close().await.map(|()| numbers);
        }
        let options = Options { read_only: true, ..Options::default() };
        let txn = TableStore::open(self.store(), &config(), options).await?.begin().await?;
        let Some(table) = txn.table("main", "t") else { return Ok(numbers) };
        let scan =
            txn.scan(table.id, ScanRequest { columns: vec![0], ..Default::default() }).await?;
        for part in 0..scan.parts() {
            let rows = scan.read(part).await?;
            numbers.extend((0..rows.len).map(|row| number(rows.columns[0].get(row).unwrap())));
        }
        Ok(numbers)
    }

    /// It has exactly these numbers, passes a verify, and takes a commit and all upkeep.
    pub async fn assert_sound(&self, kind: Content, numbers: &[u64]) {
        assert_eq!(self.numbers(kind).await.unwrap(), numbers);
        assert_eq!(self.verify().await.damage, []);
        let copy = self.fork();
        copy.set("backup.json", None).await;
        copy.fill(kind, 1 << 40..(1 << 40) + 1, 0).await;
        compact(&copy.store(), &config()).await.unwrap();
        assert_eq!(copy.numbers(kind).await.unwrap(), [numbers, &[1 << 40]].concat());
        assert_eq!(copy.verify().await.damage, []);
    }

    pub async fn verify(&self) -> Verification {
        verify(&self.store(), &config(), &Progress::default()).await.unwrap()
    }

    pub async fn repair(&self, apply: bool) -> Repair {
        repair(&self.store(), &config(), apply, &Progress::default()).await.unwrap()
    }

    pub async fn back_up(&self, dest: &Self) -> Result<Copied> {
        backup(&self.store(), &dest.store(), &config(), &Progress::default()).await
    }

    pub async fn restore(
        &self,
        source: &Self,
        point: Option<Point>,
        replace: bool,
    ) -> Result<Copied> {
        let how = Restore { point, replace };
        restore(&source.store(), &self.store(), &config(), how, &Progress::default()).await
    }
}

pub fn first(count: u64) -> Vec<u64> {
    (0..count).collect()
}

pub enum Writer {
    Keys(Database),
    Tables(TableStore),
}

impl Writer {
    pub async fn open(kind: Content, store: Store) -> Result<Self> {
        Ok(match kind {
            Content::KeyValue => Self::Keys(Database::open(store, &config()).await?),
            Content::Tables => {
                Self::Tables(TableStore::open(store, &config(), Options::default()).await?)
            }
        })
    }

    pub async fn add(&self, number: u64, padding: usize) -> Result<()> {
        // The padding must not compress, or a large row would need no object of its own.
        let noise = |at: usize| BuildHasherDefault::<DefaultHasher>::new().hash_one(at) as u8;
        let bytes = Vec::from_iter(number.to_be_bytes().into_iter().chain((0..padding).map(noise)));
        match self {
            Self::Keys(db) => {
                let txn = db.begin()?;
                txn.put(&bytes[..8], &bytes)?;
                txn.commit().await
            }
            Self::Tables(store) => {
                let txn = store.begin().await?;
                let (name, host_type) = ("n".into(), "BLOB".into());
                let column = ColumnDef {
                    name,
                    shape: Shape::Bytes,
                    host_type,
                    default: None,
                    not_null: true,
                };
                let (schema, name) = ("main".into(), "t".into());
                let def = TableDef { schema, name, columns: vec![column], primary_key: Vec::new() };
                let table = txn.table("main", "t").map_or_else(|| txn.create_table(def), Ok)?;
                let values = Values::Bytes { offsets: vec![0, bytes.len() as u32], bytes };
                txn.insert(table.id, vec![Column::new(1, None, values)?]).await?;
                Ok(txn.commit().await?)
            }
        }
    }

    pub async fn close(self) {
        match self {
            Self::Keys(db) => db.close().await.unwrap(),
            Self::Tables(store) => store.close().await.unwrap(),
        }
    }
}

pub fn assert_refused<T>(result: Result<T>, words: &str) {
    let error = result.err().unwrap_or_else(|| panic!("not refused with '{words}'"));
    assert!(error.message().contains(words), "{error}");
}
