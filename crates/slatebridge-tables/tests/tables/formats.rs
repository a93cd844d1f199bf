//! Stored databases of each format, and databases that must be refused.

use std::path::{Path, PathBuf};
use std::time::Duration;

use slatebridge::{Config, Database, Store};
use slatebridge_tables::*;

use crate::large::frugal;
use crate::rules::{create_child, named};
use crate::support::*;
use crate::values::{Value, from_column, to_column};

fn fixture(format: u8) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../fixtures/stored/tables-{format}"))
}

pub async fn stored(format: u8) -> Place {
    folder(&fixture(format)).await.copy(|_| true).await
}

async fn folder(path: &Path) -> Place {
    let store = Store::connect(path.to_str().unwrap(), "", &Config::default()).await;
    Place { objects: store.unwrap().objects(), ..Place::new() }
}

/// A column of every shape and order, with a value for it.
fn every_shape() -> Vec<(Shape, Value)> {
    let fixed = |order, bytes: &[u8]| {
        (Shape::Fixed { width: bytes.len() as u8, order }, Value::Scalar(bytes.into()))
    };
    let text = Value::Scalar("gr\u{fc}n\0".into());
    let pair = Shape::Struct(vec![Shape::Bytes, INT]);
    let list = Value::Nested(vec![Value::Nested(vec![text.clone(), Value::Null]), Value::Null]);
    vec![
        fixed(Order::Signed, &[0x80]),
        fixed(Order::Unsigned, &513_u16.to_le_bytes()),
        fixed(Order::Float, &1.5_f32.to_le_bytes()),
        fixed(Order::Opaque, &i128::MIN.to_le_bytes()),
        (Shape::Bytes, text),
        (Shape::List(Box::new(pair)), list),
    ]
}

fn wide_value() -> Value {
    Value::Scalar(vec![b'w'; 257 << 10])
}

/// Columns that between them have every encoding, the second with an index.
fn large_shapes() -> Vec<Shape> {
    let (float, wide) = (Order::Float, Order::Opaque);
    let fixed = [(8, float), (16, wide)].map(|(width, order)| Shape::Fixed { width, order });
    let nested = Shape::List(Box::new(Shape::Struct(vec![Shape::Bytes])));
    [&[INT, INT][..], &fixed, &[Shape::Bytes, Shape::Bytes, nested]].concat()
}

fn large_row(id: i64) -> Vec<Value> {
    let text = |text: String| Value::Scalar(text.into());
    vec![
        Value::Scalar(id.to_le_bytes().into()),
        Value::Scalar((id % 300).to_le_bytes().into()),
        Value::Scalar(((id % 50) as f64 * 0.01).to_le_bytes().into()),
        Value::Scalar((i128::from(id % 2) << 100).to_le_bytes().into()),
        if id % 7 == 0 { Value::Null } else { text(format!("kind {}", id % 3)) },
        text(format!("row {}", id % 5000)),
        Value::Nested(vec![Value::Nested(vec![text("x".into())]); id as usize % 2]),
    ]
}

/// Writes 50,000 rows in a transaction that stores them early, and then changes two.
async fn write_large_table(place: &Place) {
    let store = place.open_with(frugal()).await.unwrap();
    let (txn, shapes) = (store.begin().await.unwrap(), large_shapes());
    let columns =
        shapes.iter().enumerate().map(|(at, shape)| column(&format!("c{at}"), shape.clone()));
    let id = txn.create_table(table("large", columns.collect(), Vec::new())).unwrap().id;
    let index = ObjectName { schema: "Other".into(), ..named(ObjectKind::Index, "by_c1") };
    txn.put_object(index.clone(), "".into(), vec![named(ObjectKind::Table, "large")]).unwrap();
    txn.index_columns(&index, id, &[1]).unwrap();
    for ids in [0..45_000, 45_000..50_000] {
        let rows = Vec::from_iter(ids.map(large_row));
        let column = |(at, shape)| {
            to_column(shape, &Vec::from_iter(rows.iter().map(|row: &Vec<_>| &row[at])))
        };
        txn.insert(id, shapes.iter().enumerate().map(column).collect()).await.unwrap();
    }
    txn.update(id, &[7], vec![(1, ints([8]))]).await.unwrap();
    txn.delete(id, &[308]).await.unwrap();
    txn.commit().await.unwrap();
    store.close().await.unwrap();
}

