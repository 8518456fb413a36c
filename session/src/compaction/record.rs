//! What the log holds of a compaction or a branch summary.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::fact::Fact;
use super::gate::Fidelity;
use super::render;

/// The data of a `context.compacted` or `context.branch_summary` record.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Compaction {
    /// The version of this format.
    pub version: u32,
    /// The summariser's prose.
    pub summary: String,
    /// The pinned facts that stand beside it.
    pub facts: Vec<Fact>,
    /// How many facts and statements had no room. `recall` still finds them.
    pub omitted: usize,
    /// The first event that stays in the context, if any does.
    pub first_kept: Option<u64>,
    /// The last event that was read; for a branch summary, the head of the branch that was left.
    pub through: u64,
    /// The kept messages that were too long to keep whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trimmed: Vec<Trim>,
    /// What the system messages up to here come to, in a session that has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<Box<RawValue>>,
    /// The size that the result had to fit.
    pub budget: usize,
    /// The size of the context before, or of the branch that was left.
    pub tokens_before: usize,
    /// The size of the context after, or of the branch summary.
    pub tokens_after: usize,
    /// What the sizes were counted with.
    pub tokenizer: String,
    /// Which summariser wrote `summary`.
    pub summariser: String,
    /// The prompt or extension that it used, as `namespace/name@version`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    /// That package's digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// The gate's findings on the result.
    pub fidelity: Fidelity,
    /// What failed on the way there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
}

impl Compaction {
    /// The pinned facts and the summary, as the model is shown them.
    pub fn text(&self) -> String {
        render::digest(self.facts.iter(), self.omitted, &self.summary)
    }
}

/// The start and end of a kept message, shown in its place.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trim {
    /// The message's event.
    pub seq: u64,
    /// 0 for the event's own message; its injections count from 1.
    pub part: usize,
    /// What is shown.
    pub text: String,
}

/// A summary that could not be used as it came.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Which summariser was asked.
    pub summariser: String,
    /// The gate's findings on its summary, with only the required facts beside it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fidelity: Option<Fidelity>,
    /// Why it gave no summary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What was done about it.
    pub remedy: Remedy,
}

/// What was done about a summary that failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Remedy {
    /// It was kept, and the pinned facts made up for what it lost.
    Repaired,
    /// The extractive summary took its place.
    FellBack,
}
