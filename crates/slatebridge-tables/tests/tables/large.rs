//! Tables of many segments: packs, indexes, and transactions that outgrow their memory.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use slatebridge::object_store::ObjectStoreExt;
use slatebridge_tables::*;

use crate::faulty_store::{Fault, Faults, Request};
use crate::rules::{create_child, named};
use crate::support::*;

/// With this cache, a transaction stores its rows from 512 KiB on.
pub fn frugal() -> Options {
    Options { cache_bytes: 5 << 20, ..Options::default() }
}

/// Keys in no order, each once.
pub fn scattered(numbers: std::ops::Range<i64>) -> Vec<(i64, i64)> {
    numbers.map(|n| (noise(n), n)).collect()
}

pub async fn load(txn: &Transaction, rows: &[(i64, i64)]) {
    for batch in rows.chunks(10_000) {
        insert(txn, batch).await.unwrap();
    }
}

fn reads_blob(request: &Request) -> bool {
    !request.put && request.path.starts_with("blobs/")
}

fn writes_blob(request: &Request) -> bool {
    request.put && request.path.starts_with("blobs/")
}

fn bytes_read(faults: &Faults) -> u64 {
    faults.requests(reads_blob).iter().map(|request| request.bytes).sum()
}

async fn stored_bytes(place: &Place) -> u64 {
    place.list("blobs").await.iter().map(|object| object.size).sum()
}

#[tokio::test]
async fn a_scan_fetches_only_its_columns_each_with_one_request() {
    let all = scattered(0..200_000);
    let place = Place::with_rows(&all).await;
    let (store, faults) = place.open_watched(read_only()).await;
    let txn = store.begin().await.unwrap();
    assert_eq!(txn.extreme(t(&txn), 1, true).await.unwrap(), ints([199_999]));
    assert_eq!(txn.summary(t(&txn), 1).await.unwrap().bounds, Some(ints([0, 199_999])));
    assert_eq!(faults.requests(reads_blob).len(), 0);

    for (column, size) in [(1, 0..4_000), (0, 1_000_000..1_650_000)] {
        faults.forget_requests();
        let request = ScanRequest { columns: vec![column], ..ScanRequest::default() };
        let scan = txn.scan(t(&txn), request).await.unwrap();
        for part in 0..scan.parts() {
            assert!(scan.read(part).await.unwrap().len > 0);
        }
        assert_eq!(faults.requests(reads_blob).len(), 1);
        assert!(size.contains(&bytes_read(&faults)), "{}", bytes_read(&faults));
    }
    assert!(rows(&txn).await == all);
}

#[tokio::test(start_paused = true)]
async fn a_scan_asks_for_later_packs_before_the_first_arrives() {
    let place = Place::with_rows(&[]).await;
    let txn = place.open_with(frugal()).await.unwrap().begin().await.unwrap();
    load(&txn, &scattered(0..300_000)).await;
    txn.commit().await.unwrap();
    let (store, faults) = place.open_watched(read_only()).await;
    let txn = store.begin().await.unwrap();
    faults.inject(Fault::Stall, reads_blob);
    assert!(tokio::time::timeout(Duration::from_secs(1), rows(&txn)).await.is_err());
    assert!(faults.hits() >= 8, "{}", faults.hits());
}

#[tokio::test]
async fn looking_up_or_inserting_a_key_reads_about_as_much_in_a_table_ten_times_the_size() {
    let mut costs = Vec::new();
    for count in [60_000, 600_000] {
        let place = Place::with_rows(&[]).await;
        let store = place.open().await;
        let txn = store.begin().await.unwrap();
        load(&txn, &scattered(0..count)).await;
        txn.commit().await.unwrap();
        store.close().await.unwrap();

        let (store, faults) = place.open_watched(Options::default()).await;
        let (txn, row) = (store.begin().await.unwrap(), scattered(777..778)[0]);
        assert_eq!(select(&txn, vec![equals(0, row.0)]).await.unwrap(), [(777, row)]);
        assert_fails!(insert(&txn, &[row]).await, Error::Constraint(_), "Duplicate");
        insert(&txn, &scattered(-1..0)).await.unwrap();
        costs.push(bytes_read(&faults));
    }
    assert!(costs[1] < 2 * costs[0] && costs[1] < 250_000, "{costs:?}");
}

#[tokio::test]
async fn a_new_key_is_refused_for_one_repeat_among_more_rows_than_one_pass_holds() {
    let mut all = Vec::from_iter((0..2_200_000).map(|id| (id, id)));
    all[2_100_000].1 = 17;
    let txn =
        Place::with_rows(&all).await.open_with(frugal()).await.unwrap().begin().await.unwrap();
    let mut rules = Rules::default();
    rules.unique.push(vec![1]);
    assert_fails!(
        txn.set_rules(t(&txn), vec![0], rules.clone()).await,
        Error::Constraint(_),
        "n: 17\""
    );
    delete(&txn, 17).await;
    txn.set_rules(t(&txn), vec![0], rules).await.unwrap();
}