fn shapes_table() -> TableDef {
    let column = |(at, (shape, _))| ColumnDef {
        default: Some(format!("default {at}")),
        ..column(&format!("c{at}"), shape)
    };
    let columns = every_shape().into_iter().enumerate().map(column).collect();
    TableDef { schema: "Other".into(), ..table("Shapes", columns, Vec::new()) }
}

/// Stores a database that has a checkpoint with loose pieces, a directory, packs, an index,
/// a snapshot, and after the checkpoint a record of every kind.
#[tokio::test]
#[ignore = "run once for each new format, to add its fixture"]
async fn write_the_fixture() {
    assert!(!fixture(2).exists(), "a stored fixture is never rewritten");
    let place = folder(&fixture(2)).await;
    let store = place.open().await;
    let txn = store.begin().await.unwrap();
    txn.create_table(pairs("t")).unwrap();
    txn.create_table(pairs("doomed")).unwrap();
    txn.create_schema("gone").unwrap();
    txn.commit().await.unwrap();
    let commit_rows = async |store: &TableStore, ids: std::ops::Range<i64>| {
        let txns = futures::future::join_all(ids.map(|id| inserting(store, id))).await;
        futures::future::try_join_all(txns.iter().map(Transaction::commit)).await.unwrap();
    };
    commit_rows(&store, 0..250).await;
    store.close().await.unwrap();
    let store = place.open().await;
    let txn = store.begin().await.unwrap();
    add(&txn, 1, 11).await;
    delete(&txn, 2).await;
    txn.commit().await.unwrap();
    commit_rows(&store, 250..290).await;
    store.close().await.unwrap();

    let store = place.open_keeping(Duration::ZERO).await;
    store.fold().await.unwrap();
    store.close().await.unwrap();

    let store = place.open().await;
    let before = store.begin().await.unwrap().version();
    commit_row(&store, 999).await;
    store.rollback(At::Version(before)).await.unwrap();
    store.set_retention(Duration::from_hours(1)).await.unwrap();
    commit_rows(&store, 1000..1040).await;
    let txn = store.begin().await.unwrap();
    for id in 1000..1040 {
        delete(&txn, id).await;
    }
    let wide = table("wide", vec![column("s", Shape::Bytes)], Vec::new());
    let wide = txn.create_table(wide).unwrap().id;
    txn.insert(wide, vec![to_column(&Shape::Bytes, &[&wide_value()])]).await.unwrap();
    txn.commit().await.unwrap();
    let txn = store.begin().await.unwrap();
    let (numbers, view) = (named(ObjectKind::Sequence, "numbers"), named(ObjectKind::View, "gone"));
    txn.put_object(numbers.clone(), "sequence".into(), Vec::new()).unwrap();
    txn.put_object(view.clone(), "view".into(), vec![numbers.clone()]).unwrap();
    let child = create_child(&txn, "child", Some("t")).await.unwrap();
    let mut rules = Rules::clone(&txn.rules(child).unwrap());
    (rules.unique, rules.uses) = (vec![vec![1, 0]], vec![numbers.clone()]);
    rules.description = "table".into();
    txn.set_rules(child, vec![0], rules).await.unwrap();
    txn.commit().await.unwrap();
    let txn = store.begin().await.unwrap();
    txn.drop_object(&view).unwrap();
    txn.draw(&numbers, 7).unwrap();
    add(&txn, 3, 33).await;
    delete(&txn, 4).await;
    txn.add_column(t(&txn), column("late", INT), Some(ints([7]))).unwrap();
    txn.drop_table(txn.table("main", "doomed").unwrap().id).unwrap();
    txn.drop_schema("gone", false).unwrap();
    txn.create_schema("Other").unwrap();
    let id = txn.create_table(shapes_table()).unwrap().id;
    let columns =
        every_shape().into_iter().map(|(shape, value)| to_column(&shape, &[&value, &Value::Null]));
    txn.insert(id, columns.collect()).await.unwrap();
    txn.commit().await.unwrap();
    store.close().await.unwrap();
    write_large_table(&place).await;
}

#[tokio::test]
async fn the_stored_database_of_format_1_can_be_read_and_written() {
    read_and_write(stored(1).await).await;
}

