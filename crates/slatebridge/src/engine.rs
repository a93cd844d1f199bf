//! One SlateDB writer, from its fence to its last task.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use slatedb::config::CloseOptions;
use slatedb::object_store::{self, ObjectStore, PutMode, PutPayload};
use slatedb::{Db, DbStatus};
use tokio::sync::{OnceCell, watch};

use crate::store::Watched;
use crate::{Config, Error, Result, Store, os_seed};

/// How long SlateDB's tasks get to finish their requests before they are cut off.
pub(crate) const STOP_GRACE: Duration = Duration::from_secs(1);

pub(crate) struct Engine {
    pub(crate) db: Db,
    pub(crate) objects: Arc<Watched>,
    status: watch::Receiver<DbStatus>,
    stopped: OnceCell<()>,
}

impl Engine {
    /// Fences the previous writer and replays its log.
    pub(crate) async fn open(
        store: &Store,
        config: &Config,
        expected_epoch: Option<u64>,
    ) -> Result<Self> {
        let objects = store.watch();
        // SlateDB starts its tasks before it replays, and an abandoned open would leave them.
        let abandoned = objects.cut_off().clone().drop_guard();
        let mut builder = Db::builder(store.root(), objects.clone())
            .with_settings(config.engine_settings()?)
            .with_db_cache(config.new_cache(), 0)
            .with_seed(os_seed());
        if let Some(epoch) = expected_epoch {
            builder = builder.with_expected_epoch(epoch);
        }
        let db = builder.build().await?;
        if store.is_remote() {
            check_conditional_writes(&objects).await?;
        }
        abandoned.disarm();
        Ok(Self { status: db.subscribe(), db, objects, stopped: OnceCell::new() })
    }

    /// The sequence number up to which the store has every write.
    pub(crate) fn durable_seq(&self) -> u64 {
        self.status.borrow().durable_seq
    }

    /// Why the writer has stopped, if it has.
    pub(crate) fn check_running(&self) -> Result<()> {
        self.status.borrow().close_reason.map_or(Ok(()), |reason| Err(reason.into()))
    }

    /// Waits until the store has every write up to `seq`. A failure does not mean
    /// that it never will: see [`Engine::stop`].
    pub(crate) async fn await_durable(&self, seq: u64) -> Result<()> {
        self.await_status(|status| status.durable_seq >= seq).await
    }

    /// Waits for `wanted`, and fails if the writer stops first.
    pub(crate) async fn await_status(&self, wanted: impl Fn(&DbStatus) -> bool) -> Result<()> {
        let mut updates = self.status.clone();
        let status =
            updates.wait_for(|status| wanted(status) || status.close_reason.is_some()).await;
        let status = status.map_err(|_| Error::closed())?;
        match status.close_reason {
            Some(reason) if !wanted(&status) => Err(reason.into()),
            _ => Ok(()),
        }
    }

    /// Ends SlateDB's tasks, without a flush. A WAL write in flight runs to its
    /// outcome, so afterwards [`Engine::durable_seq`] is final.
    pub(crate) fn stop(&self) -> BoxFuture<'_, &()> {
        let stop = || async {
            let mut close = pin!(self.db.close_with_options(CloseOptions { flush_type: None }));
            let graceful = tokio::time::timeout(STOP_GRACE, &mut close).await;
            self.objects.cut_off().cancel();
            let result = match graceful {
                Ok(result) => result,
                Err(_) => close.await,
            };
            if let Err(error) = result {
                log::warn!("stopping the database: {error}");
            }
        };
        Box::pin(self.stopped.get_or_init(stop))
    }
}

/// Some S3 lookalikes ignore `If-None-Match`, and there two writers would
/// overwrite each other. Creating our own fence object again must be refused.
async fn check_conditional_writes(objects: &Watched) -> Result<()> {
    let fence = objects.wal.last_path();
    loop {
        match objects.put_opts(&fence, PutPayload::new(), PutMode::Create.into()).await {
            Err(object_store::Error::AlreadyExists { .. }) => return Ok(()),
            Ok(_) => {
                return Err(Error::invalid(
                    "the store ignores conditional writes, which fencing needs",
                ));
            }
            // `Store::fail_fast` ends this if the failure lasts.
            Err(object_store::Error::Generic { .. }) => {
                tokio::time::sleep(Duration::from_millis(100)).await
            }
            Err(error) => return Err(error.into()),
        }
    }
}
