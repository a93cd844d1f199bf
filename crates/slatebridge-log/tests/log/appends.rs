//! Reading, appending and outcomes.

use std::time::Duration;

use futures::future::join_all;
use slatebridge::object_store::PutMode;
use slatebridge::{Code, Kind};
use slatebridge_log::{Appended, Mark, Options};
use tokio::time::{Instant, sleep, timeout};

use crate::support::{Fault, ORIGIN, Site, numbers};

const LATENCY: Duration = Duration::from_millis(20);

#[tokio::test(start_paused = true)]
async fn a_lone_commit_is_one_get_and_one_put_on_every_lap() {
    let site = Site::memory(4);
    let mut caller = site.attach().await;
    caller.commit_folded(1..2).await;
    for position in 2..12 {
        site.traffic.take();
        caller.read().await.unwrap();
        caller.commit_folded(position..position + 1).await;
        let cell = format!("log/{:04}", (position - 1) % 4 + 1);
        assert_eq!(site.traffic.take(), [format!("GET {cell}"), format!("PUT {cell}")]);
    }
    caller.commit_folded(12..22).await;
    assert_eq!(site.traffic.take().len(), 10, "appends that follow each other need no GET");
    assert_eq!(caller.payloads, numbers(1..22));
}

#[tokio::test(start_paused = true)]
async fn round_trips_stay_few() {
    let site = Site::memory(4096);
    let mut first = site.attach().await;
    first.commit_folded(0..30).await;
    let early = first.mark;
    first.commit_folded(30..65).await;
    let recent = first.mark;
    first.commit_folded(65..80).await;
    *site.traffic.latency.lock() = LATENCY;
    for (mark, round_trips) in [(recent, 1), (early, 2)] {
        let began = Instant::now();
        site.open(mark).read().await.unwrap();
        assert_eq!(began.elapsed(), LATENCY * round_trips);
    }

    let mut callers = [site.attach().await, first];
    for round in 0..6 {
        let (caller, began) = (&mut callers[round % 2], Instant::now());
        caller.read().await.unwrap();
        caller.commit("in alternation").await.unwrap();
        assert!(began.elapsed() <= LATENCY * 3, "{:?}", began.elapsed());
    }
}

#[tokio::test(start_paused = true)]
async fn concurrent_reads_share_requests() {
    let site = Site::memory(64);
    let mut caller = site.attach().await;
    caller.commit("a").await.unwrap();
    *site.traffic.latency.lock() = LATENCY;
    site.traffic.take();
    join_all((0..50).map(|_| caller.log.read(caller.mark))).await;
    assert!(site.traffic.take().len() <= 2);
}

#[tokio::test(start_paused = true)]
async fn an_append_that_loses_learns_of_the_winner() {
    let site = Site::memory(64);
    let (mut first, mut second) = (site.attach().await, site.attach().await);
    first.commit("first").await.unwrap();
    let mut turn = second.log.turn().await.unwrap();
    assert_eq!(second.append(&mut turn, "second").await.unwrap(), Appended::Lost);
    assert_eq!(second.payloads, ["first"]);
    assert!(matches!(second.append(&mut turn, "second").await.unwrap(), Appended::Landed(_)));
    assert_eq!(site.attach().await.payloads, ["first", "second"]);
}

#[tokio::test(start_paused = true)]
async fn attempts_come_at_least_100_ms_apart() {
    let site = Site::memory(4);
    let mut caller = site.attach().await;
    site.traffic.fail(&[Fault::Fail, Fault::Conflict]);
    let began = Instant::now();
    caller.commit("a").await.unwrap();
    assert!((300..500).contains(&began.elapsed().as_millis()));
}

#[tokio::test(start_paused = true)]
async fn no_answer_to_a_put_loses_or_repeats_an_entry() {
    use Fault::{Conflict, Fail, Forbid, LoseReply, RefuseStored};
    let faults = [Conflict, RefuseStored, Fail, LoseReply, Forbid];
    for site in [Site::memory(4), Site::folder(4).await, Site::own_folder(4)] {
        let mut caller = site.attach().await;
        for (number, pair) in (0..).zip(faults.iter().flat_map(|a| faults.map(|b| [*a, b]))) {
            site.traffic.fail(&pair);
            caller.commit_folded(number..number + 1).await;
            assert_eq!(caller.mark.position, number + 1, "{pair:?}");
        }
        assert_eq!(caller.payloads, numbers(0..25));
    }
}

#[tokio::test(start_paused = true)]
async fn a_forbidden_put_ends_with_its_cause() {
    let site = Site::memory(8);
    let mut caller = site.attach().await;
    caller.commit("a").await.unwrap();
    site.traffic.on_put(|_, _| Some(Fault::Forbid));
    let error = caller.commit("b").await.unwrap_err();
    assert_eq!((error.code(), error.kind()), (Code::CommitOutcomeUnknown, Kind::Permission));

    // A process that could never write has sent no entry.
    let error = site.attach().await.commit("c").await.unwrap_err();
    assert_eq!((error.code(), error.kind()), (Code::Io, Kind::Permission));
}

