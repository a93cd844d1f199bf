//! Deciding a commit that was sent without an answer.

use std::sync::Arc;
use std::time::Duration;

use super::token::{Outcome, Token};
use crate::Result;
use crate::format1::{self, Purpose};
use crate::history::History;
use crate::maintenance::FoldRunner;

/// Whether the commit of `token` landed. If it may yet, and this process may write and so
/// has a `runner`, it is stopped for good. Its sender must have given up sending it anew.
pub(crate) async fn settle(
    history: &Arc<History>,
    runner: Option<&FoldRunner>,
    token: Token,
) -> Result<Outcome> {
    history.refresh(Duration::ZERO).await?;
    if let Some(outcome) = history.outcome(token).await? {
        return Ok(outcome);
    }
    let Some(runner) = runner else { return Ok(Outcome::Unknown) };
    if !history.is_anchored() {
        format1::take_over(history, Purpose::Fence).await?;
    }
    if history.has_log() {
        history.refresh(Duration::ZERO).await?;
        while !history.log.settle().await? {
            runner.make_room().await?;
        }
        history.catch_up().await?;
    }
    Ok(history.outcome(token).await?.unwrap_or(Outcome::NotLanded))
}
