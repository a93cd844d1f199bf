//! Unique and foreign keys, objects and sequences: within a transaction, and between rivals.

use std::sync::Arc;

use slatebridge_tables::*;

use crate::conflicts::{Timing, check_race};
use crate::support::*;

pub fn named(kind: ObjectKind, name: &str) -> ObjectName {
    ObjectName { schema: "main".into(), kind, name: name.into() }
}

fn sequence() -> ObjectName {
    named(ObjectKind::Sequence, "numbers")
}

/// A table of pairs whose `n` is the `id` of a row of `parent`, or of its own.
pub async fn create_child(txn: &Transaction, name: &str, parent: Option<&str>) -> Result<TableId> {
    let mut rules = Rules::default();
    rules.foreign_keys.push(ForeignKey {
        columns: vec![1],
        table: parent.map(Into::into),
        key: vec![0],
    });
    let id = txn.create_table(pairs(name))?.id;
    txn.set_rules(id, vec![0], rules).await.map(|()| id)
}

async fn make_n_unique(txn: &Transaction) -> Result<()> {
    let mut rules = Rules::default();
    rules.unique.push(vec![1]);
    txn.set_rules(t(txn), vec![0], rules).await
}

fn child(txn: &Transaction) -> TableId {
    txn.table("main", "child").unwrap().id
}

async fn row_id(txn: &Transaction, table: TableId, id: i64) -> Vec<u64> {
    let request = ScanRequest { filters: vec![equals(0, id)], row_ids: true, ..Default::default() };
    let (scan, mut ids) = (txn.scan(table, request).await.unwrap(), Vec::new());
    for part in 0..scan.parts() {
        ids.extend(scan.read(part).await.unwrap().row_ids);
    }
    ids
}

async fn set(txn: &Transaction, table: TableId, id: i64, column: usize, to: i64) -> Result<()> {
    let rows = row_id(txn, table, id).await;
    txn.update(table, &rows, vec![(column, ints(rows.iter().map(|_| to)))]).await.map(drop)
}

async fn remove(txn: &Transaction, table: TableId, id: i64) -> Result<()> {
    txn.delete(table, &row_id(txn, table, id).await).await.map(drop)
}

/// `t` has the rows 1 to 3 and a unique `n`, and the row 100 of `child` refers to its 3.
async fn family() -> (Place, TableStore) {
    let place = Place::with_rows(&[(1, 10), (2, 20), (3, 30)]).await;
    let store = place.open().await;
    let txn = store.begin().await.unwrap();
    make_n_unique(&txn).await.unwrap();
    let child = create_child(&txn, "child", Some("t")).await.unwrap();
    txn.insert(child, vec![ints([100]), ints([3])]).await.unwrap();
    txn.put_object(sequence(), "1, 2, 3".into(), Vec::new()).unwrap();
    txn.commit().await.unwrap();
    (place, store)
}

