//! What a seed runs, and the course that the scenarios with processes share.

mod folder;
mod format1;
mod log;
mod tables;
mod workload;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{sleep, timeout};

use crate::client::{Client, LATE};
use crate::plant::Plant;
use crate::world::{World, must, require};

pub const SCENARIOS: [&str; 3] = ["folder", "log", "tables"];

/// Faults last at most this long, and then every process must finish within the next.
const STORM: Duration = Duration::from_secs(40);
const RECOVERY: Duration = Duration::from_secs(300);

/// In a tiny ring the background is seldom quiet, so a lone commit gets many chances to show its cost.
const LONE_ATTEMPTS: u32 = 50;

/// Runs one scenario on a clock of its own, and prints a line about it.
pub fn run(scenario: &str, seed: u64, plant: Option<Plant>, prints_trace: bool) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    must(runtime.enable_time().start_paused(true).build()).block_on(async {
        let rings: &[u64] = if scenario == "log" { &[2, 3, 4, 8, 32] } else { &[4, 8, 16, 64] };
        let world = World::new(seed, rings, plant, prints_trace);
        let run = async {
            match scenario {
                "folder" => folder::run(&world),
                "log" => log::run(&world).await,
                _ => tables::run(&world).await,
            }
        };
        require!(timeout(STORM + RECOVERY * 5, run).await.is_ok(), "the last checks hang");
        let (commits, entries) = (world.ledger.lock().acknowledged(), world.bucket.lock().entries);
        println!(
            "{scenario}: {commits} commits in {entries} entries, trace {:016x}",
            world.digest()
        );
    });
}

/// The transactions that one series of processes has left to begin.
struct Budget(AtomicU64);

impl Budget {
    fn take(&self) -> bool {
        self.0.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    }
}

/// Runs several series of processes side by side, each until it has begun about
/// `transactions`. Returns once faults have ended and the last late write is in.
async fn run_processes(
    world: &Arc<World>,
    transactions: u64,
    life: impl AsyncFn(&Client, &Budget),
) {
    let life = &life;
    let series = |letter: char| async move {
        let budget = Budget(world.number(transactions / 2..transactions * 3 / 2).into());
        world.pause(Duration::from_millis(300)).await;
        for number in 1.. {
            let read_only = letter > 'B' && world.chance(0.25);
            let client = Client::new(world, format!("{letter}{number}"), read_only);
            client.live(life(&client, &budget)).await;
            if budget.0.load(Relaxed) == 0 {
                break;
            }
            world.pause(Duration::from_secs(2)).await;
        }
    };
    let mut all = Box::pin(join_all(('A'..='E').take(world.number(2..6) as usize).map(series)));
    let has_finished = timeout(STORM, &mut all).await.is_ok();
    world.end_faults();
    require!(
        has_finished || timeout(RECOVERY, all).await.is_ok(),
        "no progress after faults ended"
    );
    sleep(LATE * 2).await;
}

/// Whether the requests of a begin and a commit were one GET and one PUT, of a cell.
fn is_lone_commit(requests: &[String]) -> bool {
    matches!(requests, [get, put] if get.starts_with("GET log/") && put.starts_with("PUT log/"))
}
