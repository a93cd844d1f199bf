//! One transaction at a time.

use std::sync::Arc;

use slatebridge_tables::*;

use crate::support::*;

#[tokio::test]
async fn a_transaction_reads_one_version_and_its_own_writes() {
    let store = Place::with_rows(&[(1, 10), (2, 20)]).await.open().await;
    let (early, writer) = (store.begin().await.unwrap(), store.begin().await.unwrap());
    add(&writer, 1, 5).await;
    delete(&writer, 2).await;
    insert(&writer, &[(3, 30)]).await.unwrap();
    assert_eq!(rows(&writer).await, [(1, 15), (3, 30)]);
    writer.commit().await.unwrap();
    assert_eq!(rows(&early).await, [(1, 10), (2, 20)]);
    assert_eq!(stored_rows(&store).await, [(1, 15), (3, 30)]);
    assert_fails!(writer.commit().await, Error::Invalid(_), "ended");
}

#[tokio::test]
async fn a_scan_does_not_see_later_writes_of_its_transaction() {
    let txn = inserting(&Place::with_rows(&[]).await.open().await, 1).await;
    let scan = txn.scan(t(&txn), ScanRequest::default()).await.unwrap();
    insert(&txn, &[(2, 0)]).await.unwrap();
    delete(&txn, 1).await;
    assert_eq!((scan.parts(), scan.read(0).await.unwrap().len), (1, 1));
}

#[tokio::test]
async fn definitions_roll_back_and_names_ignore_case() {
    let store = Place::with_rows(&[(1, 1)]).await.open().await;
    let txn = store.begin().await.unwrap();
    let before = txn.catalog_revision();
    txn.create_schema("Sales").unwrap();
    txn.create_table(TableDef { schema: "SALES".into(), ..pairs("Orders") }).unwrap();
    txn.drop_table(t(&txn)).unwrap();
    assert_eq!(txn.table("sales", "orders").unwrap().def.schema, "Sales");
    assert_ne!(txn.catalog_revision(), before);
    assert_fails!(txn.create_schema("sales"), Error::AlreadyExists(_), "sales");
    assert_fails!(txn.drop_schema("sales", false), Error::Invalid(_), "has tables");
    assert_fails!(txn.drop_schema("MAIN", true), Error::Invalid(_), "cannot be dropped");
    drop(txn);
    let txn = store.begin().await.unwrap();
    assert_eq!((txn.schemas(), txn.catalog_revision()), (vec!["main".into()], before));
    assert_eq!(rows(&txn).await, [(1, 1)]);
}

#[tokio::test]
async fn two_tables_can_swap_names_in_one_commit() {
    let place = Place::with_rows(&[(1, 1)]).await;
    let store = place.open().await;
    let txn = store.begin().await.unwrap();
    let (old, new) = (t(&txn), txn.create_table(pairs("u")).unwrap().id);
    txn.commit().await.unwrap();
    let txn = store.begin().await.unwrap();
    assert_fails!(txn.rename_table(new, "T"), Error::AlreadyExists(_), "already exists");
    for (table, name) in [(old, "x"), (new, "t"), (old, "u")] {
        txn.rename_table(table, name).unwrap();
    }
    txn.commit().await.unwrap();
    assert_eq!(t(&place.open().await.begin().await.unwrap()), new);
}

#[tokio::test]
async fn a_refused_write_changes_nothing() {
    let store = Place::with_rows(&[(1, 0), (2, 0)]).await.open().await;
    let txn = store.begin().await.unwrap();
    let id = t(&txn);
    assert_fails!(insert(&txn, &[(3, 0), (2, 0)]).await, Error::Constraint(_), "\"id: 2\"");
    assert_fails!(insert(&txn, &[(3, 0), (3, 0)]).await, Error::Constraint(_), "\"id: 3\"");
    assert_fails!(txn.update(id, &[0], vec![(0, ints([2]))]).await, Error::Constraint(_), "id: 2");
    let null_key = vec![Column::nulls(&INT, 1), ints([0])];
    assert_fails!(txn.insert(id, null_key).await, Error::Constraint(_), "NOT NULL");
    let text = vec![ints([3]), Column::nulls(&Shape::Bytes, 1)];
    assert_fails!(txn.insert(id, text).await, Error::Invalid(_), "\"n\"");
    assert_fails!(txn.insert(id, vec![ints([3])]).await, Error::Invalid(_), "2 columns");
    assert_fails!(txn.drop_column(id, 0), Error::Invalid(_), "key");
    assert_fails!(txn.rename_column(id, 1, "ID"), Error::AlreadyExists(_), "\"ID\"");
    assert_fails!(txn.set_not_null(id, 0, false).await, Error::Invalid(_), "nullable");
    let required = ColumnDef { not_null: true, ..column("r", INT) };
    assert_fails!(txn.add_column(id, required, None), Error::Constraint(_), "t.r");
    let narrow = Filter { column: 0, test: Test::In(vec![vec![1]]) };
    assert_fails!(select(&txn, vec![narrow]).await, Error::Invalid(_), "8 bytes");
    assert!(!txn.has_writes());
    assert_eq!(txn.delete(id, &[7, u64::MAX]).await.unwrap(), 0);
    assert_eq!(rows(&txn).await, [(1, 0), (2, 0)]);
}

