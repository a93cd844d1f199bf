//! Retention, reading past versions, and rolling back to them.

use std::time::{Duration, SystemTime};

use fastrand::Rng;
use slatebridge_tables::*;

use crate::formats::stored;
use crate::model::{Model, check, step};
use crate::support::*;

const DAY: Duration = Duration::from_hours(24);

async fn drop_t(store: &TableStore) -> u64 {
    let txn = store.begin().await.unwrap();
    txn.drop_table(t(&txn)).unwrap();
    txn.commit().await.unwrap();
    txn.version()
}

#[tokio::test]
async fn a_process_with_a_short_retention_leaves_the_stores_undo_alone() {
    let place = Place::with_rows(&many_rows(0)).await;
    let hasty = Options { retention: Duration::ZERO, ..Options::default() };
    let store = place.open_with(hasty.clone()).await.unwrap();
    let before = drop_t(&store).await;
    store.fold().await.unwrap();
    assert_eq!(store.retention(), Some(DAY));
    let reader = place.open_with(read_only()).await.unwrap();
    assert!(rows(&reader.begin_at(At::Version(before)).await.unwrap()).await == many_rows(0));

    store.set_retention(Duration::ZERO).await.unwrap();
    store.fold().await.unwrap();
    assert_eq!(place.list("blobs").await, []);
    assert_fails!(reader.begin_at(At::Version(before)).await, Error::NotFound(_), "past retention");
    assert_fails!(reader.begin_at(At::Version(99)).await, Error::NotFound(_), "does not exist");
    assert_eq!(Place::new().open_with(hasty).await.unwrap().retention(), Some(Duration::ZERO));
}

#[tokio::test]
async fn a_past_version_takes_no_write() {
    let store = Place::with_rows(&[]).await.open().await;
    let txn = store.begin_at(At::Version(1)).await.unwrap();
    assert_fails!(insert(&txn, &[(1, 1)]).await, Error::Invalid(_), "only reads");
}

#[tokio::test]
async fn the_history_tells_what_each_commit_did() {
    let store = Place::with_rows(&[(1, 0), (2, 0), (3, 0)]).await.open().await;
    let txn = inserting(&store, 4).await;
    add(&txn, 1, 1).await;
    delete(&txn, 2).await;
    txn.commit().await.unwrap();
    drop_t(&store).await;
    store.rollback(At::Version(1)).await.unwrap();
    store.rollback(At::Version(2)).await.unwrap();
    let versions = store.versions(99).await.unwrap();
    let row = |t: &TableChange| (t.action, t.inserted, t.updated, t.deleted);
    assert_eq!(
        Vec::from_iter(versions.iter().flat_map(|version| &version.tables).map(row)),
        [
            ("created", 3, 0, 0),
            ("written", 1, 1, 1),
            ("dropped", 0, 0, 3),
            ("created", 3, 0, 0),
            ("replaced", 3, 0, 3)
        ]
    );
    assert_eq!(versions[4].note.as_deref(), Some("rolled back to version 2"));
    assert_eq!(store.versions(2).await.unwrap(), versions[3..]);
}

#[tokio::test]
async fn a_time_finds_its_version_although_one_clock_is_wrong() {
    let place = Place::new();
    for (id, seconds) in (0..).zip([100, 200, 300, 9000, 500, 600, 700, 1, 900, 1000]) {
        let clock = std::sync::Arc::new(move || seconds * 1000);
        let log = slatebridge_log::Options { clock, ..Default::default() };
        let store = TableStore::open_with(place.store(), &place.config, Options::default(), log);
        let txn = store.await.unwrap().begin().await.unwrap();
        txn.create_schema(&format!("s{id}")).unwrap();
        txn.commit().await.unwrap();
    }
    let store = place.open().await;
    let at =
        |seconds| store.begin_at(At::Time(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)));
    for (seconds, version) in [(100, 1), (250, 2), (550, 5), (950, 9), (2000, 10)] {
        assert_eq!(at(seconds).await.unwrap().version(), version, "{seconds}");
    }
    assert_fails!(at(50).await, Error::NotFound(_), "as old as that");
}