#[tokio::test]
async fn ascending_keys_get_no_index() {
    let place = Place::with_rows(&Vec::from_iter((0..600_000).map(|id| (id, 0)))).await;
    assert!(stored_bytes(&place).await < 20_000);
}

#[tokio::test]
async fn an_index_of_rows_that_exist_is_built_by_its_commit_and_goes_with_its_object() {
    let all = Vec::from_iter(scattered(0..200_000).into_iter().map(|(a, n)| (n, a % 50_000)));
    let place = Place::with_rows(&all).await;
    let (store, index) = (place.open_keeping(Duration::ZERO).await, named(ObjectKind::Index, "i"));
    let before = stored_bytes(&place).await;
    let txn = store.begin().await.unwrap();
    txn.put_object(index.clone(), "".into(), vec![named(ObjectKind::Table, "t")]).unwrap();
    txn.index_columns(&index, t(&txn), &[1]).unwrap();
    txn.commit().await.unwrap();

    let reader = place.open_with(read_only()).await.unwrap().begin().await.unwrap();
    let (filters, wanted) = (vec![equals(1, all[5].1)], |row: &&(i64, i64)| row.1 == all[5].1);
    let request = ScanRequest { filters: filters.clone(), ..ScanRequest::default() };
    assert!(
        reader.scan(t(&reader), request).await.unwrap().parts()
            <= all.iter().filter(wanted).count()
    );
    let found = select(&reader, filters).await.unwrap();
    assert!(found.iter().map(|(_, row)| row).eq(all.iter().filter(wanted)));

    let txn = store.begin().await.unwrap();
    txn.drop_object(&index).unwrap();
    txn.commit().await.unwrap();
    store.tidy().await.unwrap();
    assert_eq!(stored_bytes(&place).await, before);
}

#[tokio::test]
async fn a_large_transaction_holds_little_and_leaves_nothing_if_it_rolls_back() {
    let place = Place::with_rows(&[]).await;
    let (store, all) = (place.open_with(frugal()).await.unwrap(), many_ascending());
    let txn = store.begin().await.unwrap();
    for batch in all.chunks(10_000) {
        insert(&txn, batch).await.unwrap();
        assert!((1..3 << 20).contains(&store.held_bytes()), "{}", store.held_bytes());
    }
    let scan =
        txn.scan(t(&txn), ScanRequest { columns: vec![1], ..Default::default() }).await.unwrap();
    assert!(place.list("blobs").await.len() > 8 && stored_rows(&store).await.is_empty());
    drop(txn);
    tokio::task::yield_now().await;
    assert_eq!(int_at(&scan.read(0).await.unwrap().columns[0], 1), all[1].1);
    drop(scan);
    store.close().await.unwrap();
    assert_eq!((store.held_bytes(), place.list("blobs").await.len()), (0, 0));
}

fn many_ascending() -> Vec<(i64, i64)> {
    scattered(0..500_000).into_iter().map(|(a, n)| (n, a)).collect()
}

#[tokio::test]
async fn a_failure_to_store_rows_early_is_reported_and_loses_none() {
    let place = Place::with_rows(&[]).await;
    let (store, faults) = place.open_watched(frugal()).await;
    let (txn, all, mut failures) = (store.begin().await.unwrap(), many_ascending(), 0);
    faults.inject_times(2, Fault::Panic, writes_blob);
    for batch in all.chunks(10_000) {
        while insert(&txn, batch).await.is_err() {
            failures += 1;
        }
    }
    txn.commit().await.unwrap();
    assert_eq!(failures, 2);
    assert!(stored_rows(&place.open().await).await == all);
}

#[tokio::test]
async fn rows_that_were_stored_early_and_then_swept_cannot_be_committed() {
    let place = Place::with_rows(&[(-1, 0)]).await;
    let txn = place.open_with(frugal()).await.unwrap().begin().await.unwrap();
    load(&txn, &many_ascending()[..200_000]).await;
    let other = place.open_keeping(Duration::ZERO).await;
    for _ in 0..3 {
        let change = other.begin().await.unwrap();
        add(&change, -1, 1).await;
        change.commit().await.unwrap();
        other.tidy().await.unwrap();
    }
    assert_fails!(txn.commit().await, Error::SnapshotTooOld, "");
    assert_eq!(stored_rows(&other).await, [(-1, 3)]);
}

