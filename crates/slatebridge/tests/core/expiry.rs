use std::time::{Duration, SystemTime};

use slatebridge::Reader;

use crate::{QUICK_COMPACTOR, Rig, commit, get, keys, load, statistic};

const HOUR: Duration = Duration::from_hours(1);

#[tokio::test(start_paused = true)]
async fn rows_expire_for_every_read_and_compaction_frees_them() {
    let mut rig = Rig::new(&format!("default_ttl_millis = 3600000\n{QUICK_COMPACTOR}")).await;
    rig.plain = rig.plain.seeded(1).with_clock(SystemTime::now());
    let db = rig.open().await;
    load(&db, 1, 0..1000).await;
    commit(&db, |txn| {
        txn.put_with_ttl(b"ever", b"", None)?;
        txn.put_with_ttl(b"far", b"", Some(Duration::MAX))?;
        txn.put_with_ttl(b"count", &[0; 8], Some(HOUR * 2))?;
        txn.put(b"default", b"")
    })
    .await;
    let reader = Reader::follow(rig.plain.clone(), &rig.config).await.unwrap();
    let snapshot = db.begin_read_only();
    assert!(get(&db, "default").await.is_some() && keys(db.begin()).await.len() == 1004);

    tokio::time::advance(HOUR * 3 / 2).await;
    commit(&db, |txn| txn.add(b"count", 1)).await;
    for txn in [snapshot, db.begin(), reader.begin()] {
        assert_eq!(txn.as_ref().unwrap().get(b"default").await.unwrap(), None);
        assert_eq!(keys(txn).await, ["count", "ever", "far"]);
    }
    assert_eq!(db.get(b"default").await.unwrap(), None);

    // The add has not lengthened the counter's life.
    tokio::time::advance(HOUR * 3 / 4).await;
    assert_eq!(keys(db.begin()).await, ["ever", "far"]);
    db.compact().await.unwrap();
    assert!(statistic(db.statistics(), "sorted_bytes") < 1000);
}
