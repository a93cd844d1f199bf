//! Retention, trimming, compaction and garbage collection.

use std::time::Duration;

use slatebridge::{Config, KeyRange, Reader};
use slatebridge_tables::*;

use crate::support::*;

fn no_retention() -> Options {
    Options { retention: Duration::ZERO, ..Options::default() }
}

/// How many SlateDB keys start with `prefix`.
async fn keys(place: &Place, prefix: &[u8]) -> usize {
    let reader = Reader::follow(place.store(), &place.config).await.unwrap();
    let mut scan = reader.scan(KeyRange::prefix(prefix), slatebridge::Order::Ascending).unwrap();
    let mut count = 0;
    while scan.next().await.unwrap().is_some() {
        count += 1;
    }
    reader.close().await.unwrap();
    count
}

async fn bump(store: &TableStore, times: usize) {
    for _ in 0..times {
        let txn = store.begin().await.unwrap();
        add(&txn, 1, 1).await;
        txn.commit().await.unwrap();
    }
}

/// Collects whatever is unreferenced, however young.
fn eager_collection() -> Config {
    let folders = ["manifest", "wal", "compacted", "compactions"];
    let ages = folders.map(|f| format!("garbage_collector_options.{f}_options.min_age = \"0s\"\n"));
    Config::from_toml(&(ages.concat() + "compactor_options.checkpoint_lifetime = \"1ms\"")).unwrap()
}

#[tokio::test]
async fn an_old_transaction_survives_merges_compaction_and_collection() {
    let place = Place { config: eager_collection(), ..Place::with_rows(&[(1, 0)]).await };
    let writer = place.open().await;
    bump(&writer, 3).await;
    let reader = place.open_with(Options { cache_bytes: 0, ..read_only() }).await.unwrap();
    let old = reader.begin().await.unwrap();
    let mut bumps = 3;
    eventually(async || {
        bump(&writer, 100).await;
        bumps += 100;
        place.list("wal").await.len() + 300 < bumps as usize
    })
    .await;
    assert_eq!(rows(&old).await, [(1, 3)]);
    assert_eq!(stored_rows(&reader).await, [(1, bumps)]);
}

#[tokio::test]
async fn an_idle_process_sees_commits_whose_wal_was_collected_even_if_it_was_the_writer() {
    let age = "garbage_collector_options.wal_options.min_age = \"400ms\"";
    let place =
        Place { config: Config::from_toml(age).unwrap(), ..Place::with_rows(&[(1, 0)]).await };
    let (reader, displaced) = (place.open().await, place.open().await);
    bump(&displaced, 1).await;
    assert_eq!(stored_rows(&reader).await, [(1, 1)]);

    let successor = place.open().await;
    bump(&successor, 40).await;
    successor.close().await.unwrap();
    let logged = async || place.list("wal").await.iter().filter(|object| object.size > 0).count();
    eventually(async || {
        let options = place.config.engine.garbage_collector_options.as_ref().unwrap();
        slatebridge::upkeep::collect(&place.store(), options).await;
        logged().await < 10
    })
    .await;
    for idle in [reader, displaced] {
        assert_eq!(stored_rows(&idle).await, [(1, 41)]);
    }
}

#[tokio::test]
async fn past_the_retention_window_a_transaction_is_too_old() {
    let place = Place::with_rows(&[(1, 0)]).await;
    let writer = place.open_with(Options { cache_bytes: 0, ..no_retention() }).await.unwrap();
    bump(&writer, 1).await;
    let old = writer.begin().await.unwrap();
    eventually(async || {
        bump(&writer, 1).await;
        select(&old, Vec::new()).await.is_err()
    })
    .await;
    assert_fails!(select(&old, Vec::new()).await, Error::SnapshotTooOld, "snapshot too old");
}

#[tokio::test]
async fn the_log_is_trimmed_and_a_process_that_fell_behind_reloads() {
    let place = Place::with_rows(&[(1, 0), (2, 0)]).await;
    let (behind, writer) = (place.open().await, place.open_with(no_retention()).await.unwrap());
    let (new_key, old_row) = (inserting(&behind, 3).await, behind.begin().await.unwrap());
    add(&old_row, 2, 1).await;
    let first = inserting(&writer, 4).await;
    first.commit().await.unwrap();
    bump(&writer, 4500).await;
    writer.close().await.unwrap();

    assert!(keys(&place, b"l").await < 4400);
    assert!(keys(&place, b"b").await < 100);
    for unverifiable in [new_key, old_row] {
        assert_fails!(unverifiable.commit().await, Error::SnapshotTooOld, "too old");
    }
    commit_row(&behind, 3).await;
    assert_eq!(behind.outcome(first.token().unwrap()).await.unwrap(), Outcome::Unknown);
    assert_eq!(stored_rows(&behind).await, [(1, 4500), (2, 0), (4, 0), (3, 0)]);
}

