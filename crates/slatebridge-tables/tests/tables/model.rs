//! Random work on random shapes, beside a model made of plain vectors.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use fastrand::Rng;
use slatebridge_tables::*;

use crate::support::*;
use crate::values::{Value, from_column, random_shape, random_value, to_column};

#[derive(Clone)]
pub struct Table {
    shapes: Vec<Shape>,
    /// If so, the key is the first column.
    keyed: bool,
    rows: Vec<Vec<Value>>,
}

pub type Model = BTreeMap<String, Table>;

impl Table {
    fn has_unique_keys(&self) -> bool {
        let mut seen = HashSet::new();
        !self.keyed || self.rows.iter().all(|row| seen.insert(&row[0]))
    }

    fn random_value(&self, column: usize, rng: &mut Rng) -> Value {
        match column {
            0 if self.keyed => Value::Scalar(rng.i64(-200_000..200_000).to_le_bytes().into()),
            _ => random_value(&self.shapes[column], rng),
        }
    }

    /// Becomes `changed` if that keeps the key, and checks that the store agreed.
    fn settle<T: std::fmt::Debug>(&mut self, changed: Self, result: Result<T>) {
        if changed.has_unique_keys() {
            result.unwrap();
            *self = changed;
        } else {
            assert_fails!(result, Error::Constraint(_), "Duplicate");
        }
    }
}

/// Compares as the documentation says, with none of the store's code.
fn compare(shape: &Shape, a: &[u8], b: &[u8]) -> Ordering {
    let float = |bytes: &[u8]| match bytes.try_into() {
        Ok(bytes) => f64::from_le_bytes(bytes),
        Err(_) => f32::from_le_bytes(bytes.try_into().unwrap()).into(),
    };
    let magnitude = a.iter().rev().cmp(b.iter().rev());
    match shape {
        Shape::Fixed { order: Order::Float, .. } => {
            let (a, b) = (float(a), float(b));
            a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()))
        }
        Shape::Fixed { order: Order::Signed, .. } => {
            (b[b.len() - 1] >> 7).cmp(&(a[a.len() - 1] >> 7)).then(magnitude)
        }
        Shape::Fixed { .. } => magnitude,
        _ => a.cmp(b),
    }
}

fn is_ordered(shape: &Shape) -> bool {
    !matches!(shape, Shape::List(_) | Shape::Struct(_) | Shape::Fixed { order: Order::Opaque, .. })
}

fn passes(test: &Test, shape: &Shape, value: &Value) -> bool {
    use Comparison::*;
    match (test, value) {
        (Test::IsNull, _) => *value == Value::Null,
        (Test::IsNotNull, _) => *value != Value::Null,
        (Test::All(tests), _) => tests.iter().all(|test| passes(test, shape, value)),
        (Test::Any(tests), _) => tests.iter().any(|test| passes(test, shape, value)),
        (Test::In(list), Value::Scalar(v)) => list.iter().any(|c| compare(shape, v, c).is_eq()),
        (Test::Compare(how, c), Value::Scalar(v)) => match compare(shape, v, c) {
            Ordering::Less => matches!(how, Lt | Le | Ne),
            Ordering::Equal => matches!(how, Le | Eq | Ge),
            Ordering::Greater => matches!(how, Gt | Ge | Ne),
        },
        _ => false,
    }
}

fn random_test(table: &Table, column: usize, rng: &mut Rng) -> Test {
    use Comparison::*;
    let constant = |rng: &mut Rng| loop {
        let existing =
            rng.choice(&table.rows).filter(|_| rng.bool()).map(|row| row[column].clone());
        if let Value::Scalar(bytes) = existing.unwrap_or_else(|| table.random_value(column, rng)) {
            break bytes;
        }
    };
    match rng.u8(..if is_ordered(&table.shapes[column]) { 10 } else { 2 }) {
        0 => Test::IsNull,
        1 => Test::IsNotNull,
        2 => Test::All((0..2).map(|_| random_test(table, column, rng)).collect()),
        3 => Test::Any((0..2).map(|_| random_test(table, column, rng)).collect()),
        4 => Test::In((0..rng.u8(..4)).map(|_| constant(rng)).collect()),
        _ => Test::Compare(rng.choice([Eq, Ne, Lt, Le, Gt, Ge]).unwrap(), constant(rng)),
    }
}