#[tokio::test]
async fn not_null_can_be_set_only_on_a_column_without_nulls() {
    let txn = inserting(&Place::with_rows(&[]).await.open().await, 1).await;
    let id = t(&txn);
    txn.add_column(id, column("late", INT), None).unwrap();
    assert_fails!(txn.set_not_null(id, 2, true).await, Error::Constraint(_), "t.late");
    txn.update(id, &[0], vec![(2, ints([5]))]).await.unwrap();
    txn.set_not_null(id, 2, true).await.unwrap();
    let null = vec![(2, Column::nulls(&INT, 1))];
    assert_fails!(txn.update(id, &[0], null).await, Error::Constraint(_), "t.late");
}

#[tokio::test]
async fn keys_are_checked_as_they_are_after_the_whole_update() {
    let store = Place::with_rows(&[(1, 0), (2, 0)]).await.open().await;
    let txn = store.begin().await.unwrap();
    txn.update(t(&txn), &[1, 0, 1], vec![(0, ints([3, 2, 9]))]).await.unwrap();
    txn.commit().await.unwrap();
    assert_eq!(stored_rows(&store).await, [(2, 0), (3, 0)]);
}

#[tokio::test]
async fn a_duplicate_is_found_among_many_batches_of_unordered_keys() {
    let txn = inserting(&Place::with_rows(&[(-1, 0)]).await.open().await, -2).await;
    let mut keys: Vec<_> = (0..40_000).map(|id| (id, 0)).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut keys);
    for batch in keys.chunks(200) {
        insert(&txn, batch).await.unwrap();
    }
    for id in [-1, -2, keys[0].0, keys[39_999].0] {
        assert_fails!(insert(&txn, &[(id, 0)]).await, Error::Constraint(_), "Duplicate");
    }
    delete(&txn, 77).await;
    insert(&txn, &[(77, 1)]).await.unwrap();
}

#[tokio::test]
async fn floats_that_compare_equal_are_one_key_and_nan_is_greatest() {
    let floats = |values: &[f64]| {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        Column::new(values.len(), None, Values::Fixed { width: 8, bytes }).unwrap()
    };
    let txn = Place::new().open().await.begin().await.unwrap();
    let shape = Shape::Fixed { width: 8, order: Order::Float };
    let id = txn.create_table(table("f", vec![column("x", shape)], vec![0])).unwrap().id;
    txn.insert(id, vec![floats(&[-0.0, -f64::NAN, f64::INFINITY, -1.0])]).await.unwrap();
    for twin in [0.0, f64::NAN] {
        assert_fails!(txn.insert(id, vec![floats(&[twin])]).await, Error::Constraint(_), "x: ");
    }
    assert_eq!(txn.extreme(id, 0, true).await.unwrap(), floats(&[-f64::NAN]));
    assert_eq!(txn.extreme(id, 0, false).await.unwrap(), floats(&[-1.0]));
}

#[tokio::test(flavor = "multi_thread")]
async fn threads_can_share_a_transaction() {
    let store = Place::with_rows(&[]).await.open().await;
    let txn = Arc::new(store.begin().await.unwrap());
    let tasks = (0..8).map(|_| {
        let txn = txn.clone();
        tokio::spawn(async move {
            let mut won = 0;
            for id in 0..200 {
                won += usize::from(insert(&txn, &[(id, 0)]).await.is_ok());
            }
            won
        })
    });
    let won = futures::future::try_join_all(tasks).await.unwrap();
    txn.commit().await.unwrap();
    assert_eq!((won.iter().sum::<usize>(), stored_rows(&store).await.len()), (200, 200));
}

#[tokio::test]
async fn a_closed_store_refuses_its_transactions() {
    let store = Place::with_rows(&[]).await.open().await;
    let txn = inserting(&store, 1).await;
    store.close().await.unwrap();
    assert_fails!(txn.commit().await, Error::Invalid(_), "closed");
    assert_eq!(txn.fate(), Fate::NotLanded);
    assert_fails!(store.begin().await, Error::Invalid(_), "closed");
}

#[tokio::test]
async fn closing_leaves_no_task() {
    let place = Place::with_rows(&[]).await;
    let (store, reader) = (place.open().await, place.open_with(read_only()).await.unwrap());
    for id in 0..600 {
        commit_row(&store, id).await;
    }
    assert_eq!(stored_rows(&reader).await.len(), 600);
    store.close().await.unwrap();
    reader.close().await.unwrap();
    let runtime = tokio::runtime::Handle::current();
    eventually(async || runtime.metrics().num_alive_tasks() == 0).await;
}
