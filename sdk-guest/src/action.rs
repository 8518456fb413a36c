//! What an extension asks the host to do.

use serde_json::{Map, Value};

use crate::Tool;

/// One request to the host, which checks it against the event, the hook's role and the grant.
#[derive(Debug, Clone, PartialEq)]
#[must_use = "an action does nothing until it is returned"]
pub struct Action(Map<String, Value>);

impl Action {
    /// Stops the call, the message or the finish.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::named("deny").with("reason", reason.into())
    }

    /// Lets a tool call run only if a person agrees.
    pub fn ask(reason: impl Into<String>) -> Self {
        Self::named("ask").with("reason", reason.into())
    }

    /// Replaces the whole of the event's data. Needs `modify`, and a hook in that role.
    pub fn modify(data: Value) -> Self {
        Self::named("modify").with("data", data)
    }

    /// Gives the model a text before its next step. Needs `inject`.
    pub fn inject(text: impl Into<String>) -> Self {
        Self::named("inject").with("text", text.into())
    }

    /// Tells the user something, without blocking.
    pub fn notify(text: impl Into<String>) -> Self {
        Self::named("notify").with("text", text.into())
    }

    /// A notice with the severity `warn`.
    pub fn warn(text: impl Into<String>) -> Self {
        Self::notify(text).with("severity", "warn")
    }

    /// From an observer: has [`Extension::prepare`](crate::Extension::prepare) run `job`.
    pub fn prepare(job: Value) -> Self {
        Self::named("prepare").with("job", job)
    }

    /// On `compaction.before`: keeps a quote from the event `seq` through the compaction.
    pub fn pin(kind: &str, quote: impl Into<String>, seq: Option<u64>) -> Self {
        let pin = Self::named("pin").with("kind", kind).with("quote", quote.into());
        match seq {
            Some(seq) => pin.with("seq", seq),
            None => pin,
        }
    }

    /// On `compaction.before`: supplies the summary.
    pub fn summary(text: impl Into<String>) -> Self {
        Self::named("summary").with("text", text.into())
    }

    /// At `activate`: offers a tool beside those of the manifest.
    pub fn register_tool(tool: Tool) -> Self {
        Self::named("register_tool")
            .with("name", tool.name)
            .with("description", tool.description)
            .with("input_schema", tool.input_schema)
            .with("class", tool.class)
    }

    /// For an observer's action: gives it a cooldown of its own, shared by actions with this key.
    pub fn key(self, key: impl Into<String>) -> Self {
        self.with("key", key.into())
    }

    /// For an observer's action: overrides the hook's `cooldown_s`.
    pub fn cooldown_s(self, seconds: u64) -> Self {
        self.with("cooldown_s", seconds)
    }

    /// The action's name: `deny`, `ask`, `notify`, ….
    pub fn kind(&self) -> &str {
        self.get("action").and_then(Value::as_str).unwrap_or_default()
    }

    /// Its reason or text, if it has one.
    pub fn text(&self) -> Option<&str> {
        self.get("reason").or_else(|| self.get("text"))?.as_str()
    }

    /// A member of the action as the host receives it, such as `data` or `job`.
    pub fn get(&self, member: &str) -> Option<&Value> {
        self.0.get(member)
    }

    fn named(kind: &str) -> Self {
        Self(Map::new()).with("action", kind)
    }

    fn with(mut self, member: &str, value: impl Into<Value>) -> Self {
        self.0.insert(member.to_owned(), value.into());
        self
    }
}

impl From<Action> for Value {
    fn from(action: Action) -> Self {
        Self::Object(action.0)
    }
}