/// Checks a scan against the model. Returns each row's id and its place in the model.
async fn scan(
    txn: &Transaction,
    id: TableId,
    table: &Table,
    filters: Vec<Filter>,
) -> Vec<(u64, usize)> {
    let wanted = |at: &usize| {
        filters.iter().all(|f| passes(&f.test, &table.shapes[f.column], &table.rows[*at][f.column]))
    };
    let places: Vec<_> = (0..table.rows.len()).filter(wanted).collect();
    let columns = (0..table.shapes.len()).collect();
    let (early, late) = filters.split_at(filters.len() / 2);
    let scan =
        txn.scan(id, ScanRequest { columns, filters: early.into(), row_ids: true }).await.unwrap();
    let mut ids = Vec::new();
    for part in 0..scan.parts() {
        let rows = scan.read_where(part, late).await.unwrap();
        for row in 0..rows.len {
            let values: Vec<_> =
                rows.columns.iter().map(|column| from_column(column, row)).collect();
            assert_eq!(values, table.rows[places[ids.len() + row]], "{filters:?}");
        }
        ids.extend(rows.row_ids);
    }
    assert_eq!(ids.len(), places.len(), "{filters:?}");
    ids.into_iter().zip(places).collect()
}

pub async fn check(txn: &Transaction, model: &Model) {
    let names: Vec<_> = txn.tables("main").iter().map(|info| info.def.name.clone()).collect();
    assert!(names.iter().eq(model.keys()));
    for (info, table) in txn.tables("main").iter().zip(model.values()) {
        assert_eq!(info.rows, table.rows.len() as u64);
        scan(txn, info.id, table, Vec::new()).await;
        for (column, shape) in table.shapes.iter().enumerate().filter(|(_, s)| is_ordered(s)) {
            let values = table.rows.iter().filter_map(|row| row[column].scalar());
            let expected = values.max_by(|a, b| compare(shape, a, b));
            let found = txn.extreme(info.id, column, true).await.unwrap();
            assert_eq!(found.get(0).is_some(), expected.is_some());
            assert!(found.get(0).zip(expected).is_none_or(|(a, b)| compare(shape, a, b).is_eq()));

            let Summary { has_nulls, bounds, longest, .. } =
                txn.summary(info.id, column).await.unwrap();
            for value in table.rows.iter().map(|row| row[column].scalar()) {
                let Some(value) = value else {
                    assert!(has_nulls);
                    continue;
                };
                let side = |bounds: &Column, at| compare(shape, bounds.get(at).unwrap(), value);
                assert!(bounds.as_ref().is_none_or(|b| side(b, 0).is_le() && side(b, 1).is_ge()));
                assert!(longest.is_none_or(|longest| value.len() <= longest as usize));
            }
        }
    }
}

async fn change_rows(txn: &Transaction, id: TableId, table: &mut Table, rng: &mut Rng) {
    let mut changed = table.clone();
    let width = table.shapes.len();
    if rng.u8(..10) < 6 {
        let count = if !table.keyed && rng.u16(..150) == 0 { 9000 } else { rng.usize(..6) };
        let row = |_| (0..width).map(|column| table.random_value(column, rng)).collect();
        let mut new: Vec<Vec<_>> = (0..count).map(row).collect();
        new.extend(rng.choice(&table.rows).filter(|_| rng.u8(..10) == 0).cloned());
        let column =
            |c: usize| to_column(&table.shapes[c], &Vec::from_iter(new.iter().map(|row| &row[c])));
        let result = txn.insert(id, (0..width).map(column).collect()).await;
        changed.rows.extend(new);
        return table.settle(changed, result);
    }
    let filter = |_| {
        let column = rng.usize(..width);
        Filter { column, test: random_test(table, column, rng) }
    };
    let filters = (0..2).map(filter).collect();
    let mut chosen = scan(txn, id, table, filters).await;
    rng.shuffle(&mut chosen);
    chosen.truncate(if rng.u8(..20) == 0 { usize::MAX } else { 3 });
    let ids: Vec<_> = chosen.iter().map(|(id, _)| *id).collect();
    if rng.bool() {
        let column = rng.usize(..width);
        for (_, place) in &chosen {
            changed.rows[*place][column] = table.random_value(column, rng);
        }
        let values: Vec<_> =
            chosen.iter().map(|(_, place)| &changed.rows[*place][column]).collect();
        let result =
            txn.update(id, &ids, vec![(column, to_column(&table.shapes[column], &values))]).await;
        table.settle(changed, result);
    } else {
        assert_eq!(txn.delete(id, &ids.repeat(2)).await.unwrap(), ids.len() as u64);
        let gone: HashSet<_> = chosen.iter().map(|(_, place)| *place).collect();
        let mut places = 0..;
        table.rows.retain(|_| !gone.contains(&places.next().unwrap()));
    }
}

