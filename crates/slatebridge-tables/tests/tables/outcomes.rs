//! Commits whose answer is lost, late or wrong.

use slatebridge_tables::*;

use crate::faulty_store::{Fault, Faults};
use crate::support::*;

/// A store that has committed row 1.
async fn writer() -> (Place, TableStore, Faults) {
    let place = Place::with_rows(&[]).await;
    let (store, faults) = place.open_watched(Options::default()).await;
    commit_row(&store, 1).await;
    (place, store, faults)
}

/// Commits row 2, and gives up waiting once its write is held.
async fn abandon(store: &TableStore, faults: &Faults, fault: Fault) -> Token {
    let txn = inserting(store, 2).await;
    faults.inject(fault, writes_entry);
    tokio::select! {
        result = txn.commit() => panic!("the commit ended with {result:?}"),
        () = eventually(async || faults.hits() > 0) => {}
    }
    let Fate::Unknown(token) = txn.fate() else { panic!("{:?}", txn.fate()) };
    token.to_string().parse().unwrap()
}

#[tokio::test]
async fn an_abandoned_commit_still_lands_and_its_token_says_so() {
    let (place, store, faults) = writer().await;
    let token = abandon(&store, &faults, Fault::Stall).await;
    let reader = place.open_with(read_only()).await.unwrap();
    assert_eq!(reader.outcome(token).await.unwrap(), Outcome::Unknown);
    assert_eq!(stored_rows(&store).await, [(1, 0)], "it is not published before it is stored");
    faults.heal();
    eventually(async || store.begin_cached().version() > reader.begin_cached().version()).await;
    assert_eq!(store.outcome(token).await.unwrap(), Outcome::Landed);
    assert_eq!(reader.outcome(token).await.unwrap(), Outcome::Landed);
    assert_eq!(stored_rows(&reader).await, [(1, 0), (2, 0)]);
}

#[tokio::test]
async fn asking_about_a_commit_in_flight_from_another_process_stops_it_for_good() {
    let (place, store, faults) = writer().await;
    let token = abandon(&store, &faults, Fault::Stall).await;
    assert_eq!(place.open().await.outcome(token).await.unwrap(), Outcome::NotLanded);
    faults.heal();
    commit_row(&store, 3).await;
    assert_eq!(stored_rows(&store).await, [(1, 0), (3, 0)]);
}

#[tokio::test]
async fn a_commit_whose_reply_never_comes_is_found_by_another_process() {
    let (place, store, faults) = writer().await;
    let token = abandon(&store, &faults, Fault::StallReply).await;
    assert_eq!(place.open().await.outcome(token).await.unwrap(), Outcome::Landed);
}

#[tokio::test]
async fn a_commit_abandoned_before_it_is_sent_never_lands() {
    let (_place, store, faults) = writer().await;
    let waiting = inserting(&store, 3).await;
    abandon(&store, &faults, Fault::Stall).await;
    assert!(futures::poll!(Box::pin(waiting.commit())).is_pending());
    assert_eq!(waiting.fate(), Fate::NotLanded);
    faults.heal();
    commit_row(&store, 4).await;
    assert_eq!(stored_rows(&store).await, [(1, 0), (2, 0), (4, 0)]);
}

#[tokio::test]
async fn a_commit_lands_once_however_its_write_fails() {
    use Fault::*;
    for fault in [Fail, LoseReply, Collide, LandAndVanish, Panic] {
        let (place, store, faults) = writer().await;
        // No key, so only the token can stop a second copy.
        let txn = store.begin().await.unwrap();
        let log = txn.create_table(table("log", vec![column("n", INT)], Vec::new())).unwrap().id;
        txn.commit().await.unwrap();
        let txn = store.begin().await.unwrap();
        txn.insert(log, vec![ints([1])]).await.unwrap();
        faults.inject_times(1, fault, writes_entry);
        txn.commit().await.unwrap();
        commit_row(&store, 2).await;
        let other = place.open().await;
        assert_eq!(
            (faults.hits(), other.begin_cached().table_by_id(log).unwrap().rows),
            (1, 1),
            "{fault:?}"
        );
        assert_eq!(other.outcome(txn.token().unwrap()).await.unwrap(), Outcome::Landed);
    }
}

#[tokio::test]
async fn reads_wait_out_an_outage_and_may_be_dropped() {
    let place = Place::with_rows(&[(1, 0)]).await;
    let (reader, faults) = place.open_watched(read_only()).await;
    commit_row(&place.open().await, 2).await;
    faults.inject(Fault::Fail, |_| true);
    tokio::select! {
        _ = reader.begin() => panic!("it answered during the outage"),
        () = eventually(async || faults.hits() > 3) => {}
    }
    faults.heal();
    assert_eq!(stored_rows(&reader).await, [(1, 0), (2, 0)]);
}

#[tokio::test]
async fn a_commit_that_loses_its_place_in_flight_is_checked_and_sent_again() {
    for (rivals_row, lands) in [(3, true), (2, false)] {
        let (place, store, faults) = writer().await;
        let txn = inserting(&store, 2).await;
        faults.inject(Fault::Stall, writes_entry);
        let (result, ()) = tokio::join!(txn.commit(), async {
            eventually(async || faults.hits() > 0).await;
            commit_row(&place.open().await, rivals_row).await;
            faults.heal();
        });
        if lands {
            result.unwrap();
            assert_eq!(stored_rows(&store).await, [(1, 0), (3, 0), (2, 0)]);
        } else {
            assert_fails!(result, Error::Conflict(_), "primary key");
            assert_eq!(txn.fate(), Fate::NotLanded);
        }
    }
}

#[test]
fn text_that_is_no_token_is_refused() {
    let id = "0123456789abcdef0123456789abcdef";
    assert!(format!(" 7-{}\n", id.to_uppercase()).parse::<Token>().is_ok());
    for text in ["", "7", "7-xyz", &format!("0-{id}"), &format!("-1-{id}")] {
        assert_fails!(text.parse::<Token>(), Error::Invalid(_), "not a commit token");
    }
}
