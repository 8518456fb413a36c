//! Just under and just over the host's limits.

mod calls;
mod capabilities;
mod events;

use hookwell::{FailureKind, Outcome, Session};
use serde_json::{Value, json};

use crate::boundary::holds_at;
use crate::rig::*;

/// The message of the call's failure, which must be of `kind`.
#[track_caller]
fn unless_failed(outcome: Outcome, kind: FailureKind) -> Result<Outcome, String> {
    let Some(failure) = outcome.failures.first() else { return Ok(outcome) };
    assert_eq!(failure.kind, kind, "{}", failure.message);
    Err(failure.message.clone())
}

/// A session with the probe as its gate, and `manifest` after that hook.
fn probed(manifest: &str) -> (Rig, Session) {
    let rig = Rig::new();
    rig.probe("a", &format!("{GATE}{manifest}"));
    let session = rig.session();
    (rig, session)
}

fn notices(count: usize) -> Value {
    acts((0..count).map(|n| json!({"action": "notify", "text": n.to_string()})).collect())
}