#[tokio::test]
async fn rows_that_were_stored_early_and_then_lost_cannot_be_committed() {
    let place = Place::with_rows(&[(-1, 0)]).await;
    let txn = place.open_with(frugal()).await.unwrap().begin().await.unwrap();
    load(&txn, &many_ascending()[..200_000]).await;
    // As a restore by hand does, which makes the store match a copy.
    place.objects.delete(&place.list("blobs").await[0].location).await.unwrap();
    assert_fails!(txn.commit().await, Error::Store(_), "is missing");
    assert_eq!(txn.fate(), Fate::NotLanded);
    assert_eq!(stored_rows(&place.open().await).await, [(-1, 0)]);
}

#[tokio::test]
async fn a_large_transaction_conflicts_on_a_key_whichever_commits_first() {
    for (large_is_first, shared) in [(true, 5), (false, 5), (true, -5), (false, -5)] {
        let store = Place::with_rows(&[]).await.open_with(frugal()).await.unwrap();
        let (large, small) = (
            store.begin().await.unwrap(),
            inserting(&store, scattered(shared..shared + 1)[0].0).await,
        );
        load(&large, &scattered(0..150_000)).await;
        let (first, second) = if large_is_first { (large, small) } else { (small, large) };
        first.commit().await.unwrap();
        match shared {
            0.. => assert_fails!(second.commit().await, Error::Conflict(_), "primary key"),
            _ => second.commit().await.unwrap(),
        }
        // The other's row has moved the ids that its index was built with.
        let (txn, row) = (store.begin().await.unwrap(), scattered(8191..8192)[0]);
        let found = select(&txn, vec![equals(0, row.0)]).await.unwrap();
        assert_eq!(found.len(), usize::from(large_is_first || shared < 0));
    }
}

#[tokio::test]
async fn a_large_transaction_conflicts_with_the_removal_of_a_key_that_it_refers_to() {
    let store = Place::with_rows(&[(1, 0), (2, 0)]).await.open_with(frugal()).await.unwrap();
    let txn = store.begin().await.unwrap();
    let child = create_child(&txn, "child", Some("t")).await.unwrap();
    txn.commit().await.unwrap();
    let (large, rival) = (store.begin().await.unwrap(), store.begin().await.unwrap());
    for first in (0..200_000).step_by(10_000) {
        let ids = first..first + 10_000;
        large
            .insert(child, vec![ints(ids.clone()), ints(ids.map(|id| 1 + i64::from(id == 3)))])
            .await
            .unwrap();
    }
    delete(&rival, 2).await;
    rival.commit().await.unwrap();
    assert_fails!(large.commit().await, Error::Conflict(_), "lost the key");
}

#[tokio::test]
async fn damage_costs_one_segment_of_a_pack_and_no_row_of_an_index() {
    let all = scattered(0..100_000);
    let whole = Place::with_rows(&all).await;
    let mut losses = BTreeSet::new();
    for object in whole.list("blobs").await {
        for cuts in [false, true] {
            let (place, name) = (whole.copy(|_| true).await, object.location.as_ref());
            let mut bytes = place.read(name).await;
            let middle = bytes.len() / 2;
            if cuts {
                bytes.truncate(middle)
            } else {
                bytes[middle] ^= 1
            }
            place.write(name, bytes).await;
            let store = place.open().await;
            let audit = store.audit().await.unwrap().remove(0);
            assert_eq!(Vec::from_iter(audit.damage.iter().map(|(blob, _)| blob)), [name]);
            assert_eq!(store.mend(&audit.name).await.unwrap(), audit.lost_rows);
            losses.insert(audit.lost_rows);

            let store = place.open().await;
            assert!(store.audit().await.unwrap()[0].damage.is_empty());
            let txn = store.begin().await.unwrap();
            let left = rows(&txn).await;
            assert_eq!(left.len() as u64 + audit.lost_rows, 100_000);
            assert!(left.iter().all(|row| all[row.1 as usize] == *row));
            for row in left.iter().step_by(9_999) {
                assert_fails!(insert(&txn, &[*row]).await, Error::Constraint(_), "Duplicate");
            }
        }
    }
    assert_eq!(Vec::from_iter(losses), [0, 8192, 100_000]);
}

/// Every key that the table has or had is found exactly if it should be.
async fn check_lookups(txn: &Transaction, model: &BTreeMap<i64, i64>, used: &[i64], rng: &mut Rng) {
    let keys = BTreeSet::from_iter((0..300).filter_map(|_| rng.choice(used).copied()));
    let test = Test::In(keys.iter().map(|key| key.to_le_bytes().into()).collect());
    let found = select(txn, vec![Filter { column: 0, test }]).await.unwrap();
    let expected = keys.iter().filter_map(|key| Some((*key, *model.get(key)?)));
    assert_eq!(BTreeMap::from_iter(found.into_iter().map(|(_, row)| row)), expected.collect());
    if let Some(key) = keys.iter().find(|key| model.contains_key(key)) {
        assert_fails!(insert(txn, &[(*key, 0)]).await, Error::Constraint(_), "Duplicate");
    }
}

