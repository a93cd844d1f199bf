//! The last failure of upkeep, kept where an operator can find it: a short job's log is soon gone.

use std::time::Duration;

use chrono::{DateTime, Utc};
use futures::TryStreamExt;
use futures::future::BoxFuture;
use slatedb::object_store::ObjectStoreExt;

use crate::store::names::Series;
use crate::{Code, Error, Kind, Store};

/// The name of an object that holds one line of text.
pub const LAST_ERROR: &str = "last-upkeep-error";
const PATIENCE: Duration = Duration::from_secs(2);

/// Tries to store that `work` has failed. Losing to a rival is no failure, and an outage
/// could not be stored.
pub fn note_failure<'a>(store: &'a Store, work: &'a str, error: &'a Error) -> BoxFuture<'a, ()> {
    Box::pin(async move {
        if error.code() != Code::Io || matches!(error.kind(), Kind::Unavailable | Kind::TimedOut) {
            return;
        }
        let time = DateTime::<Utc>::from(store.now()).format("%FT%TZ");
        let (objects, text) =
            (store.optional_objects(), format!("{time}: {work} failed: {error}\n"));
        let note = async {
            // Nothing is left in the place of a database that was deleted.
            if objects.list(Some(&Series::Manifest.folder().into())).try_next().await?.is_some() {
                objects.put(&LAST_ERROR.into(), text.into()).await?;
            }
            Ok::<_, Error>(())
        };
        let _ = tokio::time::timeout(PATIENCE, note).await;
    })
}
