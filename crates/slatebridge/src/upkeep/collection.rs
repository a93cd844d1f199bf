//! Garbage collection, by the store's clock.
//!
//! By a process's own clock, if it ran ahead, every object would be old enough and
//! every checkpoint expired.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Utc};
use futures::future::BoxFuture;
use slatedb::config::GarbageCollectorOptions;
use slatedb::object_store::ObjectStoreExt;
use slatedb::object_store::path::Path;
use slatedb::{GarbageCollectorBuilder, PathResolver, VersionedManifest};

use crate::checkpoint::{admin, truly_dated};
use crate::clock::{Clock, latest_in_manifest};
use crate::integrity::manifests::{decode_manifest, newest_jobs, newest_manifest};
use crate::store::Requests;
use crate::store::names::{SORTED_FILES, Series};
use crate::{Result, Store};

/// Stores date their objects to the second.
const RESOLUTION: Duration = Duration::from_secs(1);

/// Deletes what is both unreferenced and older than its `min_age`.
pub fn collect(store: &Store, options: &GarbageCollectorOptions) -> BoxFuture<'static, ()> {
    // Fences are never deleted, so even listing them would be wasted.
    let options = GarbageCollectorOptions { wal_fence_options: None, ..options.clone() };
    let store = store.clone();
    Box::pin(async move {
        if let Err(error) = run(&store, options).await {
            log::warn!("garbage collection failed: {error}");
            super::note_failure(&store, "garbage collection", &error).await;
        }
    })
}

async fn run(store: &Store, options: GarbageCollectorOptions) -> Result<()> {
    let requests = store.requests();
    let (now, manifest) =
        futures::try_join!(store_time(store, &requests), newest_manifest(&requests))?;
    let Some(manifest) = manifest else { return Ok(()) };
    let is_ahead = |date: DateTime<Utc>| date > DateTime::<Utc>::from(now + RESOLUTION);

    // SlateDB would keep these until their own dates come.
    let dates = manifest.checkpoints().iter().map(|found| found.expire_time);
    for (checkpoint, stated) in truly_dated(&requests, &manifest).await?.iter().zip(dates) {
        if checkpoint.expire_time != stated && !checkpoint.expire_time.is_some_and(is_ahead) {
            admin(store).delete_checkpoint(checkpoint.id).await?;
        }
    }
    if let Some(sorted) = options.compacted_options.filter(|sorted| !sorted.dry_run)
        && DateTime::from_timestamp_millis(latest_in_manifest(&manifest)).is_some_and(is_ahead)
        && let Some(old) = now.checked_sub(sorted.min_age)
    {
        collect_postdated_files(&requests, old).await?;
    }

    let collector = GarbageCollectorBuilder::new(store.root(), store.watch_for_slatedb(false))
        .with_options(options)
        .with_system_clock(Arc::new(Clock::starting_at(now)))
        .with_seed(store.seed());
    collector.build().run_gc_once().await;
    Ok(())
}

/// This process's time, less what it leads the store's by. The lead shows in the date
/// that the store gave to a manifest of ours.
async fn store_time(store: &Store, requests: &Requests) -> Result<SystemTime> {
    let mut lead = Duration::ZERO;
    if let Some((id, sent)) = store.seen().and_then(|seen| seen.own_manifest())
        && let Some(stored) = requests.head(&Series::Manifest.path(id)).await?
    {
        lead = sent.duration_since((stored.last_modified + RESOLUTION).into()).unwrap_or_default();
    }
    Ok(store.now() - lead)
}

/// SlateDB takes a sorted file's age from its name, and so would keep those named by a
/// clock that ran ahead. This applies its other rules, with the age that the store gives.
async fn collect_postdated_files(store: &Requests, old: SystemTime) -> Result<()> {
    // The jobs first: what one has finished by then is in the manifest that is read next.
    let Some(jobs) = newest_jobs(store).await? else { return Ok(()) };
    let Some(manifest) = newest_manifest(store).await? else { return Ok(()) };
    // Files that no manifest has yet are named after the oldest job, or after the newest of L0.
    let oldest_job = jobs.recent_compactions().map(|job| job.id().timestamp_ms()).min();
    let newest_l0 = manifest.l0().iter().map(|view| view.sst.id.value()).max();
    let newest_l0 = newest_l0.or(manifest.last_compacted_l0_sst_view_id());
    let Some(settled) = oldest_job.min(newest_l0.map(|id| id.timestamp_ms())) else {
        return Ok(());
    };

    let mut needed = sorted_files(&manifest);
    for id in manifest.checkpoints().iter().map(|found| found.manifest_id).collect::<BTreeSet<_>>()
    {
        let object = store.require(&Series::Manifest.path(id)).await?;
        needed.extend(sorted_files(&decode_manifest(id, &object).await?));
    }
    for file in store.list(SORTED_FILES).await? {
        let name = file.location.filename().and_then(|name| name.strip_suffix(".sst"));
        let named = name.and_then(|name| ulid::Ulid::from_string(name).ok());
        if named.is_some_and(|id| id.timestamp_ms() < settled)
            && SystemTime::from(file.last_modified) < old
            && !needed.contains(&file.location)
        {
            store.objects.delete(&file.location).await?;
        }
    }
    Ok(())
}

fn sorted_files(manifest: &VersionedManifest) -> HashSet<Path> {
    let paths = PathResolver::new(Path::ROOT, manifest);
    manifest.all_sst_views().map(|view| paths.sst_path(&view.sst.id)).collect()
}
