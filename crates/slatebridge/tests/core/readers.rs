use std::time::Duration;

use slatebridge::{Code, KeyRange, Order, Reader, Uuid};

use crate::{Rig, outcome, put, rest, until};

#[tokio::test]
async fn a_follower_sees_later_commits_and_neither_writes_nor_fences() {
    let rig = Rig::new("manifest_poll_interval = '5ms'").await;
    let missing = Reader::follow(rig.plain.clone(), &rig.config).await.unwrap_err();
    assert_eq!(missing.code(), Code::NotFound);

    let db = rig.open_rival().await;
    outcome(put(&db, "before", "")).await.unwrap();
    let reader = Reader::follow(rig.faults.wrap(rig.plain.clone()), &rig.config).await.unwrap();
    assert!(reader.get(b"before").await.unwrap().is_some());
    outcome(put(&db, "after", "")).await.unwrap();
    until(async || reader.get(b"after").await.unwrap().is_some()).await;

    let txn = reader.begin().unwrap();
    assert!(txn.put(b"key", b"").unwrap_err().message().contains("read-only"));
    reader.close().await.unwrap();
    assert_eq!(txn.get(b"before").await.unwrap_err().code(), Code::Invalid);
    assert!(rig.faults.requests(|request| request.put).is_empty());
}

#[tokio::test]
async fn a_checkpoint_outlasts_compaction_and_garbage_collection() {
    let eager = "{ min_age = '0s' }";
    let rig = Rig::new(&format!(
        "l0_sst_size_bytes = 1024\n[garbage_collector_options]\nwal_options = {eager}\ncompacted_options = {eager}\nmanifest_options = {eager}"
    ))
    .await;
    let db = rig.open_rival().await;
    outcome(put(&db, "key", "then")).await.unwrap();
    let named = db.create_checkpoint("nightly ü", None).await.unwrap();
    let unnamed = db.create_checkpoint("", Some(Duration::from_secs(3600))).await.unwrap();
    for _ in 0..8 {
        outcome(put(&db, "key", [0; 2048])).await.unwrap();
    }
    db.close().await.unwrap();
    assert!(rig.count_objects("compactions").await > 0);

    let reader = Reader::at_checkpoint(rig.faults.wrap(rig.plain.clone()), &rig.config, named)
        .await
        .unwrap();
    let rows = rest(&mut reader.scan(KeyRange::default(), Order::Ascending).unwrap()).await;
    assert_eq!(rows.iter().map(|row| &row.value).collect::<Vec<_>>(), ["then"]);
    let listed = reader.checkpoints().await.unwrap();
    let listed: Vec<_> = listed
        .iter()
        .map(|found| (found.id, found.name.as_str(), found.expires.is_some()))
        .collect();
    assert_eq!(listed, [(named, "nightly ü", false), (unnamed, "", true)]);
    assert!(rig.faults.requests(|request| request.put).is_empty());
}

#[tokio::test]
async fn a_deleted_checkpoint_is_not_found() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    let id = db.create_checkpoint("", None).await.unwrap();
    db.delete_checkpoint(id).await.unwrap();
    // The writer's next manifest must not bring it back.
    let other = db.create_checkpoint("other", None).await.unwrap();
    assert!(db.checkpoints().await.unwrap().iter().map(|found| found.id).eq([other]));

    for id in [id, Uuid::nil()] {
        assert_eq!(db.delete_checkpoint(id).await.unwrap_err().code(), Code::NotFound);
        let opened = Reader::at_checkpoint(rig.plain.clone(), &rig.config, id).await;
        assert_eq!(opened.unwrap_err().code(), Code::NotFound);
    }
    assert_eq!(
        db.create_checkpoint("", Some(Duration::MAX)).await.unwrap_err().code(),
        Code::Invalid
    );
}
