//! Every pair of racing writes, in each way that two commits can meet.

use slatebridge_tables::*;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Act {
    Insert(i64),
    Update(i64),
    Delete(i64),
    Rekey(i64, i64),
    Alter,
    Drop,
    Create(&'static str),
    RenameOtherTo(&'static str),
    DropNamed(&'static str),
    CreateSchema(&'static str),
    DropSchema(&'static str),
    CreateInSchema,
}
use Act::*;

/// The acts, and whether they conflict.
const RACES: &[(Act, Act, bool)] = &[
    (Insert(5), Insert(5), true),
    (Insert(5), Insert(6), false),
    (Insert(5), Update(1), false),
    (Insert(5), Rekey(1, 5), true),
    (Insert(5), Rekey(1, 6), false),
    (Rekey(1, 5), Rekey(2, 5), true),
    (Update(1), Update(1), true),
    (Update(1), Update(2), false),
    (Update(1), Delete(1), true),
    (Delete(1), Delete(1), true),
    (Delete(1), Delete(2), false),
    (Alter, Insert(5), true),
    (Alter, Delete(1), true),
    (Alter, Alter, true),
    (Drop, Update(1), true),
    (Drop, Insert(5), true),
    (Drop, Drop, true),
    (Drop, Create("new"), false),
    (Create("new"), Create("NEW"), true),
    (Create("new"), RenameOtherTo("new"), true),
    (CreateSchema("new"), CreateSchema("new"), true),
    (DropSchema("s"), DropSchema("s"), true),
    (DropSchema("s"), CreateInSchema, true),
];

async fn prepare(store: &TableStore, act: Act) -> Transaction {
    let txn = store.begin().await.unwrap();
    match act {
        Insert(id) => insert(&txn, &[(id, 0)]).await.unwrap(),
        Update(id) => add(&txn, id, 1).await,
        Delete(id) => delete(&txn, id).await,
        Rekey(from, to) => {
            let row = select(&txn, vec![equals(0, from)]).await.unwrap()[0].0;
            txn.update(t(&txn), &[row], vec![(0, ints([to]))]).await.unwrap();
        }
        Alter => txn.rename_column(t(&txn), 1, "m").unwrap(),
        Drop => txn.drop_table(t(&txn)).unwrap(),
        Create(name) => drop(txn.create_table(pairs(name)).unwrap()),
        RenameOtherTo(name) => {
            txn.rename_table(txn.table("main", "other").unwrap().id, name).unwrap()
        }
        DropNamed(name) => txn.drop_table(txn.table("main", name).unwrap().id).unwrap(),
        CreateSchema(name) => txn.create_schema(name).unwrap(),
        DropSchema(name) => txn.drop_schema(name, true).unwrap(),
        CreateInSchema => {
            drop(txn.create_table(TableDef { schema: "s".into(), ..pairs("x") }).unwrap())
        }
    }
    txn
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    InTurn,
    InOneBatch,
    AcrossProcesses,
}

impl Timing {
    pub async fn rival(self, place: &Place, store: &TableStore) -> TableStore {
        if self == Self::AcrossProcesses { place.open().await } else { store.clone() }
    }
}

/// A store with rows 1 and 2, the schema `s` and the table `other`.
async fn prepared_store() -> (Place, TableStore) {
    let place = Place::with_rows(&[(1, 0), (2, 0)]).await;
    let store = place.open().await;
    let txn = store.begin().await.unwrap();
    txn.create_schema("s").unwrap();
    txn.create_table(pairs("other")).unwrap();
    txn.commit().await.unwrap();
    (place, store)
}

async fn race(first: Act, second: Act, conflicts: bool, timing: Timing) {
    let (place, store) = prepared_store().await;
    let rival = timing.rival(&place, &store).await;
    let (a, b) = (prepare(&store, first).await, prepare(&rival, second).await);
    check_race(&place, [a, b], conflicts, timing, &format!("{first:?} then {second:?}")).await;
}

/// Commits both, in their order.
pub async fn check_race(
    place: &Place,
    [a, b]: [Transaction; 2],
    conflicts: bool,
    timing: Timing,
    acts: &str,
) {
    let (won, result) = match timing {
        // On one thread, both are handed in before the committer runs.
        Timing::InOneBatch => tokio::join!(biased; a.commit(), b.commit()),
        _ => (a.commit().await, b.commit().await),
    };
    won.unwrap();
    let case = format!("{acts}, {timing:?}: {result:?}");
    assert_eq!(matches!(result, Err(Error::Conflict(_))), conflicts, "{case}");
    assert_eq!(b.fate(), if conflicts { Fate::NotLanded } else { Fate::Landed }, "{case}");
    let stored = place.open_with(read_only()).await.unwrap().begin_cached().version();
    assert_eq!(stored, a.version() + if conflicts { 1 } else { 2 }, "{case}");
}

async fn run_races(timing: Timing) {
    let both_ways =
        RACES.iter().flat_map(|&(a, b, c)| [race(a, b, c, timing), race(b, a, c, timing)]);
    futures::future::join_all(both_ways).await;
}

#[tokio::test]
async fn the_later_of_two_rivals_gets_a_conflict() {
    run_races(Timing::InTurn).await;
}

#[tokio::test]
async fn rivals_in_one_batch_conflict_too() {
    run_races(Timing::InOneBatch).await;
}

#[tokio::test]
async fn rivals_in_two_processes_conflict_too() {
    run_races(Timing::AcrossProcesses).await;
}

#[tokio::test]
async fn a_merge_neither_causes_nor_hides_a_conflict() {
    let store = Place::with_rows(&[(1, 0), (2, 0)]).await.open().await;
    let (harmless, rival) = (prepare(&store, Update(1)).await, prepare(&store, Update(2)).await);
    prepare(&store, Delete(2)).await.commit().await.unwrap();
    for id in 10..700 {
        commit_row(&store, id).await;
    }
    harmless.commit().await.unwrap();
    assert_fails!(rival.commit().await, Error::Conflict(_), "same row");
    assert_eq!(stored_rows(&store).await[..2], [(1, 1), (10, 0)]);
}

/// What the first act took is given up by the second before the third commits.
#[tokio::test]
async fn a_key_or_a_name_is_lost_even_if_the_rival_has_given_it_up() {
    for (taken, given_up, late, conflicts) in [
        (Insert(5), Delete(5), Insert(5), true),
        (Insert(5), Rekey(5, 6), Insert(5), true),
        (Insert(5), Delete(5), Rekey(1, 5), true),
        (Rekey(2, 5), Rekey(5, 2), Insert(5), true),
        (Rekey(2, 5), Delete(5), Rekey(1, 5), true),
        (Insert(5), Delete(5), Insert(6), false),
        (Update(2), Delete(2), Insert(5), false),
        (Create("new"), DropNamed("new"), Create("NEW"), true),
        (Create("new"), DropNamed("new"), RenameOtherTo("new"), true),
        (RenameOtherTo("new"), DropNamed("new"), Create("new"), true),
        (Create("new"), DropNamed("new"), Create("newer"), false),
        (CreateSchema("new"), DropSchema("new"), CreateSchema("new"), true),
        (DropSchema("s"), CreateSchema("s"), DropSchema("s"), true),
        (DropSchema("s"), CreateSchema("s"), CreateInSchema, true),
        (DropSchema("s"), CreateSchema("s"), Create("new"), false),
    ] {
        let (place, store) = prepared_store().await;
        let here = prepare(&store, late).await;
        let elsewhere = prepare(&place.open().await, late).await;
        for act in [taken, given_up] {
            prepare(&store, act).await.commit().await.unwrap();
        }
        for txn in [elsewhere, here].iter().take(if conflicts { 2 } else { 1 }) {
            let result = txn.commit().await;
            let case = format!("{taken:?}, {given_up:?}, {late:?}: {result:?}");
            assert_eq!(matches!(result, Err(Error::Conflict(_))), conflicts, "{case}");
            assert_eq!(result.is_ok(), !conflicts, "{case}");
        }
    }
}