#[tokio::test]
async fn the_stored_database_of_format_2_can_be_read_and_written_with_or_without_its_snapshot() {
    let place = stored(2).await;
    read_and_write(place.copy(|name| name != "snapshot").await).await;
    read_and_write(place.clone()).await;
    let txn = place.open().await.begin().await.unwrap();
    let request = ScanRequest { columns: vec![0], ..ScanRequest::default() };
    let scan = txn.scan(txn.table("main", "wide").unwrap().id, request).await.unwrap();
    assert!(from_column(&scan.read(0).await.unwrap().columns[0], 0) == wide_value());

    let [numbers] = &txn.objects("main")[..] else { panic!("only one object is left") };
    assert_eq!((&numbers.description[..], numbers.drawn), (&b"sequence"[..], 7));
    let rules = txn.rules(txn.table("main", "child").unwrap().id).unwrap();
    assert_eq!((&rules.unique, &rules.description[..]), (&vec![vec![1, 0]], &b"table"[..]));
    assert_eq!(rules.uses, std::slice::from_ref(&numbers.name));
    assert_eq!(rules.foreign_keys[0].table.as_deref(), Some("t"));

    let request =
        ScanRequest { columns: (0..7).collect(), filters: vec![equals(1, 8)], row_ids: false };
    let scan = txn.scan(txn.table("main", "large").unwrap().id, request).await.unwrap();
    let mut found = Vec::new();
    for part in 0..scan.parts() {
        let Rows { len, columns, .. } = scan.read(part).await.unwrap();
        found.extend(
            (0..len).map(|row| Vec::from_iter(columns.iter().map(|c| from_column(c, row)))),
        );
    }
    let mut expected =
        Vec::from_iter([7, 8].into_iter().chain((608..50_000).step_by(300)).map(large_row));
    expected[0][1] = expected[1][1].clone();
    assert_eq!(found, expected);
}

pub async fn read_and_write(copy: Place) {
    assert!(!copy.list("manifest").await.is_empty());
    let store = copy.open().await;
    let txn = store.begin().await.unwrap();
    assert_eq!(txn.schemas(), ["main", "Other"]);
    assert!(txn.table("main", "doomed").is_none());
    let mut expected = vec![(0, 0), (1, 11), (3, 33)];
    expected.extend((5..290).map(|id| (id, 0)));
    let mut found = rows(&txn).await;
    found.sort_unstable();
    assert_eq!(found, expected);
    assert_eq!(select(&txn, vec![equals(2, 7), equals(0, 3)]).await.unwrap(), [(3, (3, 33))]);

    let shapes = txn.table("other", "shapes").unwrap();
    assert_eq!(*shapes.def, shapes_table());
    let request = ScanRequest { columns: (0..6).collect(), ..ScanRequest::default() };
    let found = txn.scan(shapes.id, request).await.unwrap().read(0).await.unwrap();
    for (column, (_, value)) in found.columns.iter().zip(every_shape()) {
        assert_eq!([from_column(column, 0), from_column(column, 1)], [value, Value::Null]);
    }

    add(&txn, 0, 1).await;
    txn.commit().await.unwrap();
    assert_eq!(stored_rows(&copy.open().await).await[0], (0, 1));
}

async fn put(place: &Place, key: &[u8], value: &[u8]) {
    let db = Database::open(place.store(), &place.config).await.unwrap();
    let txn = db.begin().unwrap();
    txn.put(key, value).unwrap();
    txn.commit().await.unwrap();
    db.close().await.unwrap();
}

#[tokio::test]
async fn a_foreign_database_or_a_newer_format_is_refused_and_left_alone() {
    for (key, value, words) in [
        ("user:1", "Ada", "not a Slatebridge table store"),
        ("format", "csv", "not a Slatebridge table store"),
        ("format", "slatebridge-tables 3", "has format 3"),
    ] {
        let place = Place::new();
        put(&place, key.as_bytes(), value.as_bytes()).await;
        let before = place.list("").await;
        assert_fails!(place.open_with(Options::default()).await, Error::Format(_), words);
        assert_fails!(place.open_with(read_only()).await, Error::Format(_), words);
        assert_eq!(place.list("").await, before);
    }
}

#[tokio::test]
async fn a_damaged_record_of_format_1_stops_readers_old_and_new() {
    let place = stored(1).await;
    let store = place.open().await;
    let next = store.begin_cached().version() + 1;
    put(&place, &[&b"l"[..], &next.to_be_bytes()].concat(), b"rubbish").await;
    for _ in 0..2 {
        assert_fails!(store.begin().await, Error::Store(_), "damaged: log record");
    }
    assert_fails!(place.open_with(read_only()).await, Error::Store(_), "damaged: log record");
}
