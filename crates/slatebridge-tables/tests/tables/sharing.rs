//! Several processes on one store.

use std::collections::BTreeSet;

use futures::future::{join_all, try_join_all};
use slatebridge::object_store::ObjectStoreExt;
use slatebridge::{Config, Store};
use slatebridge_tables::*;

use crate::faulty_store::Fault;
use crate::support::*;

#[tokio::test]
async fn reading_writes_nothing_and_fences_no_one() {
    let place = Place::with_rows(&[]).await;
    let writer = place.open().await;
    commit_row(&writer, 0).await;
    let fences = place.fences().await;
    for (id, options) in [(1, read_only()), (2, Options::default())] {
        let (before, probes) = (place.read("log/probe").await, !options.read_only);
        let (reader, faults) = place.open_watched(options).await;
        commit_row(&writer, id).await;
        assert_eq!(stored_rows(&reader).await.last(), Some(&(id, 0)));
        reader.close().await.unwrap();
        let requests = take_requests(&faults);
        assert!(
            requests.iter().all(|r| r.starts_with("GET")
                || r.starts_with("LIST")
                || r == "PUT log/probe" && probes),
            "{requests:?}"
        );
        assert_eq!(place.read("log/probe").await, before);
    }
    assert_eq!(place.fences().await, fences);
}

#[tokio::test]
async fn a_read_only_store_refuses_writes_and_creates_nothing() {
    let empty = Place::new();
    assert_fails!(empty.open_with(read_only()).await, Error::NotFound(_), "no table store");
    assert!(empty.list("").await.is_empty());
    let store = Place::with_rows(&[]).await.open_with(read_only()).await.unwrap();
    let txn = store.begin().await.unwrap();
    assert_fails!(insert(&txn, &[(1, 1)]).await, Error::ReadOnly, "read-only");
    assert_fails!(txn.create_schema("s"), Error::ReadOnly, "read-only");
}

#[tokio::test(flavor = "multi_thread")]
async fn processes_that_create_one_store_at_once_all_find_the_first_ones_tables() {
    let place = Place::new();
    let processes = (0..6).map(|_| {
        let place = place.clone();
        tokio::spawn(async move {
            let store = place.open().await;
            let txn = store.begin().await.unwrap();
            let creates = txn.create_table(pairs("t")).is_ok();
            let landed = creates && txn.commit().await.is_ok();
            store.close().await.unwrap();
            landed
        })
    });
    let landed = try_join_all(processes).await.unwrap();
    assert_eq!(landed.iter().filter(|landed| **landed).count(), 1);
    assert_eq!(stored_rows(&place.open().await).await, []);
}

/// Moves money between accounts 0 to 3, and records each move under an id of its own.
/// Odd processes wait for a turn after a conflict, and even ones do not.
async fn transfer(store: TableStore, process: i64) -> Vec<i64> {
    let mut lost = None;
    let mut rng = fastrand::Rng::with_seed(process as u64);
    let mut acknowledged = Vec::new();
    for attempt in 1..=60 {
        let txn = match lost.take().filter(|_| process % 2 == 1) {
            Some(work) => store.begin_in_turn(work).await.unwrap(),
            None => store.begin().await.unwrap(),
        };
        assert_eq!(rows(&txn).await.iter().map(|row| row.1).sum::<i64>(), 400);
        let (amount, id) = (rng.i64(1..50), process * 1000 + attempt);
        add(&txn, rng.i64(0..4), -amount).await;
        add(&txn, rng.i64(0..4), amount).await;
        insert(&txn, &[(id, 0)]).await.unwrap();
        match txn.commit().await {
            Ok(()) => acknowledged.push(id),
            Err(Error::Conflict(_)) => lost = Some(txn.work()),
            Err(error) => panic!("{error}"),
        }
    }
    store.close().await.unwrap();
    acknowledged
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_transfers_keep_the_total() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::connect(folder.path().to_str().unwrap(), "", &Config::default()).await;
    let place = Place { objects: store.unwrap().objects(), ..Place::new() };
    let first = place.open().await;
    let txn = first.begin().await.unwrap();
    txn.create_table(pairs("t")).unwrap();
    insert(&txn, &[(0, 100), (1, 100), (2, 100), (3, 100)]).await.unwrap();
    txn.commit().await.unwrap();

    let stores = join_all((0..4).map(|_| place.open())).await;
    let processes =
        (1..).zip(stores).map(|(process, store)| tokio::spawn(transfer(store, process)));
    let acknowledged = try_join_all(processes).await.unwrap().concat();
    let stored = stored_rows(&first).await;
    assert!(acknowledged.len() >= 120, "{}", acknowledged.len());
    assert_eq!(stored.len(), 4 + acknowledged.len());
    assert_eq!(
        stored[4..].iter().map(|row| row.0).collect::<BTreeSet<_>>(),
        BTreeSet::from_iter(acknowledged)
    );
}

