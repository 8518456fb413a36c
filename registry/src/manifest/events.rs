//! The event types that a hook can name. A misspelt one would leave a guard silently idle.

use hookwell_journal::text;

use crate::{Error, Result};

const TYPES: [&str; 13] = [
    "session.start",
    "session.end",
    "user.message",
    "turn.start",
    "turn.end",
    "turn.stop",
    "model.before",
    "assistant.message",
    "tool.before",
    "tool.after",
    "compaction.before",
    "compaction.after",
    "file.changed",
];

/// Families whose members are a runtime's or the host's to name.
const FAMILIES: [&str; 10] = [
    "custom.",
    "extension.",
    "approval.",
    "skill.",
    "taint.",
    "prompt.",
    "branch.",
    "context.",
    "fact.",
    "pi.",
];

const SESSION_RECORDS: [&str; 2] = ["session.interrupt", "session.steer"];

pub(super) fn check(pattern: &str) -> Result<()> {
    let known = TYPES.iter().chain(&SESSION_RECORDS).any(|event| text::matches(pattern, event))
        || FAMILIES
            .iter()
            .any(|family| pattern.strip_prefix(family).is_some_and(|it| !it.is_empty()));
    if known && pattern.len() <= 256 {
        return Ok(());
    }
    Err(Error::invalid(
        "event type",
        pattern,
        format!("use one of: {}, custom.*", TYPES.join(", ")),
    ))
}
