//! Which failures of a writer's work are worth another attempt.

use slatebridge::{Code, Kind};

use crate::history::History;
use crate::{Error, Result};

/// Racing opens of SlateDB report all sorts of errors, so even a grave one is tried this often.
const ATTEMPTS: u32 = 4;

#[derive(Default)]
pub(crate) struct Retry {
    failures: u32,
    grave: u32,
}

impl Retry {
    /// Waits for the next attempt, or gives `error` back.
    pub(crate) async fn after(&mut self, history: &History, error: Error) -> Result<()> {
        match &error {
            Error::Store(cause) if cause.kind() == Kind::Permission => return Err(error),
            Error::Store(cause)
                if cause.kind() == Kind::Unavailable || cause.code() == Code::Fenced => {}
            Error::Store(_) if self.grave + 1 < ATTEMPTS => self.grave += 1,
            _ => return Err(error),
        }
        log::debug!("trying again: {error}");
        history.environment.back_off(self.failures).await;
        self.failures = self.failures.saturating_add(1);
        Ok(())
    }
}
