//! Stores that have lost objects, or hold damaged ones.

use slatebridge::Kind;
use slatebridge::object_store::ObjectStoreExt;
use slatebridge_tables::*;

use crate::support::*;

/// A store with rows in SlateDB, in external blobs and in the log, and those rows.
async fn varied() -> (Place, Vec<(i64, i64)>) {
    let place = Place::small().await;
    let store = place.open_small(Options::default()).await.0;
    let txn = store.begin().await.unwrap();
    insert(&txn, &Vec::from_iter((100..700).map(|id| (id, noise(id))))).await.unwrap();
    txn.commit().await.unwrap();
    for id in 2..12 {
        commit_row(&store, id).await;
    }
    store.close().await.unwrap();
    let store = place.open_small(Options::default()).await.0;
    store.fold().await.unwrap();
    bump(&store, 1).await;
    // The loss of the newest entry cannot be seen, so that one is empty.
    let unsent = format!("9999-{}", "0".repeat(32)).parse().unwrap();
    store.outcome(unsent).await.unwrap();
    let rows = stored_rows(&store).await;
    store.close().await.unwrap();
    (place, rows)
}

/// Asserts that `place` gives `rows`, or else names the damage in an error that has one
/// of `words`, having written nothing. True if it gave the rows.
async fn is_whole(place: &Place, rows: &[(i64, i64)], words: &[&str], case: &str) -> bool {
    let before = place.list("").await;
    let log = slatebridge_log::Options { ring: 64, ..Default::default() };
    let read = async {
        let store =
            TableStore::open_with(place.store(), &place.config, Options::default(), log).await?;
        let found = select(&store.begin().await?, Vec::new()).await;
        store.close().await.and(found)
    };
    match read.await {
        Ok(found) => assert!(found.iter().map(|(_, row)| row).eq(rows), "{case}"),
        Err(Error::Store(error)) if error.kind() == Kind::Corruption => {
            assert!(words.iter().any(|word| error.message().contains(word)), "{case}: {error}");
            assert_eq!(place.list("").await, before, "{case}");
            return false;
        }
        Err(error) => panic!("{case}: {error:?}"),
    }
    true
}

#[tokio::test]
async fn any_damage_to_any_object_leaves_the_rows_whole_or_is_named() {
    let (varied, rows) = varied().await;
    let mut rng = fastrand::Rng::with_seed(5);
    let mut named = std::collections::BTreeSet::new();
    for place in [varied.copy(|name| name != "snapshot").await, varied] {
        for object in place.list("").await {
            let name = object.location.as_ref();
            let folder = name.split_inclusive('/').next().unwrap();
            let bytes = place.read(name).await;
            let mut damaged = vec![None];
            if !bytes.is_empty() {
                let mut flipped = bytes.clone();
                flipped[rng.usize(..bytes.len())] ^= 1 << rng.u8(..8);
                damaged
                    .extend([vec![], bytes[..rng.usize(..bytes.len())].into(), flipped].map(Some));
            }
            for (way, bytes) in damaged.into_iter().enumerate() {
                let copy = place.copy(|other| other != name).await;
                let words = if bytes.is_some() { vec![name] } else { vec![folder, "wal/"] };
                if let Some(bytes) = bytes {
                    copy.write(name, bytes).await;
                }
                if !is_whole(&copy, &rows, &words, &format!("{name}, way {way}")).await {
                    named.insert(folder.to_owned());
                }
            }
        }
    }
    assert!(
        ["blobs/", "compacted/", "log/", "manifest/"].iter().all(|folder| named.contains(*folder)),
        "{named:?}"
    );
    assert!(!named.contains("snapshot"));
}

#[tokio::test]
async fn a_copy_that_lacks_whole_folders_is_never_an_empty_or_older_store() {
    let unfolded = Place::small().await;
    let parts = ["snapshot", "log/", "manifest/", "wal/", "compacted/", "blobs/"];
    for (place, rows) in [varied().await, (unfolded, vec![(1, 0)])] {
        for missing in 1..1 << parts.len() {
            let missing: Vec<_> =
                (0..parts.len()).filter(|at| missing >> at & 1 == 1).map(|at| parts[at]).collect();
            let copy = place.copy(|name| !missing.iter().any(|part| name.starts_with(part))).await;
            let has_data = async || {
                let names =
                    copy.list("").await.into_iter().map(|object| object.location.to_string());
                names.into_iter().any(|name| parts.iter().any(|part| name.starts_with(part)))
            };
            if has_data().await {
                let whole = is_whole(&copy, &rows, &parts, &format!("without {missing:?}")).await;
                assert!(!whole || !missing.contains(&"log/") && !missing.contains(&"manifest/"));
                assert!(whole || missing != ["snapshot"]);
            }
        }
    }
}

#[tokio::test]
async fn a_fold_that_meets_damage_stops_commits_and_creates_nothing() {
    let place = Place::small().await;
    let store = place.open_small(Options::default()).await.0;
    for object in [place.list("manifest").await, place.list("wal").await].concat() {
        slatebridge::object_store::ObjectStoreExt::delete(&place.objects, &object.location)
            .await
            .unwrap();
    }
    let mut results = Vec::new();
    for id in 2..30 {
        results.push(inserting(&store, id).await.commit().await);
    }
    assert_fails!(results.pop().unwrap(), Error::Store(_), "manifest/ is missing");
    assert!(place.list("manifest").await.is_empty());
}

#[tokio::test]
async fn a_store_that_lacks_a_sorted_file_takes_no_commit_even_if_the_snapshot_has_every_row() {
    let whole = Place::with_rows(&[(1, 0)]).await;
    let place = whole.copy(|name| !name.starts_with("compacted/")).await;
    let before = place.list("").await;
    assert_fails!(place.open_with(Options::default()).await, Error::Store(_), "compacted/");
    let store = TableStore::open_for_begin(place.store(), &place.config, Options::default()).await;
    let store = store.unwrap();
    assert_fails!(store.begin().await, Error::Store(_), "compacted/");
    let txn = store.begin_cached();
    insert(&txn, &[(2, 0)]).await.unwrap();
    assert_fails!(txn.commit().await, Error::Store(_), "compacted/");
    assert_eq!(place.list("").await, before);
}

/// An attach does not look behind the snapshot, so one past a hole would hide it until a fold.
#[tokio::test]
async fn commits_that_follow_a_restore_get_no_snapshot() {
    let place = Place::with_rows(&[]).await;
    let (backup, store) = (place.list("log").await, place.open().await);
    for id in 0..5 {
        commit_row(&store, id).await;
    }
    for cell in place.list("log").await {
        if !backup.iter().any(|kept| kept.location == cell.location) {
            place.objects.delete(&cell.location).await.unwrap();
        }
    }
    let strays = async {
        for id in 5..30 {
            let txn = store.begin().await?;
            insert(&txn, &[(id, 0)]).await?;
            txn.commit().await?;
        }
        store.close().await
    };
    // On a slow machine, the process notices the restore before it is done.
    let _: Result<()> = strays.await;
    assert_fails!(place.open_with(read_only()).await, Error::Store(_), "log/");
}
