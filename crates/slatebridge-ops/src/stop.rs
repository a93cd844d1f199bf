//! Stopping every process that has a database open, once its marker keeps new ones out.

use std::time::Duration;

use slatebridge::{Result, Store, image};
use slatebridge_log::survey;
use tokio::time::sleep;

/// No process writes unless it has found the store unchanged in the last 2 s.
const NOTICE: Duration = Duration::from_secs(3);

/// From its return on, no commit is acknowledged. `folded` is how far the log is known to be folded.
pub(crate) async fn stop_writers(store: &Store, folded: Option<u64>) -> Result<()> {
    futures::try_join!(image::fence(store), survey::stop(store, folded))?;
    wait_for_notice().await;
    // A writer may have been opening, and have got past the marker.
    image::fence(store).await
}

pub(crate) async fn wait_for_notice() {
    sleep(NOTICE).await;
}
