//! The schemas of the library's types that are part of the protocol. The library does not depend on
//! the protocol, so they are declared here, and a test holds real messages to them.

#![allow(dead_code, reason = "these types are only described")]

use schemars::JsonSchema;
use serde_json::{Map, Value};

pub(super) type Object = Map<String, Value>;

/// What is about to happen, or has happened. Other members are kept.
#[derive(JsonSchema)]
pub(super) struct Event {
    r#type: String,
    data: Option<Object>,
}

/// One line of a session's log.
#[derive(JsonSchema)]
pub(super) struct LogEvent {
    seq: u64,
    parent: Option<u64>,
    time: String,
    r#type: String,
    /// Null if the event is folded.
    data: Option<Object>,
    /// What the host decided about it.
    host: Option<Object>,
    prev: Option<String>,
    hash: String,
    /// The line's size in bytes, if `maxDataBytes` left out its `data` and `host`.
    folded: Option<u64>,
}

/// What the gates made of an event.
#[derive(JsonSchema)]
pub(super) struct Outcome {
    seq: u64,
    decision: Decision,
    /// Safe to show to the model.
    reason: Option<String>,
    by: Option<String>,
    /// Texts to add to the model's context.
    inject: Vec<String>,
    notices: Vec<Notice>,
    failures: Vec<Failure>,
    /// The event's data, if a gate modified it.
    data: Option<Object>,
    question: Option<Question>,
    generation: u64,
    /// Every gate that ran, with its fuel and time.
    calls: Vec<Object>,
}

/// `allow` means no objection: it is not a permission.
#[derive(JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Decision {
    Allow,
    Ask,
    Deny,
}

/// Words for a person, never for a model.
#[derive(JsonSchema)]
struct Notice {
    extension: String,
    text: String,
    severity: String,
}

#[derive(JsonSchema)]
struct Failure {
    extension: String,
    kind: String,
    message: String,
}

/// A decision that waits for a person.
#[derive(JsonSchema)]
pub(super) struct Question {
    id: String,
    /// The event that it is about.
    seq: u64,
    tool: Option<String>,
    call_id: Option<String>,
    reason: String,
    by: String,
    expires_at: String,
}

/// A piece of a reply. `text-delta` and `reasoning-delta` need `index` and `text`;
/// `tool-call-delta` needs `index`, `id` and `argumentsDelta`. Other types and members are kept.
#[derive(JsonSchema)]
pub(super) struct Chunk {
    r#type: String,
}

#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
#[serde(deny_unknown_fields)]
pub(super) enum Frame {
    Start { attempt_id: String, revision: u64, turn: u32, step: u32, started_after_seq: u64 },
    Chunk { attempt_id: String, revision: u64, index: u64, time: i64, chunk: Chunk },
    End { attempt_id: String, revision: u64, index: u64, outcome: Ending },
}

#[derive(JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub(super) enum Ending {
    Committed { event_type: String, seq: u64 },
    Abandoned,
}

/// The stream at the moment of subscribing. Frames go on from `revision + 1`.
#[derive(JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Snapshot {
    revision: u64,
    active_attempt: Option<ActiveAttempt>,
}

#[derive(JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ActiveAttempt {
    attempt_id: String,
    started_after_seq: u64,
    turn: u32,
    step: u32,
    next_index: u64,
    stream: Vec<Packed>,
}

/// A record of a packed timeline. `dt` holds the gaps between its members' times.
#[derive(JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
enum Packed {
    TextChunks {
        time0: i64,
        index: u64,
        dt: Vec<i64>,
        texts: Vec<String>,
    },
    ReasoningChunks {
        time0: i64,
        index: u64,
        dt: Vec<i64>,
        texts: Vec<String>,
    },
    ToolCallChunks {
        time0: i64,
        index: u64,
        dt: Vec<i64>,
        id: String,
        name: Option<String>,
        args: Vec<String>,
    },
    Chunk {
        time: i64,
        chunk: Chunk,
    },
}
