//! Merges, folds and sweeps.

use std::time::Duration;

use slatebridge::Config;
use slatebridge::object_store::ObjectStoreExt;
use slatebridge_tables::*;

use crate::faulty_store::{Fault, Faults, PATIENCE};
use crate::support::*;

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
    for _ in 0..10 {
        bump(&writer, 40).await;
        writer.fold().await.unwrap();
    }
    assert!(place.list("wal").await.iter().filter(|object| object.size > 0).count() < 8);
    assert_eq!(rows(&old).await, [(1, 3)]);
    assert_eq!(stored_rows(&reader).await, [(1, 403)]);
}

#[tokio::test]
async fn an_idle_process_sees_commits_that_have_left_the_ring_with_or_without_a_snapshot() {
    for keeps_snapshot in [true, false] {
        let place = Place::small().await;
        let (idle, writer) = (
            place.open_small(Options::default()).await.0,
            place.open_small(Options::default()).await.0,
        );
        let (harmless, rival) = (inserting(&idle, 2).await, inserting(&idle, 3).await);
        commit_row(&writer, 3).await;
        bump(&writer, 200).await;
        writer.close().await.unwrap();
        if !keeps_snapshot {
            place.objects.delete(&"snapshot".into()).await.unwrap();
        }
        assert_fails!(rival.commit().await, Error::Conflict(_), "primary key");
        harmless.commit().await.unwrap();
        assert_eq!(stored_rows(&idle).await, [(1, 200), (3, 0), (2, 0)]);
        assert!(place.list("log").await.len() <= 65);
    }
}

#[tokio::test]
async fn an_open_without_a_snapshot_catches_up_with_a_log_that_laps_it() {
    let (place, faults) = (Place::small().await, Faults::default());
    let writer = place.open_small(Options::default()).await.0;
    place.objects.delete(&"snapshot".into()).await.unwrap();
    faults.inject(Fault::Stall, |request| request.path.starts_with("log/"));
    let lap = async {
        eventually(async || faults.hits() > 0).await;
        bump(&writer, 200).await;
        writer.close().await.unwrap();
        place.objects.delete(&"snapshot".into()).await.unwrap();
        faults.heal();
    };
    let log = slatebridge_log::Options { ring: 64, ..Default::default() };
    let open = TableStore::open_with(faults.wrap(place.store()), &place.config, read_only(), log);
    let (opened, ()) = tokio::join!(tokio::time::timeout(PATIENCE, open), lap);
    assert_eq!(stored_rows(&opened.unwrap().unwrap()).await, [(1, 200)]);
}

#[tokio::test]
async fn past_the_retention_window_a_transaction_is_too_old() {
    let place = Place::with_rows(&[(1, 0)]).await;
    let writer = place.open().await;
    bump(&writer, 1).await;
    for _ in 0..20 {
        commit_schema(&writer).await;
    }
    writer.close().await.unwrap();
    let reader = place.open_with(Options { cache_bytes: 0, ..read_only() }).await.unwrap();
    let old = reader.begin().await.unwrap();
    let writer = place.open_keeping(Duration::ZERO).await;
    bump(&writer, 2).await;
    writer.fold().await.unwrap();
    assert_fails!(select(&old, Vec::new()).await, Error::SnapshotTooOld, "snapshot too old");
}

