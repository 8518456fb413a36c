//! Whether a context has reached a threshold, at almost no cost while it has not.
//!
//! No token is shorter than a byte, so a context cannot have grown by more tokens than the log has
//! by bytes. Only when that bound reaches the threshold is the context measured again.

use serde::{Deserialize, Serialize};

use super::CompactionError;
use crate::context::{Context, Message, VERSION};
use crate::{At, Session};

const SIDE: &str = "context-size";

/// Close to the threshold, the log must grow by this part of it between two measurements.
const STEP: u64 = 20;

#[derive(Serialize, Deserialize)]
struct Reading {
    version: u32,
    branch: String,
    threshold: u64,
    /// The log's size in bytes at which to measure again.
    next: u64,
}

/// Whether the current context has more than `threshold` tokens, counted now and never taken from
/// a provider's earlier report.
///
/// After a `true`, it answers `false` until the log has grown by half the threshold in bytes, so
/// that a compaction which is refused, or is still running, is not started again at every event.
#[doc(hidden)]
pub fn is_due(session: &Session, threshold: usize) -> Result<bool, CompactionError> {
    let head = session.head()?;
    let (threshold, branch) = (threshold as u64, head.branch.to_string());
    if head.bytes <= threshold {
        return Ok(false);
    }
    let last = session.side(SIDE)?.and_then(|bytes| serde_json::from_slice::<Reading>(&bytes).ok());
    if last.is_some_and(|last| {
        (last.version, last.threshold) == (VERSION, threshold)
            && last.branch == branch
            && head.bytes < last.next
    }) {
        return Ok(false);
    }
    let context = Context::of(session, At::Current)?;
    let mut tokens = context.messages.iter().map(Message::tokens_at_most).sum::<usize>() as u64;
    if tokens > threshold {
        tokens = context.tokens() as u64;
    }
    let wait = threshold.checked_sub(tokens).map_or(threshold / 2, |gap| gap.max(threshold / STEP));
    let reading = Reading { version: VERSION, branch, threshold, next: head.bytes + wait };
    session.set_side(SIDE, crate::context::json::raw(&reading).get().as_bytes())?;
    Ok(tokens > threshold)
}
