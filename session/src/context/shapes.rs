//! A context as the body of a request to OpenAI's or Anthropic's API.

use std::collections::{HashMap, HashSet, VecDeque};

use serde::Serialize;
use serde_json::value::RawValue;

use super::json::{Object, Raw, raw};
use super::message::{Block, Message, Role, inline_image};
use super::{pairing, system};

/// The longest call id that both APIs take.
const LONGEST_ID: usize = 40;

/// The part of a request to a model that holds the conversation.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// The system prompt, for an API that takes it apart from the messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<String>,
    /// The messages, each as JSON in the API's own shape.
    pub messages: Vec<Box<RawValue>>,
}

enum Turn {
    User(Vec<Block>),
    Assistant(Vec<Block>),
    Result { id: String, blocks: Vec<Block>, failed: bool },
}

/// What both APIs demand: no broken-off replies, no empty text, and every call answered at once
/// under an id that is used once.
fn turns(messages: &[Message]) -> Vec<Turn> {
    let broke_off = |message: &Message| {
        message.role == Role::Assistant
            && matches!(message.fields().text("stopReason").as_deref(), Some("error" | "aborted"))
    };
    let sent = messages
        .iter()
        .filter(|message| message.role != Role::System)
        .filter(|message| !message.is_withheld() && !broke_off(message));
    let paired = pairing::pair(sent.cloned().collect(), &HashMap::new(), |_| false);

    let mut used = HashSet::new();
    let mut awaited = VecDeque::new();
    let turn = |message: Message| {
        let mut blocks = message.blocks();
        blocks.retain(|block| !matches!(block, Block::Text(text) if text.trim().is_empty()));
        match message.role {
            Role::Assistant => {
                for block in &mut blocks {
                    if let Block::ToolCall { id, .. } = block {
                        *id = unique_id(id, &mut used);
                        awaited.push_back(id.clone());
                    }
                }
                Turn::Assistant(blocks)
            }
            Role::ToolResult => {
                let id = awaited.pop_front().unwrap_or_default();
                Turn::Result { id, blocks, failed: message.is_error() }
            }
            _ => Turn::User(blocks),
        }
    };
    paired.into_iter().map(turn).collect()
}

fn unique_id(wanted: &str, used: &mut HashSet<String>) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let mut id: String = wanted.chars().take(LONGEST_ID).map(safe).collect();
    let mut number = used.len();
    while id.is_empty() || used.contains(&id) {
        id = format!("call_{number}");
        number += 1;
    }
    used.insert(id.clone());
    id
}

fn typed(kind: &str) -> Object<'static> {
    Object::default().with("type", kind)
}

fn from(role: &str) -> Object<'static> {
    Object::default().with("role", role)
}

/// A block that an API has no place for goes as its text, so that nothing is silently lost.
fn as_text(block: &Block) -> Option<&str> {
    match block {
        Block::Text(text) => Some(text),
        Block::Other(block) => Some(block.get()),
        _ => None,
    }
}

fn all_text(blocks: &[Block]) -> String {
    blocks.iter().filter_map(as_text).collect::<Vec<_>>().join("\n")
}

fn system_prompt(messages: &[Message]) -> Option<String> {
    system::combined(messages).map(|all| system::prompt(&all)).filter(|text| !text.is_empty())
}

pub(crate) fn openai(messages: &[Message]) -> Request {
    let mut out = Vec::new();
    out.extend(system_prompt(messages).map(|text| raw(&from("system").with("content", &text))));
    // A tool message holds only text, so its images follow the last result as a user message.
    let mut images = Vec::new();
    for turn in turns(messages) {
        if !matches!(turn, Turn::Result { .. }) {
            out.extend(openai_user(&std::mem::take(&mut images)));
        }
        match turn {
            Turn::User(blocks) => out.extend(openai_user(&blocks)),
            Turn::Assistant(blocks) => out.extend(openai_assistant(&blocks)),
            Turn::Result { id, blocks, .. } => {
                let text = all_text(&blocks);
                out.push(raw(&from("tool").with("tool_call_id", &id).with("content", &text)));
                images.extend(blocks.into_iter().filter(|block| matches!(block, Block::Image(_))));
            }
        }
    }
    out.extend(openai_user(&images));
    Request { system: None, messages: out }
}

