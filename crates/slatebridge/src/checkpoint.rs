//! Checkpoints: states of the database that garbage collection leaves alone.

use std::time::{Duration, SystemTime};

use futures::future::BoxFuture;
use slatedb::VersionedManifest;
use slatedb::admin::Admin;
use slatedb::config::{CheckpointOptions, CheckpointScope};
use uuid::Uuid;

use crate::integrity::image::is_users;
use crate::integrity::manifests::newest_manifest;
use crate::integrity::no_checkpoint;
use crate::store::Requests;
use crate::store::names::Series;
use crate::{Database, Error, Reader, Result, Store};

/// Every manifest repeats every name.
const MAX_NAME_BYTES: usize = 255;
/// SlateDB panics on an expiry that its calendar cannot hold.
const MAX_LIFETIME: Duration = Duration::from_hours(24 * 365 * 50);
/// A date may be this far from its object's, by the store's clock, and still be believed.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(60);

/// A state of the database that [`Reader::at_checkpoint`] can open.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checkpoint {
    /// What it is opened and deleted by.
    pub id: Uuid,
    /// Its label, which may be empty and need not be unique.
    pub name: String,
    /// When it was made, to the second.
    pub created: SystemTime,
    /// When garbage collection may remove it.
    pub expires: Option<SystemTime>,
}

pub(crate) fn admin(store: &Store) -> Admin {
    Admin::builder(store.root(), store.watch_for_slatedb(false)).with_seed(store.seed()).build()
}

/// The checkpoints of `manifest`. One that is dated after its own manifest was stored
/// comes from a clock that ran ahead, and gets its dates moved back.
pub(crate) async fn truly_dated(
    store: &Requests,
    manifest: &VersionedManifest,
) -> Result<Vec<slatedb::Checkpoint>> {
    let mut checkpoints = manifest.checkpoints().clone();
    let Some(oldest) = checkpoints.iter().map(|found| found.manifest_id).min() else {
        return Ok(checkpoints);
    };
    let manifests = store.series(Series::Manifest, oldest.saturating_sub(1)).await?;
    for checkpoint in &mut checkpoints {
        if let Some(stored) = manifests.get(&checkpoint.manifest_id)
            && checkpoint.create_time > stored.last_modified + CLOCK_TOLERANCE
        {
            let lead = checkpoint.create_time - stored.last_modified;
            checkpoint.create_time = stored.last_modified;
            checkpoint.expire_time =
                checkpoint.expire_time.and_then(|at| at.checked_sub_signed(lead));
        }
    }
    Ok(checkpoints)
}

/// The compactor's own checkpoints, which protect running scans, are unnamed
/// and expire. They are left out, so that nobody deletes one.
fn list(store: &Store) -> BoxFuture<'_, Result<Vec<Checkpoint>>> {
    Box::pin(async {
        let requests = store.requests();
        let manifest = newest_manifest(&requests).await?;
        let manifest = manifest.ok_or_else(|| Error::replaced("manifest/", "is gone"))?;
        let all = truly_dated(&requests, &manifest).await?;
        let users = all.into_iter().filter(is_users);
        let convert = |found: slatedb::Checkpoint| Checkpoint {
            id: found.id,
            name: found.name.unwrap_or_default(),
            created: found.create_time.into(),
            expires: found.expire_time.map(Into::into),
        };
        Ok(users.map(convert).collect())
    })
}

impl Database {
    /// Makes a checkpoint of every commit acknowledged so far. It lasts until it
    /// is deleted, or for `lifetime`. If this future is dropped, the checkpoint
    /// may still be made.
    pub fn create_checkpoint(
        &self,
        name: &str,
        lifetime: Option<Duration>,
    ) -> BoxFuture<'_, Result<Uuid>> {
        let too_long = name.len() > MAX_NAME_BYTES;
        let options = CheckpointOptions { name: Some(name.to_owned()), lifetime, source: None };
        Box::pin(async move {
            self.lifetime.check()?;
            if too_long {
                return Err(Error::invalid(format!(
                    "a checkpoint's name has at most {MAX_NAME_BYTES} bytes"
                )));
            }
            if lifetime.is_some_and(|lifetime| lifetime > MAX_LIFETIME) {
                return Err(Error::invalid(
                    "a checkpoint's lifetime is at most 50 years; without one it never expires",
                ));
            }
            let created =
                self.engine.db.create_checkpoint(CheckpointScope::Durable, &options).await;
            Ok(created.map_err(|error| self.lifetime.explain(error.into()))?.id)
        })
    }

    /// The checkpoints, oldest first.
    pub async fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        self.lifetime.check()?;
        list(self.store()).await
    }

    /// Deletes a checkpoint. Readers that are open at it fail once garbage
    /// collection has removed what only it kept.
    pub fn delete_checkpoint(&self, id: Uuid) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.lifetime.check()?;
            self.engine.check_running()?;
            if !list(self.store()).await?.iter().any(|checkpoint| checkpoint.id == id) {
                return Err(no_checkpoint(id));
            }
            Ok(admin(&self.engine.store).delete_checkpoint(id).await?)
        })
    }
}

impl Reader {
    /// The checkpoints, oldest first.
    pub async fn checkpoints(&self) -> Result<Vec<Checkpoint>> {
        self.lifetime.check()?;
        list(self.store()).await
    }
}
