//! The deterministic simulator. It runs the real code of several processes on one thread
//! and on simulated time, over a bucket that misbehaves. `docs/internals/writers.md` says what it checks.

mod bucket;
mod campaign;
mod cell;
mod client;
mod entropy;
mod ledger;
mod plant;
mod scenario;
mod world;

use std::process::ExitCode;
use std::time::Duration;

use campaign::Campaign;
use plant::{PLANTS, Plant};
use scenario::SCENARIOS;

const USAGE: &str = "\
usage: slatebridge-sim [--seeds COUNT] [--first SEED] [--seconds LIMIT]   run many seeds
       slatebridge-sim --seed SEED [--trace]                              run one
       slatebridge-sim --plants                                           catch every planted bug
With each, --scenario NAME runs only that one, and may be repeated; --plant NAME plants a bug.";

/// A seed that takes this long in real time is going round a loop that never waits.
const STUCK: Duration = Duration::from_secs(60);

#[derive(Default)]
struct Arguments {
    seeds: Option<u64>,
    first: u64,
    seconds: Option<u64>,
    seed: Option<u64>,
    trace: bool,
    plants: bool,
    scenarios: Vec<&'static str>,
    plant: Option<(&'static str, Plant)>,
}

fn parse(mut words: impl Iterator<Item = String>) -> Result<Arguments, String> {
    let mut arguments = Arguments::default();
    while let Some(option) = words.next() {
        let mut value = || words.next().ok_or(format!("{option} needs a value"));
        let number = |text: String| {
            text.parse::<u64>().map_err(|_| format!("{option} needs a number, not {text}"))
        };
        match option.as_str() {
            "--seeds" => arguments.seeds = Some(number(value()?)?),
            "--first" => arguments.first = number(value()?)?,
            "--seconds" => arguments.seconds = Some(number(value()?)?),
            "--seed" => arguments.seed = Some(number(value()?)?),
            "--trace" => arguments.trace = true,
            "--plants" => arguments.plants = true,
            "--scenario" => {
                let name = value()?;
                let scenario = SCENARIOS.into_iter().find(|known| *known == name);
                arguments
                    .scenarios
                    .push(scenario.ok_or(format!("the scenarios are {SCENARIOS:?}"))?);
            }
            "--plant" => {
                let (name, names) = (value()?, PLANTS.map(|(name, _)| name));
                let plant = PLANTS.into_iter().find(|(known, _)| *known == name);
                arguments.plant = Some(plant.ok_or(format!("the planted bugs are {names:?}"))?);
            }
            _ => return Err(format!("there is no option {option}")),
        }
    }
    Ok(arguments)
}

fn run_seed(seed: u64, arguments: &Arguments) {
    // Tokio would keep the panic of a task to itself.
    std::panic::set_hook(Box::new(|panic| world::fail(panic)));
    std::thread::spawn(|| {
        std::thread::sleep(STUCK);
        world::fail("it runs without letting simulated time pass");
    });
    entropy::seed(seed);
    let is_chosen =
        |name: &&str| arguments.scenarios.is_empty() || arguments.scenarios.contains(name);
    for scenario in SCENARIOS.into_iter().filter(is_chosen) {
        scenario::run(scenario, seed, arguments.plant.map(|(_, plant)| plant), arguments.trace);
    }
}

fn main() -> ExitCode {
    let arguments = match parse(std::env::args().skip(1)) {
        Ok(arguments) => arguments,
        Err(why) => {
            eprintln!("{why}\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    if let Some(seed) = arguments.seed {
        run_seed(seed, &arguments);
        return ExitCode::SUCCESS;
    }
    let scenarios = arguments.scenarios.iter().map(|name| ["--scenario", name]);
    let options = scenarios.chain(arguments.plant.map(|(name, _)| ["--plant", name]));
    let campaign = Campaign {
        options: options.flatten().map(String::from).collect(),
        time_limit: arguments.seconds.map(Duration::from_secs),
    };
    let seeds =
        arguments.seeds.unwrap_or(if arguments.seconds.is_some() { u64::MAX } else { 2000 });
    let passed = match arguments.plants {
        true => campaign.report_plants(),
        false => campaign.report(arguments.first..arguments.first.saturating_add(seeds)),
    };
    ExitCode::from(u8::from(!passed))
}
