//! A line's `host` member: all that was decided about an event.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Changes;
use super::progress::Progress;

/// A gate's answer. The strictest is the greatest.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// No objection.
    #[default]
    Allow,
    /// A person must agree first.
    Ask,
    /// It must not happen.
    Deny,
}

impl Decision {
    /// The word that the log uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// What the host noted about an event. Start from `default()`; empty fields are not written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Annotation {
    /// The outcome, for an event that was dispatched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// Why, in words that a model may see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The extension that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// The registry generation that judged it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<u64>,
    /// The event's data as gates modified it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<RawValue>>,
    /// Every guest call made for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// The texts that its outcome delivered to the model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inject: Vec<String>,
    /// The event that set this one off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<u64>,
    /// Its branch. In a draft `None` means the current one; in a record, `main`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// What an importer needs to write the original entry back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<Box<RawValue>>,
    /// Changes to the state that follows this record's path.
    #[serde(skip_serializing_if = "Changes::is_empty")]
    pub state: Changes,
    /// Changes to the state that all branches share.
    #[serde(skip_serializing_if = "Changes::is_empty")]
    pub shared: Changes,
    /// The fold of the parent's path, where the parent is not the branch's head. With it, a log
    /// can be folded in one pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) base: Option<Box<Progress>>,
    /// Members that this release does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Annotation {
    /// The name of a record's branch.
    pub fn branch_name(&self) -> &str {
        self.branch.as_deref().unwrap_or(super::ids::MAIN)
    }
}

/// One call to a guest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Call {
    /// `namespace/name@version`.
    pub extension: String,
    /// The package's digest.
    pub digest: String,
    /// What it answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// How it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The fuel that it used.
    pub fuel: u64,
    /// The time that it took.
    pub micros: u64,
    /// Members that this release does not know.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Call {
    /// A call with no result yet.
    pub fn new(extension: impl Into<String>, digest: impl Into<String>) -> Self {
        Self { extension: extension.into(), digest: digest.into(), ..Self::default() }
    }
}
