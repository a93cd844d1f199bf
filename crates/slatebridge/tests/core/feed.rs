use slatebridge::{Code, Feed, Reader};

use crate::faulty_store::{Fault, Request};
use crate::{Rig, commit, load, outcome, put, until};

async fn sequences(feed: &mut Feed) -> Vec<u64> {
    let mut all = Vec::new();
    while let changes @ [_, ..] = &feed.next_batch().await.unwrap()[..] {
        all.extend(changes.iter().map(|change| change.sequence));
    }
    all
}

#[tokio::test]
async fn a_feed_starts_at_any_commit_and_goes_on_across_writers() {
    let (rig, mut numbers) = (Rig::new("").await, Vec::new());
    let mut db = rig.open().await;
    let reader = Reader::follow(rig.plain.clone(), &rig.config).await.unwrap();
    let mut following = reader.feed(0).unwrap();
    assert!(sequences(&mut following).await.is_empty());
    for _writer in 0..3 {
        let before = numbers.len();
        for key in 0..40u8 {
            numbers.push(commit(&db, |txn| txn.put(&[key], b"")).await);
        }
        assert_eq!(sequences(&mut following).await, numbers[before..]);
        db.close().await.unwrap();
        db = rig.open().await;
    }
    for (at, &number) in numbers.iter().enumerate() {
        assert_eq!(sequences(&mut db.feed(number).unwrap()).await, numbers[at + 1..]);
    }
}

#[tokio::test]
async fn a_feed_shows_no_commit_before_the_store_has_it() {
    let rig = Rig::new("").await;
    let db = rig.open().await;
    let mut feed = db.feed(0).unwrap();
    rig.faults.inject(Fault::Stall, Request::writes_wal_data);
    let stalled = put(&db, "key", "");
    until(async || rig.faults.hits() > 0).await;
    assert!(sequences(&mut feed).await.is_empty());
    rig.faults.heal();
    outcome(stalled).await.unwrap();
    assert_eq!(sequences(&mut feed).await.len(), 1);
}

/// A close after a load deletes its log, unless the settings keep it.
#[tokio::test]
async fn a_feed_fails_rather_than_skip_commits_that_are_gone() {
    for settings in ["", "garbage_collector_options.wal_options.min_age = '1h'"] {
        let mut rig = Rig::new(settings).await;
        rig.config.engine.l0_sst_size_bytes = 4 << 20;
        rig.config.engine.compactor_options = None;
        let db = rig.open().await;
        load(&db, 1, 0..1).await;
        let reader = Reader::follow(rig.plain.clone(), &rig.config).await.unwrap();
        let mut lagging = reader.feed(0).unwrap();
        assert_eq!(sequences(&mut lagging).await.len(), 1);
        for key in 0..20 {
            commit(&db, |txn| txn.put(&[key], &vec![0; 1 << 20])).await;
        }
        db.close().await.unwrap();
        for mut feed in [lagging, reader.feed(1).unwrap()] {
            if settings.is_empty() {
                let error = feed.next_batch().await.unwrap_err();
                assert!(
                    error.code() == Code::Invalid && error.message().contains("no longer kept")
                );
            } else {
                assert_eq!(sequences(&mut feed).await.len(), 20);
            }
        }
    }
}
