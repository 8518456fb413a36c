//! What a prompt renders to: chat messages, and the settings to send them with.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Digest;

/// One chat message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// `system`, `user` or `assistant`.
    pub role: String,
    /// Its text.
    pub content: String,
}

impl Message {
    /// A message in any role.
    pub fn new(role: impl Into<String>, content: impl Into<String>) -> Self {
        Self { role: role.into(), content: content.into() }
    }
}

/// The `[prompt.model]` table. What is left out is the endpoint's to choose.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[allow(missing_docs, reason = "named as in the chat completions API")]
pub struct ModelSettings {
    /// The model that the prompt was written and tested for.
    pub name: Option<String>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub max_tokens: Option<u32>,
    pub seed: Option<i64>,
    pub stop: Vec<String>,
    /// The `[prompt.reply]` table: a JSON Schema that replies must fit.
    #[serde(skip_deserializing)]
    pub reply_schema: Option<Value>,
}

/// Everything that decides a model's reply.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// `system.md` if there is one, then `prompt.md`.
    pub messages: Vec<Message>,
    /// How to send them.
    pub settings: ModelSettings,
}

impl Request {
    /// The messages' text, with a blank line between them.
    pub fn text(&self) -> String {
        self.messages
            .iter()
            .map(|message| message.content.as_str())
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    /// The hash that a reply is recorded under.
    pub fn key(&self) -> Digest {
        // Unset settings are left out, so that a release which adds one keeps old keys valid.
        let mut settings = json!(self.settings);
        if let Some(settings) = settings.as_object_mut() {
            settings.retain(|_, value| !value.is_null() && *value != json!([]));
            settings.sort_keys();
        }
        Digest::of(json!(["hookwell-reply-1", self.messages, settings]).to_string().as_bytes())
    }
}