#[tokio::test(start_paused = true)]
async fn settling_takes_the_position_from_an_append_that_is_late() {
    let site = Site::memory(8);
    let (mut slow, mut settler) = (site.attach().await, site.attach().await);
    sleep(LATENCY).await;
    *site.traffic.latency.lock() = Duration::from_millis(800);
    let mut turn = slow.log.turn().await.unwrap();
    let late = tokio::spawn(async move { slow.append(&mut turn, "late").await });
    sleep(LATENCY).await;
    *site.traffic.latency.lock() = Duration::ZERO;
    assert!(settler.log.settle().await.unwrap());
    assert_eq!(late.await.unwrap().unwrap(), Appended::Lost);
    settler.read().await.unwrap();
    assert_eq!((settler.mark.position, settler.payloads.len()), (1, 0));
}

#[tokio::test(start_paused = true)]
async fn an_append_whose_cell_has_moved_on_does_not_guess() {
    let site = Site::memory(4);
    let (mut slow, mut fast) = (site.attach().await, site.attach().await);
    fast.commit_folded(0..6).await;
    let mut turn = slow.log.turn().await.unwrap();
    assert_eq!(slow.append(&mut turn, "x").await.unwrap(), Appended::Gone);
    assert!(!slow.read().await.unwrap());
    slow.mark = fast.mark;
    assert!(slow.read().await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_store_that_ignores_a_condition_gets_no_entry() {
    for header in ["If-None-Match", "If-Match"] {
        let site = Site::memory(8);
        site.traffic.on_put(move |_, mode| {
            (matches!(mode, PutMode::Create) == (header == "If-None-Match"))
                .then_some(Fault::IgnoreCondition)
        });
        let error = site.attach().await.commit("a").await.unwrap_err();
        assert!(error.code() == Code::Invalid && error.message().contains(header), "{error}");
        assert!(site.traffic.writes.lock().iter().all(|(path, _)| path == "log/probe"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_reader_writes_nothing_and_a_closed_log_sends_nothing() {
    let site = Site::memory(8);
    let mut writer = site.attach().await;
    writer.commit("a").await.unwrap();
    site.traffic.take();
    let mut reader = site.open_with(Options { read_only: true, ..site.options() }, ORIGIN);
    reader.read().await.unwrap();
    assert_eq!(reader.commit("b").await.unwrap_err().code(), Code::Invalid);
    assert_eq!(reader.log.settle().await.unwrap_err().code(), Code::Invalid);
    sleep(Duration::from_millis(5500)).await;
    reader.log.close().await;
    drop(writer);
    assert!(site.traffic.take().iter().all(|request| !request.starts_with("PUT")));
    sleep(Duration::from_secs(5)).await;
    assert!(reader.read().await.is_err());
    assert_eq!(site.traffic.take(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_call_leaves_the_log_usable() {
    let site = Site::memory(64);
    *site.traffic.latency.lock() = LATENCY;
    let mut caller = site.attach().await;
    for millis in 0..45 {
        let _ = timeout(Duration::from_millis(millis), caller.commit(&millis.to_string())).await;
        caller.read().await.unwrap();
    }
    assert!(caller.payloads.len() > 20);
    assert_eq!(site.attach().await.payloads, caller.payloads);
}

#[tokio::test(start_paused = true)]
async fn entries_beyond_memory_are_read_from_the_ring() {
    let site = Site::memory(4096);
    let mut caller = site.attach().await;
    caller.commit_folded(0..1500).await;
    let entries = caller.log.entries(3..5).await.unwrap();
    assert_eq!(
        entries.into_iter().map(|entry| entry.unwrap().payload).collect::<Vec<_>>(),
        ["2", "3"]
    );
    assert_eq!(caller.log.entries(1500..1502).await.unwrap_err().code(), Code::Invalid);
    (caller.mark, caller.payloads) = (Mark::origin(ORIGIN.log), Vec::new());
    caller.read().await.unwrap();
    assert_eq!(caller.payloads, numbers(0..1500));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn racing_threads_in_a_folder_never_share_a_position() {
    let site = Site::folder(512).await;
    let mut first = site.attach().await;
    // On the second lap every append replaces a file.
    first.commit_folded(0..512).await;
    first.log.announce().await.unwrap();
    first.read().await.unwrap();
    let start = first.mark;
    let racers = (0..4).map(|racer| {
        let mut caller = site.open(start);
        tokio::spawn(async move {
            caller.read().await.unwrap();
            let mut marks = Vec::new();
            for number in 0..25 {
                let text = format!("{racer} {number}");
                marks.push((caller.commit(&text).await.unwrap().position, text));
            }
            caller.log.close().await;
            marks
        })
    });
    let mut acknowledged: Vec<_> =
        join_all(racers).await.into_iter().flat_map(Result::unwrap).collect();
    acknowledged.sort();
    let mut reader = site.open(start);
    reader.read().await.unwrap();
    assert_eq!(reader.payloads, acknowledged.into_iter().map(|(_, text)| text).collect::<Vec<_>>());
}
