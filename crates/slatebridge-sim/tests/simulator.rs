//! The simulator's own promises: a seed replays exactly, and planted bugs are caught.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

use std::process::{Command, Output};

fn simulate(arguments: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_slatebridge-sim"));
    let Output { status, stdout, stderr } = command.args(arguments.split(' ')).output().unwrap();
    (status.code(), String::from_utf8([stdout, stderr].concat()).unwrap())
}

#[test]
fn a_seed_replays_every_request_at_the_same_time_with_the_same_bytes() {
    let mut traces = Vec::new();
    for seed in 0..8 {
        let [first, second] = [(); 2].map(|()| simulate(&format!("--seed {seed} --trace")));
        assert_eq!(first.0, Some(0), "seed {seed}: {:?}", first.1.lines().last());
        assert_eq!(first.1.lines().zip(second.1.lines()).find(|(a, b)| a != b), None);
        assert!(first == second && !traces.contains(&first.1));
        traces.push(first.1);
    }
    for event in ["PUT manifest/", "PUT snapshot", "late PUT log/", "is killed"] {
        assert!(traces.iter().any(|trace| trace.contains(event)), "no {event}");
    }
}

#[test]
fn every_planted_bug_is_caught() {
    let (code, output) = simulate("--plants --scenario folder --scenario log");
    assert_eq!((code, output.matches("FAILED").count()), (Some(0), 10), "{output}");
}

#[test]
fn a_failure_says_how_to_replay_it() {
    let (code, output) = simulate("--scenario tables --plant put-unchecked");
    assert_eq!(code, Some(1), "{output}");
    let (_, replay) = output.trim().split_once("just simulate ").unwrap();
    let failure = output.lines().find(|line| line.starts_with("FAILED")).unwrap();
    assert_eq!(simulate(replay).1.lines().last(), Some(failure));
}

#[test]
fn a_mistyped_option_is_named() {
    for (arguments, words) in [("--seeds many", "needs a number"), ("--sead 1", "no option --sead")]
    {
        let (code, output) = simulate(arguments);
        assert!(code == Some(2) && output.contains(words), "{output}");
    }
}
