//! The check that a store honours conditional writes, before any cell is written.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use slatebridge::object_store::{Error as StoreError, PutMode, UpdateVersion};
use slatebridge::{Error, Kind, Result};

use crate::Log;
use crate::handle::Process;
use crate::ring::{FOLDER, Ring};

impl Log {
    /// Fails unless the store honours the conditional writes that a log needs. Every append
    /// checks so; this is for a caller who must know before it commits itself to a log.
    pub async fn check_store(&self) -> Result<()> {
        self.process.guarded(self.process.probe()).await
    }
}

impl Process {
    /// Sends two PUTs that must be refused, to an object that holds nothing of value.
    pub(crate) async fn probe(&self) -> Result<()> {
        let both = || async {
            let (e_tag, version) = (Some(format!("\"{:032}\"", 0)), Some("1".into()));
            let (create, replace) = futures::join!(
                self.is_refused(PutMode::Create),
                self.is_refused(PutMode::Update(UpdateVersion { e_tag, version }))
            );
            let ignored = match (create?, replace) {
                (false, _) => "If-None-Match",
                (true, Ok(false)) => "If-Match",
                // A store that forbids the request overwrites nothing, and serves for a lap.
                (true, Ok(true) | Err(_)) => return Ok(()),
            };
            Err(Error::invalid(format!(
                "{} ignores conditional writes ({ignored}), so one commit could overwrite \
                 another; use a store that honours them",
                self.ring.store
            )))
        };
        self.probed.get_or_try_init(both).await.copied()
    }

    /// The first PUT may rightly create the object: MinIO does so even under `If-Match`.
    async fn is_refused(&self, mode: PutMode) -> Result<bool> {
        let path = format!("{FOLDER}/probe").into();
        let is_retry = AtomicBool::new(false);
        let request = || async {
            // Being forbidden to write spoils no open, but an outage must explain a timeout.
            let Ring { objects, optional_objects, .. } = &self.ring;
            let objects = if is_retry.swap(true, Relaxed) { objects } else { optional_objects };
            let payload = "Shows that this store honours conditional writes.\n".into();
            match objects.put_opts(&path, payload, mode.clone().into()).await {
                Ok(_) => Ok(false),
                Err(
                    StoreError::AlreadyExists { .. }
                    | StoreError::Precondition { .. }
                    | StoreError::NotFound { .. },
                ) => Ok(true),
                Err(
                    error @ (StoreError::NotImplemented { .. } | StoreError::NotSupported { .. }),
                ) => {
                    let store = &self.ring.store;
                    Err(Error::io(
                        Kind::Other,
                        format!("{store} has no conditional writes: {error}"),
                    ))
                }
                Err(error) => Err(error.into()),
            }
        };
        Ok(self.ring.patiently(request).await? || self.ring.patiently(request).await?)
    }
}
