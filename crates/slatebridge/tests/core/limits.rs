use slatebridge::limits::{MAX_KEY_BYTES, MAX_VALUE_BYTES};
use slatebridge::{Code, KeyRange, Order};

use crate::{Rig, get, outcome, put, rest};

#[tokio::test]
async fn a_refused_write_leaves_the_transaction_usable() {
    let db = Rig::new("").await.open().await;
    let txn = db.begin().unwrap();
    let huge = vec![0; MAX_VALUE_BYTES + 1];
    let long_key = &huge[..=MAX_KEY_BYTES];
    let mut scan = txn.scan(KeyRange::default(), Order::Ascending).unwrap();
    for key in [b"", long_key] {
        let errors = [
            txn.put(key, b"").err(),
            txn.delete(key).err(),
            txn.get(key).await.err(),
            scan.seek(key).err(),
        ];
        assert!(
            errors
                .iter()
                .all(|error| error.as_ref().is_some_and(|error| error.code() == Code::Invalid))
        );
    }
    assert!(txn.put(b"key", &huge).unwrap_err().message().contains("256 MiB"));
    txn.put(b"key", b"").unwrap();
    txn.commit().await.unwrap();
    assert_eq!(get(&db, "key").await.unwrap(), "");
}

#[tokio::test]
async fn a_transaction_is_charged_for_what_it_holds() {
    let db = Rig::new("").await.open().await;
    let txn = db.begin().unwrap();
    let value = vec![0; MAX_VALUE_BYTES];
    for key in [b"a", b"b", b"c", b"c"] {
        txn.put(key, &value).unwrap();
    }
    assert!(txn.put(b"d", &value).unwrap_err().message().contains("1024 MiB"));
    assert_eq!(txn.get(b"d").await.unwrap(), None);
    txn.put(b"d", &value[4..]).unwrap();
}

#[tokio::test]
async fn the_longest_keys_survive_the_log_tables_and_compaction() {
    let rig = Rig::new("").await;
    let keys: Vec<_> =
        (0..6u8).map(|last| [vec![7; MAX_KEY_BYTES - 1], vec![last]].concat()).collect();
    for key in &keys {
        let db = rig.open().await;
        outcome(put(&db, key, &key[MAX_KEY_BYTES - 1..])).await.unwrap();
        db.close().await.unwrap();
    }
    let db = rig.open().await;
    let rows = rest(&mut db.scan(KeyRange::default(), Order::Descending).unwrap()).await;
    assert!(rows.iter().map(|row| &row.key[..]).eq(keys.iter().rev().map(Vec::as_slice)));
    assert_eq!(get(&db, &keys[3]).await.unwrap(), [3].as_slice());
    assert!(rig.count_objects("compacted").await > 0);
}
