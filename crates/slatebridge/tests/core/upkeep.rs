use std::time::Duration;

use slatebridge::Database;
use slatebridge::slatedb::VersionedManifest;
use slatebridge::slatedb::admin::Admin;

use crate::faulty_store::{Fault, PATIENCE, Request};
use crate::{Rig, get, outcome, pause, put, until};

async fn manifest(rig: &Rig) -> VersionedManifest {
    let admin = Admin::builder(rig.plain.root(), rig.plain.objects()).build();
    admin.read_manifest(None).await.unwrap().unwrap()
}

/// The WAL objects that an open reads.
async fn replayed(rig: &Rig) -> usize {
    rig.faults.forget_requests();
    let _db = rig.open().await;
    let reads = rig.faults.requests(|request| !request.put && request.path.starts_with("wal/"));
    reads.iter().map(|read| &read.path).collect::<std::collections::BTreeSet<_>>().len()
}

#[tokio::test]
async fn hundreds_of_short_lives_neither_stall_nor_starve_upkeep() {
    let rig = Rig::new("garbage_collector_options.wal_options.min_age = '0s'").await;
    for round in 0..200u8 {
        let db = rig.open().await;
        outcome(put(&db, [round], [round])).await.unwrap();
        tokio::time::timeout(PATIENCE, db.close()).await.unwrap().unwrap();
    }
    let manifest = manifest(&rig).await;
    assert!(manifest.l0().len() < 8 && !manifest.compacted().is_empty());
    // Each round logged a fence, which stays, and a commit, which need not.
    assert!(rig.count_objects("wal").await < 300);
    assert!(replayed(&rig).await < 50);

    let db = rig.open().await;
    for round in 0..200u8 {
        assert_eq!(get(&db, [round]).await.unwrap(), [round].as_slice());
    }
}

#[tokio::test]
async fn opens_that_write_nothing_do_not_slow_later_ones() {
    let rig = Rig::new("").await;
    for _ in 0..120 {
        rig.open().await.close().await.unwrap();
    }
    assert!(replayed(&rig).await < 50);
}

#[tokio::test]
async fn a_crash_leaves_a_bounded_log_to_replay() {
    let mut rig = Rig::new("").await;
    rig.config.wal_backlog = 64;
    let db = rig.open().await;
    for key in 0..300u16 {
        outcome(put(&db, key.to_be_bytes(), "")).await.unwrap();
    }
    until(async || manifest(&rig).await.replay_after_wal_id() > 230).await;
    assert!(replayed(&rig).await < 100);
}

#[tokio::test]
async fn a_low_l0_limit_does_not_stall_writes() {
    let rig =
        Rig::new("l0_max_ssts = 2\nl0_sst_size_bytes = 1024\nmax_unflushed_bytes = 4096").await;
    let db = rig.open().await;
    for key in 0..12u8 {
        outcome(put(&db, [key], [0; 2048])).await.unwrap();
    }
    assert!(!manifest(&rig).await.compacted().is_empty());
}

#[tokio::test]
async fn close_does_not_wait_out_an_outage_when_all_is_durable() {
    let rig = Rig::new("manifest_poll_interval = '5ms'").await;
    let db = rig.open().await;
    outcome(put(&db, "key", vec![0; 2 << 20])).await.unwrap();
    rig.faults.inject(Fault::Fail, |_| true);
    until(async || rig.faults.hits() > 0).await;
    assert!(db.store().recent_failure().unwrap().message().contains("injected failure"));
    tokio::time::timeout(PATIENCE, db.close()).await.unwrap().unwrap();
    assert!(get(&rig.open_rival().await, "key").await.is_some());
}

#[tokio::test]
async fn a_dropped_database_leaves_no_task() {
    let rig = Rig::new("").await;
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let db = rig.open().await;
    outcome(put(&db, "key", "")).await.unwrap();
    assert!(tasks() > 0);
    drop(db);
    until(async || tasks() == 0).await;

    // Nor does an open that is dropped after it has started SlateDB's tasks.
    rig.faults.inject(Fault::StallReply, |request: &Request| request.put && request.bytes == 0);
    tokio::select! {
        _ = rig.open() => panic!("the open was not stalled"),
        () = async { until(async || rig.faults.hits() > 0).await; pause().await } => {}
    }
    until(async || tasks() == 0).await;
}

/// A writer with a compaction due, and a timeout that no test outlasts.
async fn about_to_compact(stalled: fn(&Request) -> bool) -> (Rig, Database) {
    let mut rig = Rig::new(
        "[garbage_collector_options]
        manifest_options.min_age = '0s'
        wal_options.min_age = '0s'",
    )
    .await;
    rig.config.timeout = 100 * PATIENCE;
    let db = rig.open().await;
    rig.faults.inject(Fault::Stall, stalled);
    for key in 0..40u8 {
        outcome(put(&db, [key], "")).await.unwrap();
        if key % 10 == 9 {
            db.flush_memtable().await.unwrap();
        }
    }
    until(async || rig.faults.hits() > 0).await;
    (rig, db)
}

#[tokio::test]
async fn close_waits_for_the_slow_collection_that_follows_a_compaction() {
    let (rig, db) =
        about_to_compact(|request| request.put && request.path.starts_with("gc/")).await;
    assert!(rig.count_objects("wal").await > 40);
    let (closed, ()) = tokio::join!(db.close(), async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        rig.faults.heal();
    });
    closed.unwrap();
    assert!(rig.count_objects("wal").await < 10);
}

#[tokio::test]
async fn close_leaves_a_slow_compaction_to_the_next_writer() {
    let (rig, db) = about_to_compact(Request::reads_table).await;
    tokio::time::timeout(PATIENCE, db.close()).await.unwrap().unwrap();
    assert!(manifest(&rig).await.compacted().is_empty());
}

#[tokio::test]
async fn close_does_not_wait_for_a_collection_through_an_outage() {
    let (rig, db) =
        about_to_compact(|request| request.put && request.path.starts_with("gc/")).await;
    rig.faults.inject(Fault::Stall, |_| true);
    tokio::time::timeout(PATIENCE, db.close()).await.unwrap().unwrap();
    assert!(rig.count_objects("wal").await > 40);
}
