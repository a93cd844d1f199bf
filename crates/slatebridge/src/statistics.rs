//! What an open database can tell of itself without a request. `docs/c.md` lists the names.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use slatedb::DbStatus;
use slatedb_common::metrics::{DefaultMetricsRecorder, MetricValue};

use crate::cache::Cache;
use crate::store::Watched;
use crate::{Database, Reader, Result};

/// One figure of an open database.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistic {
    /// One that starts with `slatedb.` is SlateDB's own, and ends with its labels.
    pub name: String,
    /// Its present value.
    pub value: i64,
    /// Whether it only grows, from 0 at the open.
    pub is_counter: bool,
}

fn gauge(name: &str, value: impl TryInto<i64>) -> Statistic {
    Statistic { name: name.into(), value: value.try_into().unwrap_or(i64::MAX), is_counter: false }
}

fn counter(name: &str, value: u64) -> Statistic {
    Statistic { is_counter: true, ..gauge(name, value) }
}

fn count(name: &str, value: &AtomicU64) -> Statistic {
    counter(name, value.load(Relaxed))
}

/// Adds what writers and readers both have, and sorts.
fn complete(
    mut all: Vec<Statistic>,
    status: DbStatus,
    (objects, cache, metrics): (&Watched, &Cache, &DefaultMetricsRecorder),
) -> Vec<Statistic> {
    let manifest = &status.current_manifest;
    all.extend([
        count("block_cache_hits", &cache.lookups.hits),
        count("block_cache_misses", &cache.lookups.misses),
        gauge("cache_bytes", cache.bytes_in_use()),
        gauge("durable_sequence", status.durable_seq),
        gauge("format", 1 + u8::from(objects.is_format_2())),
        gauge("l0_files", manifest.l0().len()),
        gauge("sorted_bytes", manifest.all_sst_views().map(|v| v.estimate_size()).sum::<u64>()),
        gauge("sorted_runs", manifest.compacted().len()),
    ]);
    for metric in metrics.snapshot().all() {
        let labels =
            Vec::from_iter(metric.labels.iter().map(|(key, value)| format!("{key}={value}")));
        let name = match labels.is_empty() {
            true => metric.name.clone(),
            false => format!("{}{{{}}}", metric.name, labels.join(",")),
        };
        match metric.value {
            MetricValue::Counter(value) => all.push(counter(&name, value)),
            MetricValue::Gauge(value) | MetricValue::UpDownCounter(value) => {
                all.push(gauge(&name, value));
            }
            MetricValue::Histogram { .. } => {}
        }
    }
    all.sort_by(|a, b| a.name.cmp(&b.name));
    // Several parts of SlateDB register the same metric, each for itself.
    all.dedup_by(|again, first| {
        first.value += if again.name == first.name { again.value } else { 0 };
        again.name == first.name
    });
    all
}

impl Database {
    /// The statistics of this writer, sorted by name.
    pub fn statistics(&self) -> Result<Vec<Statistic>> {
        self.lifetime.check()?;
        let (engine, committer) = (&self.engine, &self.committer);
        let latest = committer.latest.snapshot();
        let own = vec![
            count("commits", &committer.commits),
            gauge("commits_in_flight", committer.in_flight()),
            gauge("conflict_history_bytes", committer.history_bytes.load(Relaxed)),
            count("conflicts", &committer.conflicts),
            gauge("dropped_ranges", latest.dropped.records().len()),
            gauge("open_transactions", committer.latest.open_transactions()),
            count("row_cache_hits", &committer.row_cache.lookups.hits),
            count("row_cache_misses", &committer.row_cache.lookups.misses),
            gauge("sequence", latest.seq),
            counter("wal_bytes", engine.objects.wal.bytes()),
        ];
        let status = engine.status.borrow().clone();
        Ok(complete(own, status, (&engine.objects, &engine.cache, &engine.metrics)))
    }
}

impl Reader {
    /// The statistics of this reader, sorted by name.
    pub fn statistics(&self) -> Result<Vec<Statistic>> {
        self.lifetime.check()?;
        Ok(complete(Vec::new(), self.reader.status(), (&self.objects, &self.cache, &self.metrics)))
    }
}
