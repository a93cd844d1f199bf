//! Runs many seeds, each in a process of its own.

use std::ops::Range;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::plant::PLANTS;
use crate::world::must;

/// A planted bug must show within this many seeds.
const SEEDS_FOR_A_PLANT: u64 = 3000;

/// The options that every seed is run with.
pub struct Campaign {
    pub options: Vec<String>,
    pub time_limit: Option<Duration>,
}

pub struct Failure {
    seed: u64,
    output: String,
}

impl Campaign {
    /// How many seeds passed, and the first that failed. It stops after a failure.
    pub fn run(&self, seeds: Range<u64>) -> (u64, Option<Failure>) {
        let (began, seeds) = (Instant::now(), Mutex::new(seeds));
        let (passed, failures) = (Mutex::new(0), Mutex::new(Vec::new()));
        let next = || {
            let is_over = self.time_limit.is_some_and(|limit| began.elapsed() > limit);
            seeds.lock().next().filter(|_| !is_over && failures.lock().is_empty())
        };
        let work = || {
            while let Some(seed) = next() {
                let mut command = Command::new(must(std::env::current_exe()));
                let run =
                    must(command.arg("--seed").arg(seed.to_string()).args(&self.options).output());
                if run.status.success() {
                    *passed.lock() += 1;
                } else {
                    let output =
                        String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
                    failures.lock().push(Failure { seed, output });
                }
            }
        };
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
                scope.spawn(work);
            }
        });
        (passed.into_inner(), failures.into_inner().into_iter().min_by_key(|failure| failure.seed))
    }

    /// True if every seed passed.
    pub fn report(&self, seeds: Range<u64>) -> bool {
        let (first, began) = (seeds.start, Instant::now());
        let (passed, failure) = self.run(seeds);
        println!("{passed} seeds from {first} on passed in {:.0?}", began.elapsed());
        if let Some(Failure { seed, output }) = &failure {
            print!("seed {seed}:\n{output}");
            println!(
                "Replay it with: just simulate --seed {seed} --trace {}",
                self.options.join(" ")
            );
        }
        failure.is_none() && passed > 0
    }

    /// True if every planted bug made a seed fail that passes without it.
    pub fn report_plants(&self) -> bool {
        let mut all_caught = true;
        for (name, _) in PLANTS {
            let options = [&self.options[..], &["--plant".into(), name.into()]].concat();
            match (Self { options, time_limit: None }).run(0..SEEDS_FOR_A_PLANT).1 {
                Some(Failure { seed, output }) if self.run(seed..seed + 1).1.is_none() => {
                    println!("{name}: seed {seed} {}", output.lines().last().unwrap_or_default());
                }
                _ => {
                    println!("{name}: NOT CAUGHT");
                    all_caught = false;
                }
            }
        }
        all_caught
    }
}
