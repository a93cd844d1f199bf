//! What operations cost, counted in requests, parts and bytes. Where time is paused,
//! nothing that runs on a timer is counted.

use std::time::Duration;

use slatebridge_tables::*;

use crate::faulty_store::Faults;
use crate::support::*;

fn verbs(faults: &Faults) -> Vec<String> {
    let requests = take_requests(faults).into_iter().filter(|request| request != "PUT snapshot");
    requests.map(|request| request.split(' ').next().unwrap().to_owned()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_lone_writer_pays_one_put_and_one_other_request_for_a_commit() {
    let (store, faults) = Place::with_rows(&[]).await.open_watched(Options::default()).await;
    commit_row(&store, 0).await;
    faults.forget_requests();
    // Enough commits for several merges, which must travel with them.
    for id in 1..100 {
        commit_row(&store, id).await;
        tokio::task::yield_now().await;
        assert_eq!(verbs(&faults), ["GET", "PUT"]);
    }
    assert!(store.begin_cached().version() > 101);
}

#[tokio::test(start_paused = true)]
async fn commits_that_arrive_together_share_a_put() {
    let (store, faults) = Place::with_rows(&[]).await.open_watched(Options::default()).await;
    commit_row(&store, 0).await;
    let txns = futures::future::join_all((1..20).map(|id| inserting(&store, id))).await;
    faults.forget_requests();
    futures::future::try_join_all(txns.iter().map(Transaction::commit)).await.unwrap();
    assert_eq!(verbs(&faults), ["PUT"]);
}

#[tokio::test(start_paused = true)]
async fn a_follower_pays_one_request_to_begin_and_catches_up_from_the_log_alone() {
    let place = Place::with_rows(&[(0, 0)]).await;
    let writer = place.open().await;
    let (reader, faults) = place.open_watched(read_only()).await;
    stored_rows(&reader).await;
    faults.forget_requests();
    reader.begin().await.unwrap().commit().await.unwrap();
    assert_eq!(take_requests(&faults).len(), 1);

    commit_row(&writer, 1).await;
    assert_eq!(stored_rows(&reader).await.len(), 2);
    let requests = take_requests(&faults);
    assert!(
        requests.len() <= 4 && requests.iter().all(|r| r.starts_with("GET log/")),
        "{requests:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn allowing_staleness_saves_the_request_but_not_the_conflict() {
    let place = Place::with_rows(&[]).await;
    let options = Options { max_staleness: Duration::MAX, ..Options::default() };
    let (stale, faults) = place.open_watched(options).await;
    commit_row(&place.open().await, 1).await;
    faults.forget_requests();
    let txn = inserting(&stale, 1).await;
    assert_eq!(verbs(&faults), [""; 0]);
    assert_fails!(txn.commit().await, Error::Conflict(_), "primary key");
    assert_eq!(stored_rows(&stale).await, [(1, 0)]);
}

#[tokio::test]
async fn tiny_commits_are_merged_and_a_point_query_reads_one_part() {
    let place = Place::with_rows(&[]).await;
    let store = place.open().await;
    for id in 0..3000 {
        commit_row(&store, id).await;
    }
    store.close().await.unwrap();
    let txn = place.open().await.begin().await.unwrap();
    let parts = async |filters| {
        txn.scan(t(&txn), ScanRequest { filters, ..ScanRequest::default() }).await.unwrap().parts()
    };
    assert!(parts(Vec::new()).await < 40, "{}", parts(Vec::new()).await);
    assert_eq!(parts(vec![equals(0, 1234)]).await, 1);
    assert_eq!(txn.extreme(t(&txn), 0, true).await.unwrap(), ints([2999]));
}

#[tokio::test]
async fn opening_loads_no_rows_and_scans_stay_within_the_cache_limit() {
    let all: Vec<_> = (0..400_000).map(|id| (id, -id)).collect();
    let place = Place::with_rows(&all).await;
    let cache_bytes = 1 << 20;
    let store = place.open_with(Options { cache_bytes, ..read_only() }).await.unwrap();
    let txn = store.begin().await.unwrap();
    assert_eq!(txn.table("main", "t").unwrap().rows, 400_000);
    assert!(store.cached_bytes() <= 256 << 10, "only what the log held");
    assert!(rows(&txn).await == all);
    assert!((cache_bytes / 2..=cache_bytes).contains(&store.cached_bytes()));
}

#[tokio::test(start_paused = true)]
async fn a_job_of_one_commit_never_opens_slatedb_and_closes_without_a_request() {
    let place = Place::with_rows(&[]).await;
    for id in 0..100 {
        let (store, faults) = place.open_watched(Options::default()).await;
        commit_row(&store, id).await;
        assert_eq!(stored_rows(&store).await.len(), id as usize + 1);
        let requests = take_requests(&faults);
        let is_cheap = |r: &String| !r.contains(" compacted/") && !r.contains(" wal/");
        assert!(requests.len() <= 36 && requests.iter().all(is_cheap), "{requests:?}");
        store.close().await.unwrap();
        assert_eq!(take_requests(&faults), [""; 0]);
    }
    let txn = place.open().await.begin_cached();
    assert!(txn.scan(t(&txn), ScanRequest::default()).await.unwrap().parts() <= 33);
}
