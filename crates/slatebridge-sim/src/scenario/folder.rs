//! Processes that replace one real file on a condition, a step at a time in any order.

use std::fs;

use slatebridge::swap::{STEPS, Step, Swap, digest};

use crate::plant::Plant;
use crate::world::{World, must, require};

const PROCESSES: usize = 3;
const MOVES: usize = 40;

struct Attempt {
    swap: Swap,
    expected: Vec<u8>,
    content: Vec<u8>,
    steps: usize,
}

pub fn run(world: &World) {
    let mut steps = STEPS;
    if world.plant == Some(Plant::CompareBeforeUnlinking) {
        steps = [Step::Stage, Step::Compare, Step::FindRivals, Step::RemoveRivals, Step::Publish];
    }
    // The process's randomness is the seed's, so a random name would not be its own.
    let prefix = format!("slatebridge-sim-{}-", std::process::id());
    let folder = must(tempfile::TempDir::with_prefix(prefix));
    let file = folder.path().join("cell");
    must(fs::write(&file, "first"));
    let mut attempts: [Option<Attempt>; PROCESSES] = Default::default();
    let mut fault = None;
    for number in 0..MOVES {
        let process = world.number(0..PROCESSES as u64) as usize;
        let before = must(fs::read(&file));
        let Some(mut attempt) = attempts[process].take() else {
            let content = number.to_string().into_bytes();
            let swap = Swap::new(file.clone(), digest([&before[..]]), content.clone().into());
            attempts[process] = Some(Attempt { swap, expected: before, content, steps: 0 });
            continue;
        };
        let step = steps[attempt.steps];
        let goes_on = must(attempt.swap.take(step));
        world.note(format_args!("{process} {step:?}: {goes_on}"));
        attempt.steps += 1;
        let has_replaced = goes_on && attempt.steps == steps.len();
        if must(fs::read(&file)) != *(if has_replaced { &attempt.content } else { &before }) {
            fault = Some("the file is not what the last to succeed wrote");
        } else if has_replaced && before != attempt.expected {
            fault = Some("two processes replaced the same content");
        } else if has_replaced {
            let ledger = &mut world.ledger.lock();
            let commit = ledger.new_commit();
            ledger.acknowledge(commit);
        } else if goes_on && world.chance(0.05) {
            // Killed, so its staged file stays.
            std::mem::forget(attempt);
        } else if goes_on {
            attempts[process] = Some(attempt);
        }
    }
    drop(folder);
    require!(fault.is_none(), "{}", fault.unwrap_or_default());
}
