//! What subscribers are told of an attempt. These serialize as JSON-RPC sends them.

use std::sync::Arc;

use serde::Serialize;

use super::{Chunk, Timeline};

/// One step of an attempt: a start, any number of chunks, and exactly one end.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Frame {
    /// `<session>:<n>`, with `n` from 1.
    pub attempt_id: Arc<str>,
    /// Rises by one with every frame of the session, for as long as this host has it open.
    pub revision: u64,
    /// Which step it is.
    #[serde(flatten)]
    pub kind: FrameKind,
}

/// The steps of an attempt.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum FrameKind {
    /// A model was asked.
    #[non_exhaustive]
    Start {
        /// The runtime's count of turns.
        turn: u32,
        /// The runtime's count of requests in the turn.
        step: u32,
        /// The log's head at that moment.
        started_after_seq: u64,
    },
    /// More of its reply came.
    #[non_exhaustive]
    Chunk {
        /// Counts the attempt's chunks from 0.
        index: u64,
        /// Unix milliseconds.
        time: i64,
        /// What came.
        chunk: Chunk,
    },
    /// No more will come.
    #[non_exhaustive]
    End {
        /// The number of chunks.
        index: u64,
        /// Whether the reply is in the log.
        outcome: Ending,
    },
}

/// How an attempt ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Ending {
    /// In an event, which subscribers got before this frame.
    Committed {
        /// The event's type.
        event_type: String,
        /// The event's place in the log.
        seq: u64,
    },
    /// In nothing: subscribers should drop what they have of it.
    Abandoned,
}

/// The stream at the moment of subscribing. Frames go on from `revision + 1`.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Snapshot {
    /// That of the last frame, or 0.
    pub revision: u64,
    /// The attempt that has started and not ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_attempt: Option<ActiveAttempt>,
}

/// An attempt so far.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ActiveAttempt {
    /// As in its frames.
    pub attempt_id: Arc<str>,
    /// The log's head when it started.
    pub started_after_seq: u64,
    /// The runtime's count of turns.
    pub turn: u32,
    /// The runtime's count of requests in the turn.
    pub step: u32,
    /// The `index` of its next frame.
    pub next_index: u64,
    /// Its chunks.
    pub stream: Timeline,
}
