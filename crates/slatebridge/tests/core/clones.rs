use futures::{StreamExt, TryStreamExt};
use slatebridge::{Code, Database, KeyRange, Uuid};

use crate::faulty_store::{Fault, Request};
use crate::{Rig, commit, keys, load, statistic, until};

#[tokio::test]
async fn a_clone_that_was_cut_short_is_finished_and_outlives_its_parent() {
    let (parent, child) = (Rig::new("").await, Rig::new("").await);
    let db = parent.open().await;
    load(&db, 1, 0..100).await;
    // Larger than one piece of a copy.
    commit(&db, |txn| txn.put(b"large", &vec![1; 9 << 20])).await;
    db.flush_memtable().await.unwrap();
    commit(&db, |txn| txn.drop_range(KeyRange::prefix(&[1])).and(txn.put(b"logged", b""))).await;
    let id = db.create_checkpoint("", None).await.unwrap();
    load(&db, 2, 0..10).await;

    let dest = child.faults.wrap(child.plain.clone());
    let unknown = db.clone_checkpoint(Uuid::nil(), &dest).await;
    assert_eq!(unknown.unwrap_err().code(), Code::NotFound);
    child.faults.inject(Fault::Stall, Request::writes_wal_data);
    tokio::select! {
        _ = db.clone_checkpoint(id, &dest) => panic!("the clone was not stalled"),
        () = until(async || child.faults.hits() > 0) => child.faults.heal(),
    }
    let unfinished = Database::open(child.plain.clone(), &child.config).await.unwrap_err();
    assert!(unfinished.message().contains("incomplete"), "{unfinished}");
    db.clone_checkpoint(id, &dest).await.unwrap();
    for taken in [&dest, &parent.plain] {
        assert_eq!(db.clone_checkpoint(id, taken).await.unwrap_err().code(), Code::Invalid);
    }

    db.close().await.unwrap();
    let objects = parent.plain.objects();
    let all = objects.list(None).map_ok(|meta| meta.location).boxed();
    objects.delete_stream(all).try_collect::<Vec<_>>().await.unwrap();
    let clone = child.open().await;
    assert_eq!(statistic(clone.statistics(), "format"), 2);
    load(&clone, b'z', 0..1).await;
    clone.compact().await.unwrap();
    assert_eq!(keys(clone.begin()).await, ["large", "logged", "z\0\0\0\0"]);
}
