use slatebridge::{Code, Database, KeyRange, Order};

use crate::faulty_store::{Fault, Request};
use crate::{Rig, rest, until};

const ROWS: u32 = 20_000;

/// A database whose rows are all in one table, and none in the cache.
async fn cold(rig: &Rig) -> Database {
    let db = rig.open().await;
    let txn = db.begin().unwrap();
    for row in 0..ROWS {
        txn.put(&row.to_be_bytes(), &[0; 200]).unwrap();
    }
    txn.commit().await.unwrap();
    db.close().await.unwrap();
    assert_eq!(rig.count_objects("compacted").await, 1);
    rig.open().await
}

#[tokio::test]
async fn a_short_scan_reads_little_and_a_long_one_seldom() {
    for order in [Order::Ascending, Order::Descending] {
        let rig = Rig::new("").await;
        let db = cold(&rig).await;
        let txn = db.begin().unwrap();
        let mut scan = txn.scan(KeyRange::default(), order).unwrap();
        scan.next().await.unwrap(); // Loads the index.

        rig.faults.forget_requests();
        scan.seek(&(ROWS / 2).to_be_bytes()).unwrap();
        for _ in 0..10 {
            scan.next().await.unwrap().unwrap();
        }
        let fetched: u64 =
            rig.faults.requests(Request::reads_table).iter().map(|read| read.bytes).sum();
        assert!((1..16 << 10).contains(&fetched), "{fetched} bytes");

        rig.faults.forget_requests();
        assert_eq!(
            rest(&mut txn.scan(KeyRange::default(), order).unwrap()).await.len(),
            ROWS as usize
        );
        let requests = rig.faults.requests(Request::reads_table).len();
        assert!(requests < 20, "{requests} requests for a thousand blocks");
    }
}

#[tokio::test]
async fn a_read_that_close_cuts_off_says_closed() {
    let rig = Rig::new("").await;
    let db = cold(&rig).await;
    rig.faults.inject(Fault::Stall, Request::reads_table);
    let txn = db.begin().unwrap();
    let mut scan = txn.scan(KeyRange::default(), Order::Ascending).unwrap();
    let read = tokio::spawn(async move { scan.next().await });
    until(async || rig.faults.hits() > 0).await;
    db.close().await.unwrap();
    assert_eq!(read.await.unwrap().unwrap_err().code(), Code::Invalid);
}

#[test]
fn a_prefix_range_ends_after_its_last_key() {
    assert_eq!(KeyRange::prefix(b"a\xff"), KeyRange::new(Some(b"a\xff"), Some(b"b")).unwrap());
    assert_eq!(KeyRange::prefix(b"\xff"), KeyRange::new(Some(b"\xff"), None).unwrap());
}