#[tokio::test]
async fn a_rollback_conflicts_with_writers_of_its_tables_and_gets_past_busy_ones() {
    let place = Place::with_rows(&[(1, 0)]).await;
    let (store, rival) = (place.open().await, place.open().await);
    commit_row(&store, 2).await;
    let stale = inserting(&rival, 3).await;
    assert_eq!(store.rollback(At::Version(1)).await.unwrap().tables, 1);
    assert_fails!(stale.commit().await, Error::Conflict(_), "was dropped");
    assert_eq!(stored_rows(&rival).await, [(1, 0)]);
    let now = store.begin().await.unwrap().version();
    let idle = store.rollback(At::Version(now)).await.unwrap();
    assert_eq!((idle.tables, idle.version), (0, now));

    let busy = async {
        for id in 10.. {
            let _ = inserting(&rival, id).await.commit().await;
        }
    };
    let rolled_back = tokio::select! {
        biased;
        () = busy => panic!("the rival ended"),
        rolled_back = store.rollback(At::Version(2)) => rolled_back.unwrap(),
    };
    let txn = rival.begin_at(At::Version(rolled_back.version)).await.unwrap();
    assert_eq!(rows(&txn).await, [(1, 0), (2, 0)]);
}

#[tokio::test]
async fn the_past_of_format_1_is_read_without_an_upgrade_and_rolled_back_to_after_one() {
    let place = stored(1).await;
    let (before, store) = (place.list("").await, place.open().await);
    // The fixture was swept, so its past is one version long.
    let last = store.versions(9).await.unwrap()[0].version;
    let old = rows(&store.begin_at(At::Version(last - 1)).await.unwrap()).await;
    let swept = store.begin_at(At::Version(last - 2)).await.err().unwrap();
    assert!(old.len() == 288 && swept.to_string().contains("past retention"), "{swept}");
    assert_eq!((store.retention(), place.list("").await), (None, before));
    let txn = store.begin().await.unwrap();
    txn.drop_table(t(&txn)).unwrap();
    txn.commit().await.unwrap();
    store.rollback(At::Version(last - 1)).await.unwrap();
    assert_eq!((store.retention(), stored_rows(&place.open().await).await), (Some(DAY), old));
}

#[tokio::test]
async fn random_rollbacks_match_a_model_and_neither_lose_nor_leak_a_blob() {
    for seed in 0..3 {
        let (rng, place) = (&mut Rng::with_seed(seed), Place::new());
        let uncached = Options { cache_bytes: 0, ..Options::default() };
        let (store, _) = place.open_small(Options::default()).await;
        let (mut model, mut past) = (Model::new(), vec![(0, Model::new())]);
        for _ in 0..150 {
            let txn = store.begin().await.unwrap();
            past.push((txn.version(), model.clone()));
            if rng.u8(..8) == 0 {
                let (version, then) = past[rng.usize(..past.len())].clone();
                check(&store.begin_at(At::Version(version)).await.unwrap(), &then).await;
                store.rollback(At::Version(version)).await.unwrap();
                model = then;
            } else {
                step(&txn, &mut model, rng).await;
                txn.commit().await.unwrap();
            }
        }
        store.set_retention(Duration::ZERO).await.unwrap();
        store.close().await.unwrap();

        let hasty = Options { retention: Duration::ZERO, ..uncached };
        let (store, _) = place.open_small(hasty).await;
        store.tidy().await.unwrap();
        let txn = store.begin().await.unwrap();
        check(&txn, &model).await;
        let audits = store.audit().await.unwrap();
        assert!(audits.iter().all(|table| table.damage.is_empty() && table.violations.is_empty()));
        txn.tables("main").iter().for_each(|table| txn.drop_table(table.id).unwrap());
        txn.commit().await.unwrap();
        store.tidy().await.unwrap();
        assert_eq!((keys(&place, b"b").await, place.list("blobs").await), (0, vec![]), "{seed}");
        assert!(keys(&place, b"c\0").await <= 2);
    }
}
