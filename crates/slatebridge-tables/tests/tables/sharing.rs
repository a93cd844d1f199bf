//! Several processes on one store.

use std::collections::BTreeSet;

use futures::future::{join_all, try_join_all};
use slatebridge::object_store::ObjectStoreExt;
use slatebridge::{Config, Store};
use slatebridge_tables::*;

use crate::faulty_store::{Fault, Request};
use crate::support::*;

#[tokio::test]
async fn reading_writes_nothing_and_fences_no_one() {
    let place = Place::with_rows(&[]).await;
    let writer = place.open().await;
    commit_row(&writer, 0).await;
    let fences = place.fences().await;
    for (id, options) in [(1, read_only()), (2, Options::default())] {
        let (reader, faults) = place.open_watched(options).await;
        commit_row(&writer, id).await;
        assert_eq!(stored_rows(&reader).await.last(), Some(&(id, 0)));
        reader.close().await.unwrap();
        let requests = take_requests(&faults);
        assert!(
            requests.iter().all(|r| r.starts_with("GET") || r.starts_with("LIST")),
            "{requests:?}"
        );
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

#[tokio::test]
async fn turns_go_in_the_order_of_arrival_and_pass_over_the_dead() {
    let place = Place::with_rows(&[]).await;
    let stores = join_all((0..4).map(|_| place.open())).await;
    // A process that holds the turn for as long as this test keeps its ticket alive.
    let blocker = "turns/00000000000000000000-blocker".into();
    let mut commits = Vec::new();
    for (id, store) in (0..).zip(stores) {
        let queued = place.list("turns").await.len().max(1);
        place.objects.put(&blocker, id.to_string().into()).await.unwrap();
        commits.push(tokio::spawn(async move { commit_row(&store, id).await }));
        eventually(async || place.list("turns").await.len() > queued).await;
    }
    try_join_all(commits).await.unwrap();
    assert_eq!(stored_rows(&place.open().await).await, [(0, 0), (1, 0), (2, 0), (3, 0)]);
    eventually(async || place.list("turns").await.is_empty()).await;
}

#[tokio::test]
async fn of_two_who_draw_the_same_number_the_slower_waits() {
    // Tickets of one number are in random order, so it takes several tries to meet both.
    for _ in 0..8 {
        let place = Place::with_rows(&[]).await;
        let (slow, slow_faults) = place.open_watched(Options::default()).await;
        let (quick, quick_faults) = place.open_watched(Options::default()).await;
        slow_faults.inject(Fault::Stall, |request| request.path.starts_with("turns/"));
        quick_faults.inject(Fault::Stall, Request::writes_wal_data);
        let first = tokio::spawn(async move { commit_row(&slow, 1).await });
        eventually(async || slow_faults.hits() > 0).await;
        let second = tokio::spawn(async move { commit_row(&quick, 2).await });
        eventually(async || quick_faults.hits() > 0).await;
        slow_faults.heal();
        let looks = || slow_faults.trace().iter().filter(|r| r.starts_with("LIST turns")).count();
        eventually(async || looks() > 4 || first.is_finished()).await;
        quick_faults.heal();
        try_join_all([first, second]).await.unwrap();
        assert_eq!(stored_rows(&place.open().await).await, [(2, 0), (1, 0)]);
    }
}

/// Moves money between accounts 0 to 3, and records each move under an id of its own.
async fn transfer(store: TableStore, process: i64) -> Vec<i64> {
    let mut rng = fastrand::Rng::with_seed(process as u64);
    let mut acknowledged = Vec::new();
    for attempt in 1..=60 {
        let txn = store.begin().await.unwrap();
        assert_eq!(rows(&txn).await.iter().map(|row| row.1).sum::<i64>(), 400);
        let (amount, id) = (rng.i64(1..50), process * 1000 + attempt);
        add(&txn, rng.i64(0..4), -amount).await;
        add(&txn, rng.i64(0..4), amount).await;
        insert(&txn, &[(id, 0)]).await.unwrap();
        match txn.commit().await {
            Ok(()) => acknowledged.push(id),
            Err(error) => assert!(matches!(error, Error::Conflict(_)), "{error}"),
        }
    }
    store.close().await.unwrap();
    acknowledged
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_transfers_keep_the_total_even_when_the_queue_does_not_work() {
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
    let tear_up_tickets = async {
        loop {
            for ticket in place.list("turns").await {
                let _ = place.objects.delete(&ticket.location).await;
            }
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    };
    let acknowledged = tokio::select! {
        results = try_join_all(processes) => results.unwrap().concat(),
        () = tear_up_tickets => Vec::new(),
    };
    let stored = stored_rows(&first).await;
    assert!(acknowledged.len() >= 120, "{}", acknowledged.len());
    assert_eq!(stored.len(), 4 + acknowledged.len());
    assert_eq!(
        stored[4..].iter().map(|row| row.0).collect::<BTreeSet<_>>(),
        BTreeSet::from_iter(acknowledged)
    );
}

#[tokio::test]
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
    assert_fails!(txn.commit().await, Error::Store(_), "deleted or replaced");
    assert_eq!(stored_rows(&place.open().await).await, [(7, 7)]);
}
