//! Leaving format 1, and creating a store. `tests/compatibility` does so beside the released build.

use std::cell::Cell;
use std::time::Duration;

use slatebridge::{Reader, Uuid};
use slatebridge_tables::*;

use crate::faulty_store::{Fault, Faults, Request};
use crate::formats::{read_and_write, stored};
use crate::support::*;

async fn value(place: &Place, key: &[u8]) -> Option<Vec<u8>> {
    let reader = Reader::follow(place.store(), &place.config).await.unwrap();
    let value = reader.get(key).await.unwrap();
    reader.close().await.unwrap();
    value.map(Vec::from)
}

async fn record(place: &Place, version: u64) -> Vec<u8> {
    value(place, &[&b"l"[..], &version.to_be_bytes()].concat()).await.unwrap()
}

async fn is_upgraded(place: &Place) -> bool {
    value(place, b"format").await.is_some_and(|marker| marker == b"slatebridge-tables 2")
}

#[tokio::test]
async fn attaching_and_reading_write_nothing_to_format_1() {
    let place = stored(1).await;
    for options in [read_only(), Options::default()] {
        let (store, faults) = place.open_watched(options).await;
        assert_eq!(stored_rows(&store).await.len(), 288);
        store.close().await.unwrap();
        assert!(faults.requests(|request| request.put).is_empty());
    }
}

#[tokio::test]
async fn the_first_commit_upgrades_and_attached_processes_follow() {
    let place = stored(1).await;
    let (reader, first, second) =
        (place.open_with(read_only()).await.unwrap(), place.open().await, place.open().await);
    let old = reader.begin().await.unwrap();
    let (winner, loser, harmless) =
        (adding(&first, 0).await, adding(&second, 0).await, adding(&second, 1).await);
    winner.commit().await.unwrap();
    assert_eq!(record(&place, old.version() + 1).await[0], 2, "what stops the released build");
    assert_fails!(loser.commit().await, Error::Conflict(_), "same row");
    harmless.commit().await.unwrap();
    assert_eq!(stored_rows(&reader).await[..2], [(0, 1), (1, 12)]);
    first.fold().await.unwrap();
    assert_eq!(rows(&old).await[..2], [(0, 0), (1, 11)]);
}

async fn adding(store: &TableStore, id: i64) -> Transaction {
    let txn = store.begin().await.unwrap();
    add(&txn, id, 1).await;
    txn
}

#[tokio::test]
async fn tokens_of_format_1_answer_before_and_after_the_upgrade() {
    let place = stored(1).await;
    let store = place.open().await;
    let last = store.begin_cached().version();
    let ((_, _, id), _): ((u8, u64, Uuid), _) =
        postcard::take_from_bytes(&record(&place, last).await).unwrap();
    let token = |version, id: Uuid| format!("{version}-{}", id.simple()).parse().unwrap();
    for upgraded in [false, true] {
        assert_eq!(store.outcome(token(last, id)).await.unwrap(), Outcome::Landed);
        assert_eq!(store.outcome(token(last, Uuid::max())).await.unwrap(), Outcome::NotLanded);
        let fences = place.fences().await;
        assert_eq!(store.outcome(token(last + 1, id)).await.unwrap(), Outcome::NotLanded);
        assert_eq!(place.fences().await > fences, !upgraded, "its sender must be stopped");
        assert_eq!(is_upgraded(&place).await, upgraded);
        adding(&store, 0).await.commit().await.unwrap();
    }
}

#[tokio::test]
async fn the_garbage_of_format_1_is_swept_after_the_upgrade() {
    let place = stored(1).await;
    let store = place.open_keeping(Duration::ZERO).await;
    let txn = store.begin().await.unwrap();
    txn.drop_table(t(&txn)).unwrap();
    txn.drop_schema("other", true).unwrap();
    txn.commit().await.unwrap();
    store.fold().await.unwrap();
    assert_eq!(keys(&place, b"b").await, 0);
}