async fn change(
    txn: &Transaction,
    model: &mut BTreeMap<i64, i64>,
    used: &mut Vec<i64>,
    rng: &mut Rng,
) {
    let count = rng.choice([3, 3000, 20_000, 70_000]).unwrap();
    let fresh = Vec::from_iter((0..count).map(|_| (rng.i64(..), rng.i64(0..100))));
    let action = rng.u8(..6);
    if action < 3 {
        used.extend(fresh.iter().map(|row| row.0));
        model.extend(fresh.iter().copied());
        return load(txn, &fresh).await;
    }
    let mut chosen = select(txn, Vec::new()).await.unwrap();
    if rng.bool() {
        rng.shuffle(&mut chosen);
    }
    let chosen = &chosen[chosen.len().saturating_sub(count)..];
    let (ids, fresh) = (Vec::from_iter(chosen.iter().map(|row| row.0)), &fresh[..chosen.len()]);
    chosen.iter().for_each(|(_, (key, _))| _ = model.remove(key));
    let pairs = || chosen.iter().map(|(_, row)| row).zip(fresh);
    let changed = match action {
        3 => txn.delete(t(txn), &ids).await,
        4 => {
            model.extend(pairs().map(|(old, new)| (old.0, new.1)));
            txn.update(t(txn), &ids, vec![(1, ints(fresh.iter().map(|row| row.1)))]).await
        }
        _ => {
            model.extend(pairs().map(|(old, new)| (new.0, old.1)));
            used.extend(fresh.iter().map(|row| row.0));
            txn.update(t(txn), &ids, vec![(0, ints(fresh.iter().map(|row| row.0)))]).await
        }
    };
    assert_eq!(changed.unwrap(), ids.len() as u64);
}

#[tokio::test]
async fn indexes_and_packs_match_a_model_through_spills_merges_rollbacks_and_sweeps() {
    for seed in 0..std::env::var("SLATEBRIDGE_SEEDS").map_or(2, |seeds| seeds.parse().unwrap()) {
        println!("seed {seed}");
        let (rng, place) = (&mut Rng::with_seed(seed), Place::with_rows(&[]).await);
        let (mut committed, mut used) = (BTreeMap::new(), Vec::new());
        let mut store = place.open_with(frugal()).await.unwrap();
        for _ in 0..14 {
            let (txn, mut model) = (store.begin().await.unwrap(), committed.clone());
            for _ in 0..rng.u8(1..4) {
                change(&txn, &mut model, &mut used, rng).await;
                check_lookups(&txn, &model, &used, rng).await;
            }
            txn.commit().await.unwrap();
            match rng.u8(..6) {
                0 => store.tidy().await.unwrap(),
                1 | 2 => {
                    store.close().await.unwrap();
                    store = place.open_with(frugal()).await.unwrap();
                }
                _ => {}
            }
            match rng.u8(..6) {
                0 => drop(store.rollback(At::Version(txn.version())).await.unwrap()),
                _ => committed = model,
            }
            check_lookups(&store.begin().await.unwrap(), &committed, &used, rng).await;
        }
        store.close().await.unwrap();

        let store = place.open_keeping(Duration::ZERO).await;
        store.tidy().await.unwrap();
        let needed = store.needed().await.unwrap().current;
        assert_eq!(needed, place.list("blobs").await.into_iter().map(|o| o.location).collect());
        let txn = place.open().await.begin().await.unwrap();
        check_lookups(&txn, &committed, &used, rng).await;
        assert!(BTreeMap::from_iter(rows(&txn).await) == committed);
    }
}

#[tokio::test]
async fn an_index_of_millions_of_keys_is_cut_by_their_hashes_and_still_finds_them() {
    let (place, all) = (Place::with_rows(&[]).await, scattered(0..2_400_000));
    let store = place.open().await;
    for rows in all.chunks(400_000) {
        let txn = store.begin().await.unwrap();
        insert(&txn, rows).await.unwrap();
        txn.commit().await.unwrap();
    }
    store.tidy().await.unwrap();
    let (store, faults) = place.open_watched(read_only()).await;
    let txn = store.begin().await.unwrap();
    for row in all.iter().step_by(99_991) {
        faults.forget_requests();
        assert_eq!(select(&txn, vec![equals(0, row.0)]).await.unwrap(), [(row.1 as u64, *row)]);
        assert!(faults.requests(reads_blob).len() <= 8, "{:?}", faults.trace());
    }
}
