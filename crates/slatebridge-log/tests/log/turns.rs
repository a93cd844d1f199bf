//! The line, on simulated time.

use std::collections::HashMap;
use std::time::Duration;

use futures::future::join_all;
use slatebridge_log::{Appended, Read};
use tokio::time::{Instant, sleep};

use crate::support::{Caller, Site};

const WORK: Duration = Duration::from_millis(14);

/// Commits as DuckLake does: any commit since the begin is a conflict, after which it
/// sleeps and begins again. Returns the number of attempts.
async fn commit_like_ducklake(caller: &mut Caller, random: &mut fastrand::Rng) -> u32 {
    let log = caller.log.clone();
    for attempt in 1.. {
        let reserved = if attempt > 1 { Some(log.reserve(WORK).await.unwrap()) } else { None };
        match &reserved {
            Some(turn) => match turn.read(caller.mark).await.unwrap() {
                Read::End(entries) => caller.apply(entries),
                _ => assert!(caller.read().await.unwrap()),
            },
            None => assert!(caller.read().await.unwrap()),
        }
        let seen = caller.payloads.len();
        sleep(WORK).await;
        let mut turn = match reserved {
            Some(turn) => Some(turn),
            None => tokio::select! {
                biased;
                () = log.news(caller.mark) => None,
                turn = log.turn() => Some(turn.unwrap()),
            },
        };
        while let Some(held) = &mut turn {
            caller.apply(log.known(caller.mark));
            if caller.payloads.len() > seen {
                break;
            }
            if matches!(caller.append(held, "commit").await.unwrap(), Appended::Landed(_)) {
                return attempt;
            }
            if caller.payloads.len() == seen {
                held.renew().await.unwrap();
            }
        }
        drop(turn);
        sleep(Duration::from_millis(random.u64(50..100)).mul_f64(1.5f64.powi(attempt as i32 - 1)))
            .await;
    }
    0
}

#[derive(Debug)]
struct Run {
    rate: f64,
    slowest: Duration,
    attempts: u32,
    requests_per_commit: usize,
}

async fn contend(site: &Site, callers: &[Caller], commits: usize) -> Run {
    let (total, began) = (callers.len() * commits, Instant::now());
    site.traffic.take();
    let run = |(mut caller, seed): (Caller, u64)| async move {
        let (mut random, mut worst) = (fastrand::Rng::with_seed(seed), (Duration::ZERO, 0));
        sleep(Duration::from_millis(random.u64(..50))).await;
        for _ in 0..commits {
            let began = Instant::now();
            let attempts = commit_like_ducklake(&mut caller, &mut random).await;
            worst = (worst.0.max(began.elapsed()), worst.1.max(attempts));
        }
        (worst, Instant::now())
    };
    let results = join_all(callers.iter().cloned().zip(0..).map(run)).await;
    let ended = results.iter().map(|(_, ended)| *ended).max().unwrap();
    Run {
        rate: total as f64 / (ended - began).as_secs_f64(),
        slowest: results.iter().map(|(worst, _)| worst.0).max().unwrap(),
        attempts: results.iter().map(|(worst, _)| worst.1).max().unwrap(),
        requests_per_commit: site.traffic.take().len() / total,
    }
}

async fn processes(count: usize, latency: u64, commits: usize) -> (Site, Run) {
    let site = Site::memory(4096);
    *site.traffic.latency.lock() = Duration::from_millis(latency);
    let callers = join_all((0..count).map(|_| site.attach())).await;
    let run = contend(&site, &callers, commits).await;
    assert_eq!(site.attach().await.payloads.len(), count * commits);
    println!("{count} processes, {latency} ms, {commits} commits: {run:?}");
    assert!(run.requests_per_commit <= 4 + count * 4, "{run:?}");
    (site, run)
}

