//! Claims to fold, a full ring, and erasing.

use std::sync::Arc;
use std::time::Duration;

use slatebridge_log::{Appended, Fold, Options};
use tokio::time::sleep;

use crate::support::{Caller, ORIGIN, Site};

/// Commits until this process should fold, and returns the position.
async fn claim(caller: &mut Caller) -> (u64, Fold) {
    caller.read().await.unwrap();
    loop {
        let position = caller.commit("x").await.unwrap().position;
        if caller.log.fold_due() != Fold::NotDue {
            return (position, caller.log.fold_due());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn one_process_claims_each_fold() {
    let site = Site::memory(160);
    let (mut first, mut second) = (site.attach().await, site.attach().await);
    assert_eq!(claim(&mut first).await, (10, Fold::Claimed));
    first.log.note_folded(10);
    assert_eq!(first.log.fold_due(), Fold::NotDue);
    first.log.close().await;
    assert_eq!(claim(&mut second).await, (20, Fold::Claimed));
    assert_eq!(second.log.folded(), 10);
}

#[tokio::test(start_paused = true)]
async fn an_unfinished_claim_lapses_with_time_or_with_entries() {
    let site = Site::memory(160);
    let stopped = || Options { clock: Arc::new(|| 0), ..site.options() };
    let mut first = site.open_with(stopped(), ORIGIN);
    assert_eq!(claim(&mut first).await, (10, Fold::Claimed));
    assert_eq!(claim(&mut site.open_with(stopped(), ORIGIN)).await, (50, Fold::Overdue));
    first.read().await.unwrap();
    assert_eq!(first.log.fold_due(), Fold::NotDue);
    let mut later = site.attach().await;
    sleep(Duration::from_secs(11)).await;
    assert_eq!(claim(&mut later).await, (60, Fold::Overdue));
}

#[tokio::test(start_paused = true)]
async fn large_entries_are_folded_sooner() {
    let mut caller = Site::memory(4096).attach().await;
    for due in [Fold::NotDue, Fold::Claimed] {
        caller.commit(&"x".repeat(9 << 20)).await.unwrap();
        assert_eq!(caller.log.fold_due(), due);
    }
}

#[tokio::test(start_paused = true)]
async fn a_full_ring_takes_nothing_until_it_is_folded() {
    let site = Site::memory(4);
    let mut caller = site.attach().await;
    for _ in 0..4 {
        caller.commit("x").await.unwrap();
    }
    let mut turn = caller.log.turn().await.unwrap();
    assert_eq!(caller.append(&mut turn, "y").await.unwrap(), Appended::Full);
    assert!(!caller.log.settle().await.unwrap());
    assert_eq!(site.attach().await.payloads, ["x"; 4]);
    caller.log.note_folded(1);
    assert!(matches!(caller.append(&mut turn, "y").await.unwrap(), Appended::Landed(_)));
    assert_eq!(caller.append(&mut turn, "z").await.unwrap(), Appended::Full);
}

#[tokio::test]
async fn expiry_erases_folded_payloads_once_and_spares_the_newest() {
    for site in [Site::memory(16), Site::folder(16).await, Site::own_folder(16)] {
        let mut caller = site.attach().await;
        let mut marks = Vec::new();
        for number in 1..=6 {
            marks.push(caller.commit(&format!("secret {number}")).await.unwrap());
        }
        let secrets = async || {
            let cells = site.copy().await.into_iter();
            cells.filter(|(_, content)| content.windows(6).any(|text| text == b"secret")).count()
        };
        caller.log.note_folded(3);
        caller.log.expire(u64::MAX).await.unwrap();
        assert_eq!(secrets().await, 3);
        caller.log.note_folded(6);
        caller.log.expire(6).await.unwrap();
        assert_eq!(secrets().await, 1);
        caller.log.close().await;

        assert!(!site.open(ORIGIN).read().await.unwrap());
        let mut next = site.open(marks[4]);
        assert!(next.read().await.unwrap());
        assert_eq!(next.payloads, ["secret 6"]);
        let before = site.traffic.writes.lock().len();
        next.log.expire(6).await.unwrap();
        assert_eq!((secrets().await, site.traffic.writes.lock().len()), (0, before + 1));
        next.commit_folded(0..20).await;
    }
}

#[tokio::test]
async fn an_entry_is_dated_by_the_store() {
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    for site in [Site::memory(16), Site::folder(16).await, Site::own_folder(16)] {
        let mut caller =
            site.open_with(Options { clock: Arc::new(|| 0), ..site.options() }, ORIGIN);
        caller.read().await.unwrap();
        // A file system's clock is coarse.
        let before = now() - 2000;
        caller.commit("x").await.unwrap();
        assert!((before..=now()).contains(&caller.log.written(1).await.unwrap()));
        assert!(caller.log.written(2).await.is_err());
    }
}
