//! The protocol as text. Not a stable API: it serves [`export!`](crate::export), and the guests
//! that test the host with answers that the typed API cannot give.

use serde_json::{Map, Value};

use crate::{Action, Context, Event, Extension, Result, ToolCall};

/// Which export the host called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Entry {
    Gate,
    Observe,
    Prepare,
    Lifecycle,
    CallTool,
}

pub type Call = fn(Entry, String, String) -> Result<String>;

pub trait Hooks {
    fn call(entry: Entry, payload: String, context: String) -> Result<String>;
}

impl<E: Extension> Hooks for E {
    fn call(entry: Entry, payload: String, context: String) -> Result<String> {
        let context = Context::from_value(parse(context)?);
        let mut payload = parse(payload)?;
        let actions = match entry {
            Entry::Gate => E::gate(&Event::from_value(payload), &context)?,
            Entry::Observe => E::observe(&Event::from_value(payload), &context)?,
            Entry::Prepare => E::prepare(&payload, &context)?,
            Entry::Lifecycle => match payload["type"].as_str() {
                Some("activate") => E::activate(&context)?,
                Some("deactivate") => E::deactivate(&context).map(|()| Vec::new())?,
                _ => Vec::new(),
            },
            Entry::CallTool => {
                let name = take_text(&mut payload, "name").unwrap_or_default();
                let input = payload.get_mut("input").map(Value::take).unwrap_or_default();
                let answer = E::call_tool(&ToolCall { name, input }, &context)?;
                let mut members = Map::new();
                members.insert("output".to_owned(), answer.output);
                members.insert("is_error".to_owned(), answer.is_error.into());
                return Ok(serde_json::to_string(&Value::Object(members))?);
            }
        };
        Ok(serde_json::to_string(&Value::Array(actions.into_iter().map(Action::into).collect()))?)
    }
}

/// Stores `text` without checking that it is JSON.
pub fn set_state(key: &str, text: &str) {
    crate::host::state_set(key, text);
}

/// Reads JSON from the host. Half of a surrogate pair, which a JavaScript runtime leaves when it
/// cuts a text in the middle of an emoji, becomes U+FFFD.
pub fn parse(text: String) -> Result<Value> {
    if let Ok(value) = serde_json::from_slice(text.as_bytes()) {
        return Ok(value);
    }
    let mut bytes = text.into_bytes();
    let mut at = 0;
    while at < bytes.len() {
        at += match (escaped_unit(&bytes, at), bytes[at]) {
            (Some(0xD800..=0xDBFF), _)
                if matches!(escaped_unit(&bytes, at + 6), Some(0xDC00..=0xDFFF)) =>
            {
                12
            }
            (Some(0xD800..=0xDFFF), _) => {
                bytes[at..at + 6].copy_from_slice(br"\ufffd");
                6
            }
            (_, b'\\') => 2,
            _ => 1,
        };
    }
    Ok(serde_json::from_slice(&bytes)?)
}

fn escaped_unit(bytes: &[u8], at: usize) -> Option<u16> {
    let digits = bytes.get(at..at + 6)?.strip_prefix(br"\u")?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

pub(crate) fn take_text(object: &mut Value, member: &str) -> Option<String> {
    match object.get_mut(member)?.take() {
        Value::String(text) => Some(text),
        _ => None,
    }
}