#[derive(Clone, Copy, Debug)]
enum Act {
    Insert(i64, i64),
    Set(i64, usize, i64),
    Delete(i64),
    Replace(i64),
    Refer(i64, i64),
    Repoint(i64),
    DeleteBoth,
    NewChild,
    View(&'static str),
    Table(&'static str),
    UseSequence,
    DropSequence,
    Draw,
}
use Act::*;

const RACES: &[(Act, Act, bool)] = &[
    (Insert(5, 50), Insert(6, 50), true),
    (Insert(5, 50), Insert(6, 60), false),
    (Insert(5, 50), Set(1, 1, 50), true),
    (Set(1, 1, 50), Set(2, 1, 50), true),
    (Refer(101, 1), Refer(102, 1), false),
    (Refer(101, 1), Delete(1), true),
    (Refer(101, 1), Delete(2), false),
    (Refer(101, 1), Set(1, 0, 7), true),
    (Refer(101, 1), Set(1, 1, 11), false),
    (Refer(101, 1), Replace(1), false),
    (Refer(101, 3), DeleteBoth, true),
    (Refer(101, 1), DeleteBoth, false),
    (Repoint(1), Delete(1), true),
    (Repoint(1), Delete(2), false),
    (NewChild, Delete(1), true),
    (View("new"), View("NEW"), true),
    (View("new"), Table("new"), true),
    (View("new"), View("newer"), false),
    (UseSequence, DropSequence, true),
    (Draw, Insert(5, 50), false),
];

async fn prepare(store: &TableStore, act: Act) -> Transaction {
    let txn = store.begin().await.unwrap();
    let (parent, child) = (t(&txn), child(&txn));
    match act {
        Insert(id, n) => insert(&txn, &[(id, n)]).await,
        Set(id, column, to) => set(&txn, parent, id, column, to).await,
        Delete(id) => remove(&txn, parent, id).await,
        Replace(id) => remove(&txn, parent, id).await.and(insert(&txn, &[(id, 99)]).await),
        Refer(id, to) => txn.insert(child, vec![ints([id]), ints([to])]).await,
        Repoint(to) => set(&txn, child, 100, 1, to).await,
        DeleteBoth => remove(&txn, child, 100).await.and(remove(&txn, parent, 3).await),
        NewChild => create_child(&txn, "second", Some("t")).await.map(drop),
        View(name) => txn.put_object(named(ObjectKind::View, name), "".into(), Vec::new()),
        Table(name) => txn.create_table(pairs(name)).map(drop),
        UseSequence => {
            txn.put_object(named(ObjectKind::Function, "f"), "".into(), vec![sequence()])
        }
        DropSequence => txn.drop_object(&sequence()),
        Draw => txn.draw(&sequence(), 2).map(drop),
    }
    .unwrap();
    txn
}

async fn race(first: Act, second: Act, conflicts: bool, timing: Timing) {
    let (place, store) = family().await;
    let rival = timing.rival(&place, &store).await;
    let (a, b) = (prepare(&store, first).await, prepare(&rival, second).await);
    check_race(&place, [a, b], conflicts, timing, &format!("{first:?} then {second:?}")).await;
}

#[tokio::test]
async fn of_two_rivals_that_together_would_break_a_rule_the_later_gets_a_conflict() {
    for timing in [Timing::InTurn, Timing::InOneBatch, Timing::AcrossProcesses] {
        let both =
            |&(a, b, conflicts)| [race(a, b, conflicts, timing), race(b, a, conflicts, timing)];
        futures::future::join_all(RACES.iter().flat_map(both)).await;
        race(Draw, Draw, timing == Timing::AcrossProcesses, timing).await;
        race(DropSequence, Draw, true, timing).await;
    }
}

#[tokio::test]
async fn a_call_that_would_break_a_key_is_refused_and_changes_nothing() {
    let txn = family().await.1.begin().await.unwrap();
    let (parent, child) = (t(&txn), child(&txn));
    assert_fails!(
        insert(&txn, &[(4, 20)]).await,
        Error::Constraint(_),
        "\"n: 20\" violates unique"
    );
    assert_fails!(set(&txn, parent, 1, 1, 20).await, Error::Constraint(_), "violates unique");
    assert_fails!(
        remove(&txn, parent, 3).await,
        Error::Constraint(_),
        "\"n: 3\" is still referenced"
    );
    assert_fails!(set(&txn, parent, 3, 0, 4).await, Error::Constraint(_), "is still referenced");
    assert_fails!(
        set(&txn, child, 100, 1, 4).await,
        Error::Constraint(_),
        "\"id: 4\" does not exist"
    );
    assert_fails!(txn.drop_table(parent), Error::Invalid(_), "\"child\" depends on");
    assert_fails!(txn.rename_table(parent, "u"), Error::AlreadyExists(_), "depends on");
    assert_fails!(txn.drop_column(child, 1), Error::Invalid(_), "key");
    assert_fails!(
        txn.set_rules(parent, vec![], Rules::default()).await,
        Error::NotFound(_),
        "no key"
    );
    assert!(!txn.has_writes());
}

#[tokio::test]
async fn a_null_equals_no_key_and_needs_no_parent() {
    let txn = family().await.1.begin().await.unwrap();
    for table in [t(&txn), child(&txn)] {
        txn.insert(table, vec![ints([7, 8]), Column::nulls(&INT, 2)]).await.unwrap();
        txn.insert(table, vec![ints([9]), Column::nulls(&INT, 1)]).await.unwrap();
    }
    txn.commit().await.unwrap();
}

#[tokio::test]
async fn a_table_that_refers_to_itself_is_checked_as_it_is_after_each_call() {
    let txn = Place::with_rows(&[]).await.open().await.begin().await.unwrap();
    let tree = create_child(&txn, "tree", None).await.unwrap();
    txn.insert(tree, vec![ints([2, 1, 3]), ints([1, 1, 2])]).await.unwrap();
    assert_fails!(remove(&txn, tree, 2).await, Error::Constraint(_), "still referenced");
    set(&txn, tree, 3, 1, 3).await.unwrap();
    assert_fails!(set(&txn, tree, 3, 0, 4).await, Error::Constraint(_), "does not exist");
    assert_eq!(txn.delete(tree, &[0, 1]).await.unwrap(), 2);
    txn.commit().await.unwrap();
}

#[tokio::test]
async fn a_new_rule_must_hold_for_the_rows_that_are_there() {
    let txn = Place::with_rows(&[(1, 5), (2, 5)]).await.open().await.begin().await.unwrap();
    assert_fails!(make_n_unique(&txn).await, Error::Constraint(_), "n: 5");
    let mut rules = Rules::default();
    rules.foreign_keys.push(ForeignKey { columns: vec![1], table: None, key: vec![0] });
    assert_fails!(txn.set_rules(t(&txn), vec![0], rules).await, Error::Constraint(_), "id: 5");
    add(&txn, 2, 1).await;
    make_n_unique(&txn).await.unwrap();
}

#[tokio::test]
async fn a_sequence_goes_on_after_a_reopen_and_never_goes_back() {
    let (place, store) = family().await;
    let (before, txn) = (store.begin_cached().version(), store.begin().await.unwrap());
    assert_eq!(txn.last_drawn(&sequence()), None);
    assert_eq!(txn.draw(&sequence(), 5).unwrap(), 0..5);
    assert_eq!(store.begin().await.unwrap().draw(&sequence(), 1).unwrap(), 5..6);
    assert_eq!(txn.last_drawn(&sequence()), Some(4));
    txn.put_object(sequence(), "with a comment".into(), Vec::new()).unwrap();
    txn.commit().await.unwrap();
    store.rollback(At::Version(before)).await.unwrap();

    let txn = place.open().await.begin().await.unwrap();
    assert_eq!(txn.object(&sequence()).unwrap().description, "1, 2, 3");
    assert_eq!(txn.draw(&sequence(), 1).unwrap(), 5..6);
}

#[tokio::test]
async fn a_rollback_brings_back_objects_and_keys() {
    let (_, store) = family().await;
    let (index, txn) = (named(ObjectKind::Index, "i"), store.begin().await.unwrap());
    txn.put_object(index.clone(), "".into(), vec![named(ObjectKind::Table, "child")]).unwrap();
    txn.commit().await.unwrap();
    let txn = store.begin().await.unwrap();
    let objects: Vec<Arc<Object>> = txn.objects("main");
    txn.drop_table(child(&txn)).unwrap();
    txn.drop_object(&sequence()).unwrap();
    assert_eq!(txn.objects("main"), []);
    txn.commit().await.unwrap();

    store.rollback(At::Version(txn.version())).await.unwrap();
    let txn = store.begin().await.unwrap();
    assert_eq!(txn.objects("main"), objects);
    assert_fails!(remove(&txn, t(&txn), 3).await, Error::Constraint(_), "still referenced");
}
