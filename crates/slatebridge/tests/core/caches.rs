use std::sync::Arc;

use slatebridge::{Code, Database, KeyRange, Order};

use crate::faulty_store::{Fault, Request};
use crate::{Rig, commit, get, keys, load, rest, statistic, until};

#[tokio::test]
async fn databases_share_one_budget_and_none_of_their_rows() {
    let shared = |bytes| format!("[bridge]\nshared_cache = 'one'\ncache_bytes = {bytes}");
    let mut all = Vec::new();
    for number in 0..4u8 {
        let db = Rig::new(&shared(500_000)).await.open().await;
        load(&db, 1, 0..3000).await;
        commit(&db, |txn| txn.put(b"number", &[number])).await;
        db.flush_memtable().await.unwrap();
        all.push(db);
    }
    for (number, db) in (0..4).zip(&all).cycle().take(8) {
        assert_eq!(keys(db.begin()).await.len(), 3001);
        assert_eq!(get(db, "number").await.unwrap(), [number].as_slice());
    }
    let used = Vec::from_iter(all.iter().map(|db| statistic(db.statistics(), "cache_bytes")));
    assert!(used.iter().all(|bytes| *bytes == used[0] && (400_000..=500_000).contains(bytes)));

    let other = Rig::new(&shared(600_000)).await;
    let error = Database::open(other.plain, &other.config).await.unwrap_err();
    assert!(error.code() == Code::Invalid && error.message().contains("500000"), "{error}");
}

/// Each commit gives every row the same new number, so a stale row or page shows as a mixture.
#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn cached_reads_beside_commits_always_show_their_own_snapshot() {
    let db = Arc::new(Rig::new("").await.open().await);
    let write = async |db: &Database, seq: u64| {
        let value = [seq.to_be_bytes(); 128].concat();
        assert_eq!(
            commit(db, |txn| (0..20).try_for_each(|key| txn.put(&[key], &value))).await,
            seq
        );
    };
    write(&db, 1).await;
    let read = |db: Arc<Database>, order| async move {
        loop {
            let txn = db.begin_read_only().unwrap();
            let seq = txn.sequence().unwrap();
            let rows = rest(&mut txn.scan(KeyRange::default(), order).unwrap()).await;
            let found = txn.get_many(&[[3], [19]]).await.unwrap().into_iter().flatten();
            let values = Vec::from_iter(rows.into_iter().map(|row| row.value).chain(found));
            assert!(
                values.len() == 22 && values.iter().all(|value| value[..8] == seq.to_be_bytes())
            );
            if seq == 500 {
                break;
            }
            tokio::task::yield_now().await;
        }
    };
    let readers =
        [Order::Ascending, Order::Descending].map(|order| tokio::spawn(read(db.clone(), order)));
    for seq in 2..=500 {
        write(&db, seq).await;
    }
    futures::future::try_join_all(readers).await.unwrap();
    for name in ["row_cache_hits", "page_cache_hits"] {
        assert!(statistic(db.statistics(), name) > 0);
    }
}

#[tokio::test]
async fn many_keys_are_fetched_at_the_same_time() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    load(&db, 1, 0..20_000).await;
    db.close().await.unwrap();
    let db = rig.open().await;
    get(&db, [1, 0, 0, 0, 0]).await.unwrap(); // Loads the index.
    let wanted = Vec::from_iter((1..=10).map(|block| [1, 0, 0, block * 8, 0]));
    let txn = db.begin().unwrap();
    rig.faults.inject(Fault::Stall, Request::reads_table);
    let heal = async {
        until(async || rig.faults.hits() >= 9).await;
        rig.faults.heal();
    };
    let (values, ()) = tokio::join!(txn.get_many(&wanted), heal);
    assert!(values.unwrap().iter().map(Option::is_some).eq((1..=10).map(|block| block < 10)));
}

#[tokio::test]
async fn a_fenced_writer_answers_nothing_from_its_caches() {
    let rig = Rig::new("manifest_poll_interval = '5ms'").await;
    let db = rig.open().await;
    load(&db, 1, 0..1).await;
    let txn = db.begin().unwrap();
    assert!(get(&db, "key").await.is_none() && keys(db.begin()).await.len() == 1);
    let _rival = rig.open_rival().await;
    assert_eq!(db.stopped().await.code(), Code::Fenced);
    assert_eq!(txn.get(b"key").await.unwrap_err().code(), Code::Fenced);
    let mut scan = txn.scan(KeyRange::default(), Order::Ascending).unwrap();
    assert_eq!(scan.next().await.unwrap_err().code(), Code::Fenced);
}