#[tokio::test(start_paused = true)]
async fn many_processes_keep_the_rate_of_one_and_need_few_attempts() {
    for latency in [2, 30] {
        let alone = processes(1, latency, 25).await.1;
        for count in [2, 16] {
            let run = processes(count, latency, 25).await.1;
            assert!(run.rate > alone.rate * 0.8 && run.attempts <= 3, "{run:?} against {alone:?}");
            assert!(run.slowest < Duration::from_secs(5) + WORK * latency as u32 * 4, "{run:?}");
            // With 16, reading every entry would take 17.
            assert!(latency > 2 || run.requests_per_commit <= 12, "{run:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_single_commits_all_land_and_rewrite_few_names_within_a_second() {
    let (site, run) = processes(48, 30, 1).await;
    assert!(run.attempts <= 3 && run.slowest < Duration::from_secs(15), "{run:?}");
    let mut last = HashMap::new();
    let writes = site.traffic.writes.lock();
    let is_soon = |(path, at): &&(String, Instant)| {
        last.insert(path.clone(), *at).is_some_and(|before| *at - before < Duration::from_secs(1))
    };
    assert!(writes.iter().filter(is_soon).count() <= 2);
}

#[tokio::test(start_paused = true)]
async fn connections_of_one_process_queue_without_writing_a_line() {
    let site = Site::memory(4096);
    *site.traffic.latency.lock() = Duration::from_millis(30);
    let mut caller = site.attach().await;
    caller.commit("first").await.unwrap();
    let run = contend(&site, &vec![caller; 16], 10).await;
    assert!(run.attempts <= 2, "{run:?}");
    assert_eq!(site.attach().await.mark.position, 161);
}

#[tokio::test(start_paused = true)]
async fn a_knock_gets_a_turn_from_a_writer_that_wins_every_race() {
    let site = Site::memory(4096);
    *site.traffic.latency.lock() = Duration::from_millis(20);
    let (mut greedy, mut other) = (site.attach().await, site.attach().await);
    let began = Instant::now();
    let late_commit = async {
        sleep(Duration::from_millis(105)).await;
        other.commit("other").await
    };
    tokio::select! {
        biased;
        () = greedy.commit_folded(0..1000) => panic!("the other process starved"),
        result = late_commit => assert!(result.is_ok()),
    }
    assert!(began.elapsed() < Duration::from_secs(5));
}

#[tokio::test(start_paused = true)]
async fn a_line_of_killed_processes_is_dropped_at_once() {
    let site = Site::memory(4096);
    let mut callers = join_all((0..20).map(|_| site.attach())).await;
    let mut survivor = callers.remove(0);
    let waits = callers.iter().map(|caller| caller.log.reserve(WORK));
    assert!(tokio::time::timeout(Duration::from_millis(500), join_all(waits)).await.is_err());
    drop(callers);
    survivor.read().await.unwrap();
    assert_eq!(survivor.mark.position, 20 - 1);
    let began = Instant::now();
    survivor.commit("x").await.unwrap();
    assert!((1..4).contains(&began.elapsed().as_secs()), "{:?}", began.elapsed());
}

#[tokio::test(start_paused = true)]
async fn a_turn_that_is_not_used_is_passed_on() {
    let site = Site::memory(4096);
    for ending in ["drop", "close", "hold"] {
        site.restore(&[]).await;
        let first = site.attach().await;
        let turn = Some(first.log.reserve(WORK).await.unwrap()).filter(|_| ending == "hold");
        let (mut second, began) = (site.attach().await, Instant::now());
        if ending == "close" {
            first.log.close().await;
        }
        second.commit("x").await.unwrap();
        let limit = match ending {
            "close" => 10,
            "drop" => 200,
            _ => 1200,
        };
        assert!(began.elapsed() < Duration::from_millis(limit), "{ending}: {:?}", began.elapsed());
        // Nor does the holder keep its own process's other callers out.
        assert_eq!(first.clone().commit("y").await.is_ok(), ending != "close");
        drop(turn);
    }
}
