//! `replies.jsonl`: what a model said, under the hash of what it was asked.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Prompt, PromptError};
use crate::{Digest, Error};

/// The file, beside a prompt's manifest, that holds its recorded replies.
pub const REPLIES_FILE: &str = "replies.jsonl";
const FORMAT: u32 = 1;

/// One line of [`REPLIES_FILE`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Recorded {
    format: u32,
    pub key: Digest,
    /// For whoever reads the file; only the key finds a reply.
    case: String,
    pub model: String,
    pub reply: String,
    /// A stand-in that the prompt's author wrote. Reports say so, and recording replaces it.
    #[serde(default, skip_serializing_if = "crate::activation::is_default")]
    pub written: bool,
}

impl Recorded {
    pub fn new(key: Digest, case: &str, model: &str, reply: String) -> Self {
        Self { format: FORMAT, key, case: case.into(), model: model.into(), reply, written: false }
    }
}

pub(super) type Replies = HashMap<Digest, Recorded>;

pub(super) fn read(prompt: &Prompt) -> Result<Replies, PromptError> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }

    let text = prompt.text(REPLIES_FILE)?.unwrap_or_default();
    let mut replies = Replies::new();
    for (index, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
        let malformed = |error: serde_json::Error| {
            let problem =
                format!("{error}\n  remove the line, then: hookwell prompt test DIR --record");
            PromptError::malformed(format!("{REPLIES_FILE}, line {}", index + 1), problem)
        };
        let Versioned { format } = serde_json::from_str(line).map_err(malformed)?;
        Error::check_format(REPLIES_FILE, format, FORMAT)?;
        let recorded: Recorded = serde_json::from_str(line).map_err(malformed)?;
        replies.insert(recorded.key, recorded);
    }
    Ok(replies)
}

pub(super) fn write(replies: &[Recorded]) -> String {
    replies.iter().map(|recorded| format!("{}\n", serde_json::json!(recorded))).collect()
}
