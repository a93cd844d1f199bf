//! Checkpoints.

use std::ffi::c_int;
use std::future::Future;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use slatebridge::{Error, Result, Uuid};
use slatebridge_ffi::ptr::{Exclusive, List, Out, Shared, Text, View};
use slatebridge_ffi::{ErrorOut, guard};

use crate::instance::Access;
use crate::wait::{Wait, call, millis};
use crate::{Db, Instance};

/// `slatedb_checkpoint_id_t`.
#[repr(C)]
#[derive(Debug)]
pub struct CheckpointId {
    pub text: [u8; 37],
}

impl Default for CheckpointId {
    fn default() -> Self {
        Self { text: [0; 37] }
    }
}

impl From<Uuid> for CheckpointId {
    fn from(id: Uuid) -> Self {
        let mut out = Self::default();
        id.hyphenated().encode_lower(&mut out.text);
        out
    }
}

/// `slatedb_checkpoint_t`.
#[repr(C)]
#[derive(Debug)]
pub struct Checkpoint {
    pub name: View,
    pub created_ms: u64,
    pub expires_ms: u64,
    pub id: CheckpointId,
}

/// `slatedb_checkpoints_t`.
pub type Checkpoints = List<Checkpoint, slatebridge::Checkpoint>;

pub(crate) fn parse_id(text: &str) -> Result<Uuid> {
    text.trim()
        .parse()
        .map_err(|error| Error::invalid(format!("`checkpoint_id` is not a UUID: {error}")))
}

pub(crate) fn read_access(checkpoint_id: Text<'_>) -> Result<Access> {
    checkpoint_id
        .optional("checkpoint_id")?
        .map_or(Ok(Access::Follow), |id| parse_id(id).map(Access::Checkpoint))
}

fn epoch_millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() * 1000)
}

pub(crate) fn create(
    db: Arc<Instance>,
    name: Text<'_>,
    lifetime_ms: u64,
) -> Result<impl Future<Output = Result<CheckpointId>> + use<>> {
    let name = name.optional("name")?.unwrap_or_default().to_owned();
    Ok(async move { Ok(db.writer()?.create_checkpoint(&name, millis(lifetime_ms)).await?.into()) })
}

pub(crate) async fn list(db: Arc<Instance>) -> Result<Checkpoints> {
    Ok(List::new(db.checkpoints().await?, |found| Checkpoint {
        name: found.name.as_bytes().into(),
        created_ms: epoch_millis(found.created),
        expires_ms: found.expires.map_or(0, epoch_millis),
        id: found.id.into(),
    }))
}

pub(crate) fn delete(
    db: Arc<Instance>,
    checkpoint_id: Text<'_>,
) -> Result<impl Future<Output = Result<()>> + use<>> {
    let id = parse_id(checkpoint_id.get("checkpoint_id")?)?;
    Ok(async move { db.writer()?.delete_checkpoint(id).await })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_checkpoint_create(
    db: Shared<'_, Db>,
    name: Text<'_>,
    lifetime_ms: u64,
    wait: Shared<'_, Wait>,
    out_id: Out<'_, CheckpointId>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_id = out_id.cleared("out_id")?;
        let (db, runtime) = db.get("db")?.get()?;
        *out_id = runtime.block_on(call(wait), create(db.clone(), name, lifetime_ms)?)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_checkpoint_list(
    db: Shared<'_, Db>,
    wait: Shared<'_, Wait>,
    out_checkpoints: Out<'_, Checkpoints>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let out_checkpoints = out_checkpoints.cleared("out_checkpoints")?;
        let (db, runtime) = db.get("db")?.get()?;
        *out_checkpoints = runtime.block_on(call(wait), list(db.clone()))?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_checkpoint_delete(
    db: Shared<'_, Db>,
    checkpoint_id: Text<'_>,
    wait: Shared<'_, Wait>,
    out_err: ErrorOut<'_>,
) -> c_int {
    guard(out_err, || {
        let (db, runtime) = db.get("db")?.get()?;
        runtime.block_on(call(wait), delete(db.clone(), checkpoint_id)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn slatedb_checkpoints_free(checkpoints: Exclusive<'_, Checkpoints>) {
    drop(checkpoints.optional().map(std::mem::take));
}