#[tokio::test]
async fn a_dropped_table_leaves_no_blob() {
    let place = Place::with_rows(&[(1, 0)]).await;
    let store = place.open_with(no_retention()).await.unwrap();
    for id in 2..200 {
        commit_row(&store, id).await;
        bump(&store, 1).await;
    }
    let txn = store.begin().await.unwrap();
    txn.drop_table(t(&txn)).unwrap();
    txn.commit().await.unwrap();
    eventually(async || {
        let txn = store.begin().await.unwrap();
        txn.create_schema(&format!("s{}", txn.version())).unwrap();
        txn.commit().await.unwrap();
        keys(&place, b"b").await == 0
    })
    .await;
}

#[tokio::test]
async fn processes_of_one_commit_each_still_merge_and_compact() {
    let place = Place::with_rows(&[]).await;
    for id in 0..200 {
        let store = place.open().await;
        commit_row(&store, id).await;
        store.close().await.unwrap();
    }
    let (store, faults) = place.open_watched(read_only()).await;
    let requests = take_requests(&faults).len();
    assert!(requests < 150, "opening took {requests} requests");
    let txn = store.begin().await.unwrap();
    assert!(txn.scan(t(&txn), ScanRequest::default()).await.unwrap().parts() <= 33);
    assert_eq!(rows(&txn).await.len(), 200);
    let admin = slatebridge::slatedb::admin::Admin::builder("", place.objects.clone()).build();
    assert!(admin.read_manifest(None).await.unwrap().unwrap().l0().len() <= 6);
}

#[tokio::test]
async fn a_merge_too_large_for_one_commit_is_done_in_steps() {
    let place = Place::new();
    let store = place.open_with(no_retention()).await.unwrap();
    let txn = store.begin().await.unwrap();
    let mut def = pairs("t");
    def.columns.push(column("padding", Shape::Bytes));
    let id = txn.create_table(def).unwrap().id;
    let offsets = (0..=800).map(|row| row << 16).collect();
    let padding = Column::new(800, None, Values::Bytes { offsets, bytes: vec![7; 800 << 16] });
    txn.insert(id, vec![ints(0..800), ints([0; 800]), padding.unwrap()]).await.unwrap();
    txn.commit().await.unwrap();
    let txn = store.begin().await.unwrap();
    txn.delete(id, &Vec::from_iter((0..800).step_by(10))).await.unwrap();
    txn.update(id, &[1, 799], vec![(1, ints([5, 5]))]).await.unwrap();
    let expected = rows(&txn).await;
    txn.commit().await.unwrap();
    store.close().await.unwrap();
    assert_eq!(stored_rows(&place.open().await).await, expected);
}

/// Appends an empty record, as a writer would whose clock is `offset` seconds off.
async fn commit_with_clock(place: &Place, offset: i64) {
    let version = place.open_with(read_only()).await.unwrap().begin_cached().version() + 1;
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64;
    let time = (now + offset) as u64 * 1000;
    let key = [&b"l"[..], &version.to_be_bytes()].concat();
    let record = (1_u8, version, slatebridge::Uuid::new_v4(), time, 0_u8, 0_u8);
    let mut value = postcard::to_allocvec(&record).unwrap();
    value.extend(crc32fast::hash(&[&key[..], &value].concat()).to_le_bytes());
    let db = slatebridge::Database::open(place.store(), &place.config).await.unwrap();
    let txn = db.begin().unwrap();
    txn.put(&key, &value).unwrap();
    txn.commit().await.unwrap();
    db.close().await.unwrap();
}

#[tokio::test]
async fn a_record_from_a_wrong_clock_neither_stops_sweeps_nor_hastens_them() {
    for offset in [3600, -3600, 365 * 86_400, -365 * 86_400] {
        let place = Place::with_rows(&[(1, 0)]).await;
        let reader = place.open_with(Options { cache_bytes: 0, ..read_only() }).await.unwrap();
        commit_with_clock(&place, offset).await;
        let writer = place.open().await;
        bump(&writer, 1).await;
        let old = reader.begin().await.unwrap();
        bump(&writer, 1).await;
        commit_with_clock(&place, offset).await;
        bump(&writer, 2).await;
        writer.close().await.unwrap();
        assert_eq!(rows(&old).await, [(1, 1)]);

        let writer = place.open_with(no_retention()).await.unwrap();
        eventually(async || {
            bump(&writer, 1).await;
            keys(&place, b"b").await < 4
        })
        .await;
    }
}
