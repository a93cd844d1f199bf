use slatebridge::{Estimate, KeyRange, Reader};

use crate::faulty_store::Request;
use crate::{Rig, commit, load};

fn assert_near(estimate: slatebridge::Result<Estimate>, rows: u64) {
    let estimate = estimate.unwrap();
    assert!(estimate.rows.abs_diff(rows) * 4 <= rows, "{estimate:?} for {rows} rows");
    assert!(estimate.bytes.abs_diff(rows * 100) <= rows * 25, "{estimate:?} for {rows} rows");
}

#[tokio::test]
async fn estimates_follow_loads_overwrites_deletes_and_drops_without_a_scan() {
    let rig = Rig::new("").await;
    let (db, table) = (rig.open().await, |prefix| KeyRange::prefix(&[prefix]));
    load(&db, 1, 0..64).await;
    load(&db, 2, 0..4000).await;
    assert_eq!(db.estimate(table(1)).await.unwrap(), Estimate { rows: 64, bytes: 6400 });
    assert_near(db.estimate(table(2)).await, 4000);
    let reader = Reader::follow(rig.plain.clone(), &rig.config).await.unwrap();
    assert_near(reader.estimate(table(2)).await, 4000);

    load(&db, 3, 0..60_000).await;
    db.close().await.unwrap();
    let db = rig.open().await;
    rig.faults.forget_requests();
    assert_near(db.estimate(table(3)).await, 60_000);
    let reads = rig.faults.requests(Request::reads_table);
    assert!(reads.iter().map(|read| read.bytes).sum::<u64>() < 600_000);

    load(&db, 3, 0..30_000).await;
    assert_near(db.estimate(table(3)).await, 60_000);
    let key = |row: u32| [&[3][..], &row.to_be_bytes()].concat();
    commit(&db, |txn| (20_000..50_000).try_for_each(|row| txn.delete(&key(row)))).await;
    assert_near(db.estimate(table(3)).await, 30_000);
    commit(&db, |txn| txn.drop_range(table(3))).await;
    assert_eq!(db.estimate(table(3)).await.unwrap(), Estimate::default());
    assert_near(db.estimate(KeyRange::default()).await, 4064);
}
