//! Reading SlateDB, which holds all that has left the log.

use slatebridge::sharing::View;
use slatebridge::{Code, Kind};
use tokio::time::Instant;

use super::History;
use crate::format::v2::{FOLD_KEY, FoldState};
use crate::{Error, Result, format};

/// A reader can lose a race with garbage collection, but hardly this often in a row.
const READ_ATTEMPTS: u32 = 3;

impl History {
    /// Reads from a view opened after `since`, and from newer ones if that fails.
    pub(super) async fn read_since<T, F>(
        &self,
        mut since: Instant,
        read: impl Fn(View) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let (mut failures, mut grave) = (0_u32, 0);
        loop {
            if self.closed.is_cancelled() {
                return Err(Error::closed());
            }
            let result = async { read(self.shared.view_since(since).await?).await }.await;
            match result.as_ref().err().and_then(Error::kind) {
                Some(Kind::Unavailable) => {}
                Some(Kind::Corruption) if grave + 1 < READ_ATTEMPTS => grave += 1,
                _ => return result,
            }
            since = Instant::now();
            self.environment.back_off(failures).await;
            failures = failures.saturating_add(1);
        }
    }

    /// Looks for something immutable that was stored before this call. Any view
    /// that has it is right, but only a new one can say that it is gone.
    pub(super) async fn find<T, F>(&self, read: impl Fn(View) -> F) -> Result<Option<T>>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let asked = Instant::now();
        if let Some(view) = self.shared.view()
            && let Ok(Some(found)) = read(view).await
        {
            return Ok(Some(found));
        }
        self.read_since(asked, read).await.map_err(must_exist)
    }

    /// How far folds had come at some time after this call. `None` in format 1.
    pub(crate) async fn fold_state(&self) -> Result<Option<FoldState>> {
        let read = |view: View| async move {
            view.get(FOLD_KEY).await?.map(|bytes| format::decode(FOLD_KEY, &bytes)).transpose()
        };
        self.read_since(Instant::now(), read).await.map_err(must_exist)
    }
}

fn must_exist(error: Error) -> Error {
    match error {
        Error::Store(error) if error.code() == Code::NotFound => Error::no_manifest(),
        other => other,
    }
}
