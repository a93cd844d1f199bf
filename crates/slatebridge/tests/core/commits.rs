use futures::FutureExt;
use slatebridge::slatedb::WriteBatch;
use slatebridge::{Code, Isolation, KeyRange, Order};

use crate::faulty_store::{Fault, Request};
use crate::{Rig, get, outcome, pause, put, rest, until};

const NO_TIMER: &str = "flush_interval = '1h'";
const SLOW_TIMER: &str = "flush_interval = '1h'\n[bridge]\nflush = 'timer'";

#[tokio::test]
async fn a_commit_waits_for_the_store_and_not_for_the_timer() {
    let rig = Rig::new(NO_TIMER).await;
    let db = rig.open().await;
    rig.faults.inject(Fault::Stall, Request::writes_wal_data);
    let commit = put(&db, "key", "value");
    until(async || rig.faults.hits() == 1).await;
    pause().await;
    assert!(!commit.is_finished());
    assert_eq!(db.get(b"key").await.unwrap(), None);

    rig.faults.heal();
    outcome(commit).await.unwrap();
    assert_eq!(get(&rig.open_rival().await, "key").await.unwrap(), "value");
}

#[tokio::test]
async fn commits_that_arrive_during_a_flush_share_the_next() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    rig.faults.inject(Fault::Stall, Request::writes_wal_data);
    let first = put(&db, "first", "");
    until(async || rig.faults.hits() == 1).await;
    let mut group: Vec<_> = (0..50u8).map(|key| put(&db, [key], "")).collect();
    until(async || get(&db, [49]).await.is_some()).await;

    // One member's cancellation affects neither the others nor its own write.
    group.remove(7).abort();
    rig.faults.heal();
    for commit in group.into_iter().chain([first]) {
        outcome(commit).await.unwrap();
    }
    assert_eq!(rig.faults.requests(Request::writes_wal_data).len(), 2);
    assert!(get(&rig.open_rival().await, [7]).await.is_some());
}

#[tokio::test]
async fn timer_flushing_waits_for_the_timer_a_flush_or_a_close() {
    let rig = Rig::new(SLOW_TIMER).await;
    let db = rig.open().await;
    let commit = put(&db, "a", "");
    pause().await;
    assert!(rig.faults.requests(Request::writes_wal_data).is_empty());
    db.flush().await.unwrap();
    outcome(commit).await.unwrap();

    let commit = put(&db, "b", "");
    until(async || db.commits_in_flight() == 1).await;
    db.close().await.unwrap();
    outcome(commit).await.unwrap();
    assert!(get(&rig.open_rival().await, "b").await.is_some());
}

#[tokio::test]
async fn a_commit_without_writes_waits_for_what_it_could_read() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    rig.faults.inject(Fault::Stall, Request::writes_wal_data);
    let writer = put(&db, "key", "value");
    until(async || rig.faults.hits() == 1).await;

    let reader = db.begin().unwrap();
    assert_eq!(reader.get(b"key").await.unwrap().unwrap(), "value");
    let reader = tokio::spawn(reader.commit());
    pause().await;
    assert!(!reader.is_finished());
    rig.faults.heal();
    outcome(reader).await.unwrap();
    outcome(writer).await.unwrap();
}

#[tokio::test]
async fn flush_settles_a_commit_that_was_dropped_after_one_poll() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    let txn = db.begin().unwrap();
    txn.put(b"a", b"1").unwrap();
    txn.put(b"b", b"2").unwrap();
    // On this one thread, its task has not even started.
    assert!(txn.commit().now_or_never().is_none());
    db.flush().await.unwrap();

    let rival = rig.open_rival().await;
    assert_eq!(
        rest(&mut rival.scan(KeyRange::default(), Order::Ascending).unwrap()).await.len(),
        2
    );
}

#[tokio::test]
async fn passing_faults_of_the_log_end_in_one_acknowledged_commit() {
    for fault in [Fault::Fail, Fault::LoseReply, Fault::Collide, Fault::LandAndVanish] {
        let rig = Rig::new("").await;
        let db = rig.open().await;
        rig.faults.inject_times(2, fault, Request::writes_wal_data);
        outcome(put(&db, "during", "1")).await.unwrap();
        assert!(rig.faults.hits() > 0, "{fault:?}");
        outcome(put(&db, "after", "2")).await.unwrap();

        let rival = rig.open_rival().await;
        assert!(
            get(&rival, "during").await.is_some() && get(&rival, "after").await.is_some(),
            "{fault:?}"
        );
    }
}

#[tokio::test]
async fn a_writer_that_dies_with_its_log_in_flight_says_unknown() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    rig.faults.inject(Fault::Panic, Request::writes_wal_data);
    let error = outcome(put(&db, "key", "")).await.unwrap_err();
    assert_eq!(error.code(), Code::CommitOutcomeUnknown, "{error}");
    db.close().await.unwrap();
}

#[tokio::test]
async fn abandoned_commits_are_bounded_during_an_outage() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    rig.faults.inject(Fault::Stall, Request::writes_wal_data);
    let value = vec![0; 16 << 20];
    for key in 0..20u8 {
        let txn = db.begin().unwrap();
        txn.put(&[key], &value).unwrap();
        assert!(txn.commit().now_or_never().is_none());
    }
    assert_eq!(db.commits_in_flight(), 7);
    rig.faults.heal();
    db.flush().await.unwrap();
    assert!(get(&db, [6]).await.is_some() && get(&db, [7]).await.is_none());
}

#[tokio::test]
async fn submitted_batches_keep_their_order() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    let mut pending = Vec::new();
    for round in 0..20u8 {
        let mut batch = WriteBatch::new();
        batch.put(b"key", [round]);
        pending.push(db.submit(batch, 4).await.unwrap());
    }
    for write in pending {
        write.durable().await.unwrap();
    }
    assert_eq!(db.get(b"key").await.unwrap().unwrap(), [19].as_slice());
}

#[tokio::test]
async fn only_serializable_transactions_refuse_write_skew() {
    for (isolation, expected) in
        [(Isolation::Snapshot, None), (Isolation::Serializable, Some(Code::Conflict))]
    {
        let db = Rig::new("").await.open().await;
        let (left, right) = (db.begin_with(isolation).unwrap(), db.begin_with(isolation).unwrap());
        left.get(b"right").await.unwrap();
        rest(&mut right.scan(KeyRange::prefix(b"le"), Order::Descending).unwrap()).await;
        left.put(b"left", b"").unwrap();
        right.put(b"right", b"").unwrap();
        left.commit().await.unwrap();
        assert_eq!(right.commit().await.err().map(|error| error.code()), expected);
    }
}
