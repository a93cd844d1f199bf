use std::sync::Arc;

use slatebridge::slatedb::WriteBatch;
use slatebridge::{Code, Database, Isolation, KeyRange, Order, Result, Transaction};

use crate::{Rig, commit, get, load, rest, statistic};

async fn code(txn: Transaction) -> Option<Code> {
    txn.commit().await.err().map(|error| error.code())
}

fn doing(db: &Database, change: impl FnOnce(&Transaction) -> Result<()>) -> Transaction {
    let txn = db.begin().unwrap();
    change(&txn).unwrap();
    txn
}

fn child(db: &Database, name: &str) -> Transaction {
    doing(db, |txn| txn.claim(b"parent").and(txn.put(name.as_bytes(), b"")))
}

#[tokio::test]
async fn children_of_one_parent_commit_together_but_not_with_its_delete() {
    let db = Rig::new("").await.open().await;
    let (first, second, delete) =
        (child(&db, "a"), child(&db, "b"), doing(&db, |txn| txn.delete(b"parent")));
    assert_eq!([code(first).await, code(second).await], [None, None]);
    assert_eq!(code(delete).await, Some(Code::Conflict));

    let orphan = child(&db, "c");
    commit(&db, |txn| txn.delete(b"parent")).await;
    assert_eq!(code(orphan).await, Some(Code::Conflict));
    assert_eq!(statistic(db.statistics(), "conflicts"), 2);
}

#[tokio::test]
async fn a_read_of_the_latest_value_moves_that_keys_check_and_no_others() {
    let db = Rig::new("").await.open().await;
    let [ours, overtaken, late] = [(); 3].map(|()| db.begin().unwrap());
    late.put(b"key", b"blind").unwrap();
    commit(&db, |txn| txn.put(b"key", b"1")).await;
    for txn in [&ours, &overtaken] {
        assert_eq!(txn.get_latest(b"key").await.unwrap().unwrap(), "1");
        assert_eq!(txn.get(b"key").await.unwrap(), None);
        txn.put(b"key", b"2").unwrap();
    }
    assert_eq!(late.get_latest(b"key").await.unwrap().unwrap(), "blind");
    assert_eq!(code(late).await, Some(Code::Conflict));
    assert_eq!([code(ours).await, code(overtaken).await], [None, Some(Code::Conflict)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hot_counter_neither_conflicts_nor_loses_an_add() {
    let db = Arc::new(Rig::new("").await.open().await);
    let adder = |db: Arc<Database>| async move {
        for _ in 0..100 {
            commit(&db, |txn| txn.add(b"count", 3).and(txn.add(b"count", -1))).await;
        }
    };
    futures::future::try_join_all((0..16).map(|_| tokio::spawn(adder(db.clone())))).await.unwrap();
    let txn = doing(&db, |txn| txn.add(b"count", 1).and(txn.add(b"new", 5)));
    let rows = rest(&mut txn.scan(KeyRange::default(), Order::Ascending).unwrap()).await;
    assert!(rows.iter().map(|row| &row.value[..]).eq([3201, 5].map(i64::to_le_bytes).iter()));
    assert_eq!(txn.get(b"count").await.unwrap().unwrap(), &3201i64.to_le_bytes()[..]);
}

#[tokio::test]
async fn a_bad_counter_fails_its_commit_and_changes_nothing() {
    let db = Rig::new("").await.open().await;
    commit(&db, |txn| txn.put(b"text", b"abc").and(txn.add(b"full", i64::MAX))).await;
    for (key, cause) in [("text", "3 bytes"), ("full", "overflows")] {
        let txn = doing(&db, |txn| txn.add(key.as_bytes(), 1).and(txn.put(b"other", b"")));
        let error = txn.commit().await.unwrap_err();
        assert!(error.code() == Code::Invalid && error.message().contains(cause), "{error}");
    }
    assert_eq!(get(&db, "other").await, None);
}

/// 100,000 keys are more than the history holds.
#[tokio::test]
async fn a_transaction_older_than_the_history_conflicts_exactly_when_it_should() {
    let db = Rig::new("").await.open().await;
    commit(&db, |txn| {
        ["changed", "deleted", "kept"].iter().try_for_each(|k| txn.put(k.as_bytes(), b""))
    })
    .await;
    let writers = ["changed", "deleted", "made", "kept", "absent"]
        .map(|key| doing(&db, |txn| txn.put(key.as_bytes(), b"old")));
    let mut scanners = Vec::new();
    for prefix in ["d", "m", "k"] {
        let txn = db.begin_with(Isolation::Serializable).unwrap();
        rest(&mut txn.scan(KeyRange::prefix(prefix.as_bytes()), Order::Ascending).unwrap()).await;
        txn.put(prefix.to_uppercase().as_bytes(), b"").unwrap();
        scanners.push(txn);
    }
    commit(&db, |txn| {
        txn.put(b"changed", b"").and(txn.delete(b"deleted")).and(txn.put(b"made", b""))
    })
    .await;
    for piece in 0..10 {
        load(&db, 1, piece * 10_000..(piece + 1) * 10_000).await;
    }
    assert!((1 << 20..=8 << 20).contains(&statistic(db.statistics(), "conflict_history_bytes")));
    let mut conflicts = Vec::new();
    for txn in scanners.into_iter().chain(writers) {
        conflicts.push(code(txn).await == Some(Code::Conflict));
    }
    assert_eq!(conflicts, [true, true, false, true, true, true, false, false]);
    assert_eq!(statistic(db.statistics(), "conflict_history_bytes"), 0);
}

#[tokio::test]
async fn a_forgotten_claim_still_stops_the_parents_delete() {
    let db = Rig::new("").await.open().await;
    let delete = doing(&db, |txn| txn.delete(b"parent"));
    let txn = child(&db, "a");
    (0..100_000u32).for_each(|other| txn.claim(&other.to_be_bytes()).unwrap());
    txn.commit().await.unwrap();
    assert_eq!(code(delete).await, Some(Code::Conflict));
}

#[tokio::test]
async fn a_submitted_batch_conflicts_and_shows_through_the_caches() {
    let db = Rig::new("").await.open().await;
    assert_eq!(get(&db, "key").await, None);
    let [same, other] = ["key", "other"].map(|key| doing(&db, |txn| txn.put(key.as_bytes(), b"")));
    let mut batch = WriteBatch::new();
    batch.put("key", "batch");
    db.submit(batch, 8).await.unwrap().durable().await.unwrap();
    assert_eq!([code(same).await, code(other).await], [Some(Code::Conflict), None]);
    assert_eq!(get(&db, "key").await.unwrap(), "batch");
}

#[tokio::test]
async fn a_read_only_transaction_costs_commits_nothing() {
    let db = Rig::new("").await.open().await;
    load(&db, 1, 0..1).await;
    let snapshot = db.begin_read_only().unwrap();
    load(&db, 1, 0..1000).await;
    db.compact().await.unwrap();
    assert_eq!(statistic(db.statistics(), "conflict_history_bytes"), 0);
    assert_eq!(snapshot.put(b"key", b"").unwrap_err().code(), Code::Invalid);
    assert_eq!(crate::keys(Ok(snapshot)).await.len(), 1);
}