#[tokio::test(start_paused = true)]
async fn a_store_that_was_replaced_beneath_a_process_is_not_written_to() {
    let place = Place::with_rows(&[]).await;
    let txn = inserting(&place.open().await, 1).await;
    let other = Place::with_rows(&[(7, 7)]).await;
    for object in place.list("").await {
        place.objects.delete(&object.location).await.unwrap();
    }
    for object in other.list("").await {
        let bytes = other.objects.get(&object.location).await.unwrap().bytes().await.unwrap();
        place.objects.put(&object.location, bytes.into()).await.unwrap();
    }
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_fails!(txn.commit().await, Error::Store(_), "log/");
    assert_eq!(stored_rows(&place.open().await).await, [(7, 7)]);
}

/// As DuckLake's do, these commits all want the next key.
#[tokio::test(start_paused = true)]
async fn a_retry_that_waited_for_its_turn_does_not_lose_again() {
    let place = Place::with_rows(&[]).await;
    let processes = join_all((0..4).map(|_| place.open())).await;
    let connections = processes.iter().cycle().take(12).map(async |store| {
        let mut most_attempts = 0;
        for _ in 0..10 {
            let mut txn = store.begin().await.unwrap();
            for attempt in 1.. {
                insert(&txn, &[(rows(&txn).await.len() as i64, 0)]).await.unwrap();
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
                most_attempts = most_attempts.max(attempt);
                match txn.commit().await {
                    Err(Error::Conflict(_)) => txn = store.begin_in_turn(txn.work()).await.unwrap(),
                    Err(error) => panic!("{error}"),
                    Ok(()) => break,
                }
            }
        }
        most_attempts
    });
    let most_attempts = join_all(connections).await.into_iter().max().unwrap();
    assert!((2..=4).contains(&most_attempts), "{most_attempts}");
    assert_eq!(stored_rows(&processes[0]).await.len(), 120);
}

#[tokio::test]
async fn a_commit_goes_on_after_a_begin_was_cancelled_between_the_snapshot_and_the_log() {
    let place = Place::with_rows(&[]).await;
    let (behind, faults) = place.open_watched(Options::default()).await;
    let (txn, ahead) = (inserting(&behind, -1).await, place.open().await);
    for id in 0..240 {
        commit_row(&ahead, id).await;
    }
    ahead.close().await.unwrap();

    faults.inject(Fault::Stall, |request| request.path == "snapshot");
    let reaches_the_log_again = async {
        eventually(async || faults.hits() > 0).await;
        faults.heal();
        faults.inject(Fault::Stall, |request| request.path.starts_with("log/"));
        eventually(async || faults.hits() > 1).await;
    };
    tokio::select! {
        _ = behind.begin() => panic!("the begin was not held"),
        () = reaches_the_log_again => faults.heal(),
    }
    txn.commit().await.unwrap();
    assert_eq!(stored_rows(&place.open().await).await.len(), 241);
}
