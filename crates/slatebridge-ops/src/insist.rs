//! A request to a store that has yet to show that it works.

use slatebridge::object_store::{Error as StoreError, Result as StoreResult};
use slatebridge::{Error, Kind, Result, Store};

use crate::place::patiently;

/// Repeats `request` while it fails, but gives up as an open does: at a refusal or after a few
/// seconds, with a last line that says what to check. An unwelcome answer is not asked for again.
pub(crate) async fn insist<T, F>(store: &Store, request: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = StoreResult<T>>,
{
    let judge = |error| match error {
        StoreError::Generic { .. } => Error::from(error),
        answer => Error::io(Kind::Other, answer.to_string()),
    };
    store.fail_fast(patiently(|| async { request().await.map_err(judge) })).await
}
