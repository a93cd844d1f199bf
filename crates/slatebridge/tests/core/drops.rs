use slatebridge::slatedb::DbReader;
use slatebridge::{Code, Database, KeyRange, Reader, upkeep};

use crate::faulty_store::{Fault, Request};
use crate::{QUICK_COMPACTOR, Rig, commit, get, keys, load, statistic, until};

async fn drop_table(db: &Database, prefix: u8) {
    commit(db, |txn| txn.drop_range(KeyRange::prefix(&[prefix]))).await;
}

async fn opens_in_plain_slatedb(rig: &Rig) -> bool {
    let reader = DbReader::builder(rig.plain.root(), rig.plain.objects());
    reader.with_reader_mode(slatebridge::slatedb::DbReaderMode::FollowLatest).build().await.is_ok()
}

#[tokio::test]
async fn only_a_database_that_has_dropped_a_range_shuts_out_other_readers() {
    let rig = Rig::new(QUICK_COMPACTOR).await;
    let db = rig.open().await;
    load(&db, 1, 0..100).await;
    commit(&db, |txn| txn.add(b"n", 1).and(txn.put_with_ttl(b"t", b"", None))).await;
    db.compact().await.unwrap();
    assert!(opens_in_plain_slatedb(&rig).await);

    // The mark is stored before the drop is.
    rig.faults.inject(Fault::Stall, Request::writes_wal_data);
    let stalled = async {
        until(async || rig.faults.hits() > 0).await;
        assert!(!opens_in_plain_slatedb(&rig).await);
        rig.faults.heal();
    };
    tokio::join!(drop_table(&db, 1), stalled);

    // Every kind of process that writes a manifest keeps it.
    let checkpoint = db.create_checkpoint("", None).await.unwrap();
    db.delete_checkpoint(checkpoint).await.unwrap();
    assert!(!opens_in_plain_slatedb(&rig).await);
    db.close().await.unwrap();
    upkeep::compact_fully(&rig.plain, &rig.config.compactor()).await.unwrap();
    assert!(!opens_in_plain_slatedb(&rig).await);
    let db = rig.open().await;
    assert!(!opens_in_plain_slatedb(&rig).await);
    assert_eq!(statistic(db.statistics(), "dropped_ranges"), 0);
    assert_eq!(keys(db.begin()).await, ["n", "t"]);
}

#[tokio::test]
async fn compaction_frees_a_dropped_range_once_no_snapshot_sees_it() {
    let db = Rig::new(QUICK_COMPACTOR).await.open().await;
    load(&db, 1, 0..5000).await;
    load(&db, 2, 0..10).await;
    let before = db.begin_read_only();
    drop_table(&db, 1).await;
    load(&db, 1, 7..8).await;
    db.compact().await.unwrap();
    assert!(statistic(db.statistics(), "sorted_bytes") > 400_000);
    assert_eq!((keys(before).await.len(), keys(db.begin()).await.len()), (5010, 11));

    db.compact().await.unwrap();
    assert!(statistic(db.statistics(), "sorted_bytes") < 4000);
    assert_eq!(statistic(db.statistics(), "dropped_ranges"), 0);
    assert_eq!(keys(db.begin()).await.len(), 11);
}

#[tokio::test]
async fn a_large_drop_is_leapt_over_and_compacted_unasked() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    load(&db, 1, 0..60_000).await;
    db.close().await.unwrap();
    let db = rig.open().await;
    let holder = db.begin().unwrap();
    rig.faults.forget_requests();
    drop_table(&db, 1).await;
    assert!(keys(db.begin()).await.is_empty());
    let reads = rig.faults.requests(Request::reads_table);
    assert!(reads.iter().map(|read| read.bytes).sum::<u64>() < 100_000);
    drop(holder);
    until(async || statistic(db.statistics(), "sorted_bytes") < 1000).await;
}

#[tokio::test]
async fn a_follower_sees_a_drop_and_a_checkpoint_from_before_it_does_not() {
    let rig = Rig::new(&format!("manifest_poll_interval = '5ms'\n{QUICK_COMPACTOR}")).await;
    let db = rig.open().await;
    load(&db, 1, 0..100).await;
    let checkpoint = db.create_checkpoint("", None).await.unwrap();
    let follower = Reader::follow(rig.plain.clone(), &rig.config).await.unwrap();
    assert_eq!(keys(follower.begin()).await.len(), 100);
    commit(&db, |txn| txn.drop_range(KeyRange::default()).and(txn.put(b"new", b""))).await;
    until(async || follower.get(b"new").await.unwrap().is_some()).await;
    assert_eq!(keys(follower.begin()).await, ["new"]);
    assert_eq!(follower.get(&[1, 0, 0, 0, 5]).await.unwrap(), None);

    db.compact().await.unwrap();
    let pinned = Reader::at_checkpoint(rig.plain.clone(), &rig.config, checkpoint).await.unwrap();
    assert_eq!(keys(pinned.begin()).await.len(), 100);
}

#[tokio::test]
async fn past_their_limit_drops_are_refused_until_a_compaction() {
    let db = Rig::new(QUICK_COMPACTOR).await.open().await;
    let holder = db.begin_read_only().unwrap();
    let attempt = async |prefix| {
        let txn = db.begin().unwrap();
        txn.drop_range(KeyRange::prefix(&vec![prefix; 300_000])).and(txn.put(&[prefix], b""))?;
        txn.commit().await
    };
    attempt(1).await.unwrap();
    let error = attempt(2).await.unwrap_err();
    assert!(error.code() == Code::Invalid && error.message().contains("compact"), "{error}");
    assert_eq!(get(&db, [2]).await, None);
    drop(holder);
    db.compact().await.unwrap();
    attempt(2).await.unwrap();
}

#[tokio::test]
async fn either_codec_shrinks_the_files_and_needs_no_setting_to_be_read() {
    for codec in ["Zstd", "Lz4"] {
        let mut rig = Rig::new(&format!("compression_codec = '{codec}'\n{QUICK_COMPACTOR}")).await;
        let db = rig.open().await;
        assert!(!opens_in_plain_slatedb(&rig).await);
        load(&db, 1, 0..5000).await;
        db.compact().await.unwrap();
        assert!(statistic(db.statistics(), "sorted_bytes") < 150_000);
        assert!((4500..5500).contains(&db.estimate(KeyRange::default()).await.unwrap().rows));
        load(&db, 2, 0..10).await;
        rig.config.engine.compression_codec = None;
        assert_eq!(keys(rig.open().await.begin()).await.len(), 5010);
    }
}
