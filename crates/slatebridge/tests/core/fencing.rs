use std::sync::Arc;

use slatebridge::Code;

use crate::faulty_store::{Fault, PATIENCE, Request};
use crate::{Rig, get, outcome, pause, put, until};

const NOTICES_LATE: &str = "manifest_poll_interval = '1h'";
const NOTICES_AT_ONCE: &str = "manifest_poll_interval = '5ms'";

#[tokio::test]
async fn a_replaced_writer_is_refused_and_closes() {
    let rig = Rig::new(NOTICES_LATE).await;
    let old = rig.open().await;
    pause().await;
    let new = rig.open_rival().await;
    let (first, second) = (put(&old, "a", ""), put(&old, "b", ""));
    assert_eq!(outcome(first).await.unwrap_err().code(), Code::Fenced);
    assert_eq!(outcome(second).await.unwrap_err().code(), Code::Fenced);
    assert_eq!(old.flush().await.unwrap_err().code(), Code::Fenced);
    assert_eq!(old.begin().unwrap_err().code(), Code::Fenced);
    old.close().await.unwrap();

    new.close().await.unwrap();
    assert_eq!(get(&rig.open_rival().await, "a").await, None);
}

/// The old writer learns of its rival while its WAL object is in flight.
#[tokio::test]
async fn a_commit_in_flight_is_reported_as_it_turned_out() {
    for (fault, lands) in [(Fault::StallReply, true), (Fault::Stall, false)] {
        let rig = Rig::new(NOTICES_AT_ONCE).await;
        let old = rig.open().await;
        rig.faults.inject(fault, Request::writes_wal_data);
        let in_flight = put(&old, "in flight", "");
        until(async || rig.faults.hits() == 1).await;
        let queued = put(&old, "queued", "");
        until(async || get(&old, "queued").await.is_some()).await;
        let reader = tokio::spawn(old.begin().unwrap().commit());

        let new = rig.open_rival().await;
        until(async || old.begin().is_err()).await;
        rig.faults.heal();
        assert_eq!(
            outcome(in_flight).await.err().map(|error| error.code()),
            (!lands).then_some(Code::Fenced)
        );
        assert_eq!(outcome(queued).await.unwrap_err().code(), Code::Fenced);
        assert_eq!(outcome(reader).await.unwrap_err().code(), Code::Fenced);
        assert_eq!(get(&new, "in flight").await.is_some(), lands);
        assert_eq!(get(&new, "queued").await, None);
    }
}

#[tokio::test]
async fn a_writer_blocked_on_a_full_buffer_ends_fenced_and_closes() {
    for fault in [Fault::Stall, Fault::Fail] {
        let rig = Rig::new(&format!(
            "{NOTICES_AT_ONCE}\nl0_sst_size_bytes = 1024\nmax_unflushed_bytes = 4096"
        ))
        .await;
        let old = rig.open().await;
        rig.faults.inject(fault, Request::writes_table);
        outcome(put(&old, "fills", [0; 8192])).await.unwrap();
        let blocked = put(&old, "blocked", "");
        pause().await;
        assert!(!blocked.is_finished());

        let new = rig.open_rival().await;
        assert_eq!(outcome(blocked).await.unwrap_err().code(), Code::Fenced);
        tokio::time::timeout(PATIENCE, old.close()).await.unwrap().unwrap();
        assert!(get(&new, "fills").await.is_some() && get(&new, "blocked").await.is_none());
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn during_takeovers_ok_is_present_and_fenced_is_absent() {
    let rig = Rig::new(NOTICES_AT_ONCE).await;
    let mut writers = Vec::new();
    for takeover in 0..25 {
        let db = Arc::new(rig.open().await);
        writers.extend((0..4).map(|writer| {
            let db = db.clone();
            tokio::spawn(async move {
                let mut reports = Vec::new();
                while let Ok(txn) = db.begin() {
                    let key = format!("{takeover}/{writer}/{}", reports.len());
                    txn.put(key.as_bytes(), b"").unwrap();
                    reports.push((key, txn.commit().await.map_err(|error| error.code())));
                    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
                }
                reports
            })
        }));
        until(async || get(&db, format!("{takeover}/0/2")).await.is_some()).await;
    }

    let last = rig.open().await;
    let mut fenced = 0;
    for writer in writers {
        for (key, report) in writer.await.unwrap() {
            assert!(
                matches!(report, Ok(()) | Err(Code::Fenced | Code::CommitOutcomeUnknown)),
                "{report:?}"
            );
            if report != Err(Code::CommitOutcomeUnknown) {
                assert_eq!(get(&last, &key).await.is_some(), report.is_ok(), "{key}");
            }
            fenced += usize::from(report == Err(Code::Fenced));
        }
    }
    assert!(fenced > 0);
}
