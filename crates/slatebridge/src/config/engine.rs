//! SlateDB's own settings: our defaults for them, and which values are refused.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value as Json;
use slatedb::Settings;
use slatedb::config::{CompactionWorkerOptions, CompactorOptions};
use toml::{Table, Value};

use super::{bad_value, unknown};
use crate::{Error, Result};

/// SlateDB keeps these as text, and ignores what it cannot read.
const SCHEDULER: &str = "compactor_options.scheduler_options";

/// Zero stalls SlateDB, spins it or panics it in every other setting.
const MAY_BE_ZERO: [&str; 5] = [
    "min_filter_keys",
    "min_age",
    "max_subcompactions",
    "default_ttl_millis",
    "sorted_run_consolidation_threshold",
];

pub(super) fn compactor() -> CompactorOptions {
    // The compactor runs only while it has work, so it can afford to poll fast.
    let poll = Duration::from_millis(100);
    let worker = CompactionWorkerOptions {
        compactions_poll_interval: poll,
        heartbeat_interval: Duration::from_secs(2),
        ..Default::default()
    };
    CompactorOptions {
        poll_interval: poll,
        commit_compacted_interval: poll,
        // How long the job of a killed process stays blocked.
        worker_heartbeat_timeout: Duration::from_secs(8),
        worker: Some(worker),
        ..Default::default()
    }
}

pub(super) fn defaults() -> Settings {
    Settings {
        // Room for the files that arrive while a compaction runs or is blocked.
        l0_max_ssts: 32,
        l0_max_ssts_per_key: 32,
        compactor_options: Some(compactor()),
        ..Default::default()
    }
}

/// Lays the user's keys over `base`. SlateDB's own loader accepts misspelt keys.
pub(super) fn overlay(base: &Settings, table: Table) -> Result<Settings> {
    let mut settings = base.clone();
    let mut tree = serde_json::to_value(base).map_err(Error::internal)?;
    // One key at a time, so that a failure can be put down to its key.
    for (key, value) in leaves("", table) {
        let pointer = format!("/{}", key.replace('.', "/"));
        let (parent, name) = key.rsplit_once('.').unwrap_or(("", &key));
        if parent == SCHEDULER {
            tree["compactor_options"]["scheduler_options"][name] =
                scheduler_value(&key, name, value)?;
        } else {
            let slot = tree.pointer_mut(&pointer).ok_or_else(|| unknown(&key))?;
            match value {
                Value::Table(_) if slot.is_object() => continue,
                value => *slot = serde_json::to_value(value).map_err(|why| bad_value(&key, why))?,
            }
        }
        settings = Settings::deserialize(&tree).map_err(|why| bad_value(&key, why))?;
        let stored = serde_json::to_value(&settings).map_err(Error::internal)?;
        let is_zero = |value: &Json| *value == 0 || *value == "0s" || *value == "0";
        if stored.pointer(&pointer).is_some_and(is_zero) && !MAY_BE_ZERO.contains(&name) {
            return Err(bad_value(&key, "it must be greater than zero"));
        }
    }
    fit_scheduler(&mut settings);
    Ok(settings)
}

/// Every value under its dotted name. An empty table counts as a value, so that
/// a misspelt section is noticed.
fn leaves(prefix: &str, table: Table) -> Vec<(String, Value)> {
    let flatten = |(key, value)| match value {
        Value::Table(inner) if !inner.is_empty() => leaves(&format!("{prefix}{key}."), inner),
        value => vec![(format!("{prefix}{key}"), value)],
    };
    table.into_iter().flat_map(flatten).collect()
}

fn scheduler_value(key: &str, name: &str, value: Value) -> Result<Json> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let count = text.parse::<usize>();
    let (valid, expected) = match name {
        "min_compaction_sources" | "max_compaction_sources" => {
            (count.is_ok_and(|count| count >= 2), "an integer of at least 2")
        }
        "sorted_run_consolidation_threshold" => {
            (count.is_ok_and(|count| count != 1), "0, or an integer of at least 2")
        }
        "include_size_threshold" => {
            (text.parse::<f32>().is_ok_and(|ratio| ratio > 0.0), "a positive number")
        }
        _ => return Err(unknown(key)),
    };
    if !valid {
        return Err(bad_value(key, format!("expected {expected}")));
    }
    Ok(text.into())
}

/// The most L0 files that SlateDB will write before it waits for a compaction.
fn l0_limit(settings: &Settings) -> usize {
    settings.l0_max_ssts.min(settings.l0_max_ssts_per_key)
}

pub(super) fn min_sources(scheduler: &HashMap<String, String>) -> usize {
    slatedb::config::SizeTieredCompactionSchedulerOptions::from(scheduler).min_compaction_sources
}

/// Writes stall for good if L0 fills up before the scheduler thinks it worth a
/// compaction, so a low limit lowers the scheduler's default too.
fn fit_scheduler(settings: &mut Settings) {
    let fitting = l0_limit(settings).min(min_sources(&HashMap::new())).max(2);
    if let Some(compactor) = &mut settings.compactor_options {
        let key = "min_compaction_sources".to_owned();
        compactor.scheduler_options.entry(key).or_insert(fitting.to_string());
    }
}

/// Refuses what would break a promise of durability, fencing or recovery.
pub(super) fn check(settings: &Settings) -> Result<()> {
    let refuse = |key: &str, why: &str| {
        Err(Error::invalid(format!("the setting `{key}` is refused: {why}")))
    };
    settings.validate()?;
    if settings.object_store_max_retries.is_some() {
        return refuse(
            "object_store_max_retries",
            "an outage would close the database for good; bound waits with `bridge.timeout`",
        );
    }
    if let Some(compactor) = &settings.compactor_options {
        let needed = min_sources(&compactor.scheduler_options);
        if l0_limit(settings) < needed {
            return refuse(
                "l0_max_ssts",
                &format!(
                    "it and `l0_max_ssts_per_key` must reach `min_compaction_sources` ({needed}), or writes would stall"
                ),
            );
        }
    }
    if let Some(collector) = &settings.garbage_collector_options {
        if collector.wal_fence_options.is_some_and(|fences| !fences.dry_run) {
            return refuse(
                "garbage_collector_options.wal_fence_options.dry_run",
                "without its fence object, a replaced writer could be acknowledged",
            );
        }
        if !collector.boundary_files_enabled {
            return refuse(
                "garbage_collector_options.boundary_files_enabled",
                "without boundary files, a replaced writer could update the manifest",
            );
        }
    }
    Ok(())
}