/// Runs `work` until it has made `writes` PUTs, and then ends its runtime, as a kill
/// would. True if it finished first.
fn killed_after(writes: usize, place: &Place, work: impl AsyncFnOnce(TableStore)) -> bool {
    thread_local!(static LEFT: Cell<usize> = const { Cell::new(0) });
    LEFT.set(writes);
    let faults = Faults::default();
    faults.inject(Fault::Stall, |request: &Request| {
        request.put && LEFT.replace(LEFT.get().saturating_sub(1)) == 0
    });
    runtime().block_on(async {
        let store = TableStore::open(faults.wrap(place.store()), &place.config, Options::default());
        tokio::select! {
            () = async { work(store.await.unwrap()).await } => true,
            () = eventually(async || faults.hits() > 0) => false,
        }
    })
}

#[test]
fn an_upgrade_that_is_killed_at_any_write_loses_nothing() {
    let mut seen = Vec::new();
    for writes in 0.. {
        let place = runtime().block_on(stored(1));
        let finished = killed_after(writes, &place, async |store| {
            let txn = store.begin().await.unwrap();
            txn.create_table(pairs("new")).unwrap();
            txn.commit().await.unwrap();
        });
        runtime().block_on(async {
            seen.push(is_upgraded(&place).await);
            let before = place.list("").await;
            let txn = place.open_with(read_only()).await.unwrap().begin().await.unwrap();
            assert_eq!(rows(&txn).await.len(), 288);
            assert!(txn.table("main", "new").is_some() || !finished);
            assert_eq!(place.list("").await, before);
            read_and_write(place.clone()).await;
            let without_log =
                place.copy(|name| !name.starts_with("log/") && name != "snapshot").await;
            assert_fails!(without_log.open_with(read_only()).await, Error::Store(_), "log/");
        });
        if finished {
            break;
        }
    }
    assert!(seen.len() > 6 && !seen[0] && seen[seen.len() - 3], "{seen:?}");
}

#[test]
fn a_creation_that_is_killed_at_any_write_is_finished_by_the_next() {
    for writes in 0.. {
        let place = Place::new();
        let finished = killed_after(writes, &place, async |_| {});
        runtime().block_on(async {
            let txn = place.open().await.begin().await.unwrap();
            txn.create_table(pairs("t")).unwrap();
            insert(&txn, &[(1, 2)]).await.unwrap();
            txn.commit().await.unwrap();
            assert!(is_upgraded(&place).await);
            assert_eq!(stored_rows(&place.open().await).await, [(1, 2)]);
        });
        if finished {
            assert!(writes > 6);
            break;
        }
    }
}

#[test]
fn a_fold_that_is_killed_at_any_write_loses_nothing() {
    let whole = runtime().block_on(async {
        let place = Place::with_rows(&many_rows(1)).await;
        bump(&place.open().await, 3).await;
        place
    });
    for writes in 0.. {
        let place = runtime().block_on(whole.copy(|_| true));
        let finished = killed_after(writes, &place, async |store| store.fold().await.unwrap());
        runtime().block_on(async {
            let store = place.open_keeping(Duration::ZERO).await;
            bump(&store, 1).await;
            store.fold().await.unwrap();
            let rows = stored_rows(&place.copy(|name| name != "snapshot").await.open().await).await;
            assert_eq!((rows[0], rows.len()), ((1, noise(1) + 4), 40_000));
        });
        if finished {
            assert!(writes > 5);
            break;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_that_takes_no_log_keeps_format_1() {
    let place = stored(1).await;
    let (store, faults) = place.open_watched(Options::default()).await;
    faults.inject(Fault::Fail, |request| request.put && request.path.starts_with("log/"));
    let txn = adding(&store, 0).await;
    assert!(tokio::time::timeout(Duration::from_secs(30), txn.commit()).await.is_err());
    assert_eq!((txn.fate(), is_upgraded(&place).await), (Fate::NotLanded, false));
}