#[tokio::test]
async fn the_log_is_trimmed_and_a_process_that_fell_behind_reloads() {
    let place = Place::with_rows(&[(1, 0), (2, 0)]).await;
    let (behind, writer) = (place.open().await, place.open_keeping(Duration::ZERO).await);
    let (new_key, old_row) = (inserting(&behind, 3).await, behind.begin().await.unwrap());
    add(&old_row, 2, 1).await;
    let first = inserting(&writer, 4).await;
    first.commit().await.unwrap();
    bump(&writer, 4500).await;
    writer.fold().await.unwrap();
    writer.close().await.unwrap();

    assert!(keys(&place, b"l").await < 4400);
    assert!(keys(&place, b"b").await < 100);
    // Else a commit may be sent to a position that is gone, and its outcome would be unknown.
    behind.begin().await.unwrap();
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
    let store = place.open_keeping(Duration::ZERO).await;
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
async fn processes_of_one_commit_each_still_merge_and_fold() {
    let place = Place::with_rows(&[]).await;
    for id in 0..300 {
        let store = place.open().await;
        commit_row(&store, id).await;
        store.close().await.unwrap();
    }
    let (store, faults) = place.open_watched(read_only()).await;
    let requests = take_requests(&faults).len();
    assert!(requests < 30, "opening took {requests} requests");
    let txn = store.begin().await.unwrap();
    assert!(txn.scan(t(&txn), ScanRequest::default()).await.unwrap().parts() <= 33);
    assert_eq!(rows(&txn).await.len(), 300);
    assert!(keys(&place, b"l").await >= 240);
}

#[tokio::test]
async fn a_merge_too_large_for_one_commit_is_done_in_steps() {
    let place = Place::new();
    let store = place.open_keeping(Duration::ZERO).await;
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

/// A process whose clock is `offset` seconds off.
async fn with_clock(place: &Place, options: Options, offset: i64) -> TableStore {
    let now = move || {
        (std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64 + offset * 1000) as u64
    };
    let log = slatebridge_log::Options { clock: std::sync::Arc::new(now), ..Default::default() };
    TableStore::open_with(place.store(), &place.config, options, log).await.unwrap()
}

async fn drop_t(store: &TableStore) {
    let txn = store.begin().await.unwrap();
    txn.drop_table(t(&txn)).unwrap();
    txn.commit().await.unwrap();
}

async fn commit_schema(store: &TableStore) {
    let txn = store.begin().await.unwrap();
    txn.create_schema(&format!("s{}", txn.version())).unwrap();
    txn.commit().await.unwrap();
}

#[tokio::test]
async fn a_wrong_clock_neither_hastens_sweeps_nor_stops_them() {
    let offsets = [3600, -3600, 365 * 86_400, -365 * 86_400];
    futures::future::join_all(offsets.map(async |offset| {
        let place = Place::with_rows(&many_rows(0)).await;
        let reader = place.open_with(Options { cache_bytes: 0, ..read_only() }).await.unwrap();
        let old = reader.begin().await.unwrap();
        let wrong = with_clock(&place, Options::default(), offset).await;
        drop_t(&wrong).await;
        for store in [wrong, place.open().await] {
            commit_schema(&store).await;
            store.fold().await.unwrap();
            store.close().await.unwrap();
        }
        assert_eq!(rows(&old).await.len(), 40_000);

        let brief = Options { retention: Duration::from_millis(20), ..Options::default() };
        let store = with_clock(&place, brief.clone(), -offset).await;
        store.set_retention(brief.retention).await.unwrap();
        eventually(async || {
            commit_schema(&store).await;
            place.list("blobs").await.is_empty()
        })
        .await;
        assert!(store.begin_cached().version() < 256, "it waited for an ordinary fold");
        assert_fails!(select(&old, Vec::new()).await, Error::SnapshotTooOld, "too old");
    }))
    .await;
}

#[tokio::test]
async fn the_rows_of_a_dropped_table_leave_the_log_and_the_snapshot() {
    let secret = i64::from_le_bytes(*b"a secret");
    let place = Place::with_rows(&[(1, secret)]).await;
    let holders = async || {
        let mut holders = Vec::new();
        for object in place.list("").await {
            let name = object.location.to_string();
            let holds = place.read(&name).await.windows(8).any(|bytes| bytes == b"a secret");
            holders.extend(
                (holds && (name.starts_with("log/") || name == "snapshot")).then_some(name),
            );
        }
        holders
    };
    let store = place.open().await;
    for _ in 0..20 {
        commit_schema(&store).await;
    }
    store.close().await.unwrap();
    assert_eq!(holders().await.len(), 2);
    let store = place.open_keeping(Duration::ZERO).await;
    drop_t(&store).await;
    store.close().await.unwrap();
    assert_eq!(holders().await, [""; 0]);
}

#[tokio::test]
async fn the_blobs_of_a_commit_that_never_landed_are_deleted_and_no_others() {
    let place = Place::with_rows(&[]).await;
    place.write("blobs/notes.txt", b"not ours".into()).await;
    let store = place.open_keeping(Duration::ZERO).await;
    let (winner, loser) = (store.begin().await.unwrap(), store.begin().await.unwrap());
    for txn in [&winner, &loser] {
        insert(txn, &many_rows(0)).await.unwrap();
    }
    winner.commit().await.unwrap();
    let wanted = place.list("blobs").await;
    assert_fails!(loser.commit().await, Error::Conflict(_), "primary key");
    assert!(place.list("blobs").await.len() > wanted.len());
    for _ in 0..3 {
        commit_schema(&store).await;
        store.fold().await.unwrap();
    }
    assert_eq!(place.list("blobs").await, wanted);
    assert!(stored_rows(&place.open().await).await == many_rows(0));
}

#[tokio::test]
async fn a_commit_whose_blobs_may_have_been_taken_for_orphans_is_refused() {
    let place = Place::with_rows(&[]).await;
    let (slow, faults) = place.open_watched(Options::default()).await;
    let sweeper = place.open_keeping(Duration::ZERO).await;
    let txn = slow.begin().await.unwrap();
    insert(&txn, &many_rows(0)).await.unwrap();
    faults.inject(Fault::StallReply, |request| request.path.starts_with("blobs/"));
    let (result, ()) = tokio::join!(txn.commit(), async {
        eventually(async || faults.hits() > 0).await;
        eventually(async || {
            commit_schema(&sweeper).await;
            sweeper.fold().await.unwrap();
            place.list("blobs").await.is_empty()
        })
        .await;
        faults.heal();
    });
    assert_fails!(result, Error::SnapshotTooOld, "too old");
    assert_eq!((txn.fate(), stored_rows(&slow).await), (Fate::NotLanded, vec![]));
}

/// Each job has a runtime of its own, which ends with its last commit.
#[test]
fn jobs_that_never_close_still_merge_fold_and_write_snapshots() {
    let place = runtime().block_on(Place::with_rows(&[]));
    let mut requests = Vec::new();
    for job in 0..130 {
        runtime().block_on(async {
            let (store, faults) = place.open_watched(Options::default()).await;
            for id in 0..10 {
                commit_row(&store, job * 10 + id).await;
            }
            requests.push(faults.trace().len());
            std::mem::forget(store);
        });
    }
    assert!(requests.iter().filter(|&&requests| requests >= 80).count() <= 8, "{requests:?}");
    runtime().block_on(async {
        let txn = place.open().await.begin().await.unwrap();
        assert!(txn.scan(t(&txn), ScanRequest::default()).await.unwrap().parts() <= 50);
        assert_eq!(rows(&txn).await.len(), 1300);
        assert!(keys(&place, b"l").await >= 240);
    });
}

#[tokio::test]
async fn of_many_processes_that_find_a_sweep_due_only_one_folds() {
    let place = Place::with_rows(&many_rows(0)).await;
    place.open().await.set_retention(Duration::from_secs(1)).await.unwrap();
    drop_t(&place.open().await).await;
    tokio::time::sleep(Duration::from_millis(2400)).await;
    let options = Options { retention: Duration::from_secs(1), ..Options::default() };
    let (fences, mut stores) = (place.fences().await, Vec::new());
    for _ in 0..6 {
        stores.push(place.open_with(options.clone()).await.unwrap());
    }
    for store in &stores {
        commit_schema(store).await;
    }
    futures::future::try_join_all(stores.iter().map(TableStore::close)).await.unwrap();
    assert_eq!((place.fences().await, place.list("blobs").await), (fences + 1, vec![]));
}