pub async fn step(txn: &Transaction, model: &mut Model, rng: &mut Rng) {
    let name = format!("t{}", rng.u8(..3));
    let Some(table) = model.get_mut(&name) else {
        let keyed = rng.bool();
        let mut shapes = vec![INT];
        shapes.extend((0..rng.u8(..4)).map(|_| random_shape(2, rng)));
        let columns = shapes.iter().map(|shape| column(&rng.u64(..).to_string(), shape.clone()));
        let key = Vec::from_iter(keyed.then_some(0));
        txn.create_table(crate::support::table(&name, columns.collect(), key)).unwrap();
        model.insert(name, Table { shapes, keyed, rows: Vec::new() });
        return;
    };
    let id = txn.table("main", &name).unwrap().id;
    match rng.u16(..400) {
        0 => {
            txn.drop_table(id).unwrap();
            model.remove(&name);
        }
        1..8 => {
            let shape = random_shape(2, rng);
            let fill = rng.bool().then(|| random_value(&shape, rng));
            let values = fill.as_ref().map(|fill| to_column(&shape, &[fill]));
            txn.add_column(id, column(&rng.u64(..).to_string(), shape.clone()), values).unwrap();
            table.shapes.push(shape);
            table.rows.iter_mut().for_each(|row| row.push(fill.clone().unwrap_or(Value::Null)));
        }
        8..16 if table.shapes.len() > 1 => {
            let column = rng.usize(1..table.shapes.len());
            txn.drop_column(id, column).unwrap();
            table.shapes.remove(column);
            table.rows.iter_mut().for_each(|row| drop(row.remove(column)));
        }
        _ => change_rows(txn, id, table, rng).await,
    }
}

async fn run(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let place = Place::new();
    // Even seeds delete garbage at once, so that one which is still needed is missed.
    let keeps_history = seed % 2 == 1;
    let retention = Duration::from_secs(if keeps_history { 3600 } else { 0 });
    let options = Options { retention, cache_bytes: 1 << rng.u8(12..28), ..Options::default() };
    // With a small ring, a few rows are enough for a pack.
    let open = async |options: Options| match seed % 4 {
        0 | 1 => place.open_with(options).await.unwrap(),
        _ => place.open_small(options).await.0,
    };
    let mut store = open(options.clone()).await;
    let follower = open(read_only()).await;
    let mut committed = Model::new();
    let mut old = None;
    for _ in 0..400 {
        let txn = store.begin().await.unwrap();
        let mut model = committed.clone();
        for _ in 0..rng.u8(1..6) {
            step(&txn, &mut model, rng).await;
        }
        if rng.u8(..8) > 0 {
            txn.commit().await.unwrap();
            committed = model;
        }
        if rng.u8(..40) == 0 {
            store.close().await.unwrap();
            check(&follower.begin().await.unwrap(), &committed).await;
            store = open(options.clone()).await;
            let now = (follower.begin().await.unwrap(), committed.clone());
            if let Some((txn, model)) = old.replace(now).filter(|_| keeps_history) {
                check(&txn, &model).await;
            }
        }
    }
    store.close().await.unwrap();
    check(&open(Options::default()).await.begin().await.unwrap(), &committed).await;
}

#[tokio::test]
async fn random_work_matches_a_model() {
    let seeds = std::env::var("SLATEBRIDGE_SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        run(seed).await;
    }
}