fn openai_user(blocks: &[Block]) -> Option<Raw> {
    if !blocks.iter().any(|block| matches!(block, Block::Image(_))) {
        let text = all_text(blocks);
        return (!text.is_empty()).then(|| raw(&from("user").with("content", &text)));
    }
    let parts = blocks.iter().filter_map(|block| match block {
        Block::Image(url) => {
            Some(typed("image_url").with("image_url", &Object::default().with("url", url)))
        }
        block => as_text(block).map(|text| typed("text").with("text", text)),
    });
    Some(raw(&from("user").with("content", &parts.collect::<Vec<_>>())))
}

fn openai_assistant(blocks: &[Block]) -> Option<Raw> {
    let calls = blocks.iter().filter_map(|block| match block {
        Block::ToolCall { id, name, arguments } => {
            let function = Object::default().with("name", name).with("arguments", arguments.get());
            Some(typed("function").with("id", id).with("function", &function))
        }
        _ => None,
    });
    let calls = Some(calls.collect::<Vec<_>>()).filter(|calls| !calls.is_empty());
    let text = Some(all_text(blocks)).filter(|text| !text.is_empty());
    (text.is_some() || calls.is_some())
        .then(|| raw(&from("assistant").with("content", &text).with_some("tool_calls", calls)))
}

pub(crate) fn anthropic(messages: &[Message]) -> Request {
    let mut merged: Vec<(&str, Vec<Object>)> = Vec::new();
    for turn in turns(messages) {
        let (role, blocks) = match turn {
            Turn::User(blocks) => ("user", blocks.iter().filter_map(anthropic_input).collect()),
            Turn::Assistant(blocks) => {
                ("assistant", blocks.iter().filter_map(anthropic_output).collect())
            }
            Turn::Result { id, mut blocks, failed } => {
                // The API refuses an error result that is empty or holds an image.
                if failed {
                    let text = all_text(&blocks);
                    blocks =
                        vec![Block::Text(if text.is_empty() { "Failed.".into() } else { text })];
                }
                let content: Vec<_> = blocks.iter().filter_map(anthropic_input).collect();
                let result = typed("tool_result").with("tool_use_id", &id);
                ("user", vec![result.with("content", &content).with("is_error", &failed)])
            }
        };
        match merged.last_mut() {
            Some((last, all)) if *last == role => all.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => merged.push((role, blocks)),
        }
    }
    let turns = merged.iter().map(|(role, blocks)| raw(&from(role).with("content", blocks)));
    Request { system: system_prompt(messages), messages: turns.collect() }
}

fn anthropic_input(block: &Block) -> Option<Object<'static>> {
    let Block::Image(url) = block else {
        return as_text(block).map(|text| typed("text").with("text", text));
    };
    let source = match inline_image(url) {
        Some((mime, data)) => typed("base64").with("media_type", mime).with("data", data),
        None => typed("url").with("url", url),
    };
    Some(typed("image").with("source", &source))
}

fn anthropic_output(block: &Block) -> Option<Object<'static>> {
    match block {
        Block::ToolCall { id, name, arguments } => {
            let call = typed("tool_use").with("id", id).with("name", name);
            Some(match arguments.get().starts_with('{') {
                true => call.with("input", arguments),
                false => call.with("input", &Object::default().with("value", arguments)),
            })
        }
        // Reasoning is accepted back only with its signature. Other providers sign with JSON.
        Block::Thinking { text, signature, redacted } => {
            let signature = signature.as_ref().filter(|s| !s.is_empty() && !s.starts_with('{'))?;
            Some(match redacted {
                true => typed("redacted_thinking").with("data", signature),
                false => typed("thinking").with("thinking", text).with("signature", signature),
            })
        }
        block => as_text(block).map(|text| typed("text").with("text", text)),
    }
}
