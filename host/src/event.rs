//! What a runtime tells the host.

use std::collections::BTreeMap;

use hookwell_common::text::excerpt;
use hookwell_events::data::{Common, Message, SessionStart, ToolAfter, ToolBefore};
use hookwell_events::{Data, Kind, Rights, ToolClass};
use hookwell_session::Decision;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::EventError;
use crate::json_text;
use crate::limits::{MAX_DEPTH, MAX_EVENT_BYTES};
use crate::terms::Terms;

const MAX_NAME_BYTES: usize = 1_024;

/// The members of `data` that the host itself reads.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub(crate) struct Subject {
    pub tool: Option<String>,
    pub call_id: Option<String>,
    pub cwd: Option<String>,
    /// Logs of the first release may use this member for something else.
    #[serde(default, deserialize_with = "if_a_class")]
    pub class: Option<ToolClass>,
    #[serde(default, rename = "Input", alias = "INPUT", deserialize_with = "miscased")]
    _input: (),
}

fn if_a_class<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<ToolClass>, D::Error> {
    Ok(Value::deserialize(from)?.as_str().and_then(|word| word.parse().ok()))
}

/// Kept as an unknown member, it would leave the gates nothing to judge.
fn miscased<'de, D: serde::Deserializer<'de>>(_: D) -> Result<(), D::Error> {
    Err(serde::de::Error::custom("`input` and `text` must be in lower case"))
}

impl Subject {
    /// A member given twice is refused: the host and a runtime could each read a different one.
    pub(crate) fn of(kind: &str, data: &RawValue) -> Result<Self, EventError> {
        #[derive(Deserialize)]
        struct Words<'a> {
            #[serde(borrow)]
            text: Option<&'a RawValue>,
            #[serde(default, rename = "Text", alias = "TEXT", deserialize_with = "miscased")]
            _text: (),
        }
        let malformed = |error| EventError::Malformed(format!("in its data, {error}"));
        if !data.get().starts_with('{') {
            return Err(EventError::Malformed("its data is not an object".into()));
        }
        if json_text::nests_deeper(data.get(), MAX_DEPTH) {
            return Err(EventError::TooDeep);
        }
        let read =
            || serde_json::from_str::<Self>(&json_text::well_formed(data.get())).map_err(malformed);
        let subject = match Kind::of(kind) {
            Kind::ToolBefore | Kind::ToolAfter => read()?,
            Kind::UserMessage | Kind::AssistantMessage => {
                let json = json_text::well_formed(data.get());
                let Words { text, .. } = serde_json::from_str(&json).map_err(malformed)?;
                if text.is_some_and(|text| !text.get().starts_with('"')) {
                    return Err(EventError::Malformed("data.text is not a string".into()));
                }
                Self { cwd: read().unwrap_or_default().cwd, ..Self::default() }
            }
            Kind::SessionStart | Kind::TurnStart => {
                Self { cwd: read().unwrap_or_default().cwd, ..Self::default() }
            }
            _ => Self::default(),
        };
        if kind == Kind::ToolBefore && subject.tool.as_deref().is_none_or(str::is_empty) {
            return Err(EventError::Malformed("tool.before needs data.tool".into()));
        }
        if kind == Kind::ToolAfter && subject.tool.is_none() && subject.call_id.is_none() {
            return Err(EventError::Malformed(
                "tool.after needs data.call_id and data.tool".into(),
            ));
        }
        if [&subject.tool, &subject.call_id]
            .into_iter()
            .flatten()
            .any(|name| name.len() > MAX_NAME_BYTES)
        {
            return Err(EventError::Malformed(format!(
                "data.tool or data.call_id is over {MAX_NAME_BYTES} bytes"
            )));
        }
        Ok(Self { cwd: subject.cwd.filter(|cwd| cwd.len() <= 4 * MAX_NAME_BYTES), ..subject })
    }
}

/// Something that is about to happen in an agent's session, or has happened.
///
/// Its data reaches the log as it was written, unknown fields and all, but for secrets.
#[derive(Debug, Clone)]
pub struct Event {
    pub(crate) kind: String,
    pub(crate) data: Box<RawValue>,
    pub(crate) subject: Subject,
    pub(crate) rights: Rights,
    /// Members beside `type` and `data`.
    pub(crate) extra: Option<Box<RawValue>>,
    pub(crate) carries_injections: bool,
    pub(crate) carries_notices: bool,
    pub(crate) terms: Terms,
    /// Set only in a trial, whose fixtures say when things happen.
    pub(crate) time: Option<jiff::Timestamp>,
    /// For a result: the branch of its call, which may no longer be the current one.
    pub(crate) branch: Option<String>,
}

impl Event {
    /// The size past which an event is refused.
    pub const MAX_BYTES: usize = MAX_EVENT_BYTES;

    /// An event of type `kind`.
    ///
    /// ```
    /// let event = hookwell::Event::new("user.message", &serde_json::json!({"text": "hello"}))?;
    /// assert_eq!(event.data().get(), r#"{"text":"hello"}"#);
    /// # Ok::<(), hookwell::EventError>(())
    /// ```
    pub fn new(
        kind: impl AsRef<str>,
        data: &(impl Serialize + ?Sized),
    ) -> Result<Self, EventError> {
        let data = serde_json::value::to_raw_value(data)
            .map_err(|error| EventError::Malformed(error.to_string()))?;
        Self::from_parts(kind.as_ref(), data)
    }

    /// An event from its typed data.
    ///
    /// # Errors
    ///
    /// If it is past a limit, or of a type that only the host logs. The same holds for the
    /// constructors below.
    pub fn from_data(data: &Data) -> Result<Self, EventError> {
        Self::new(data.name(), data)
    }

    /// The runtime has started in the folder `cwd`, which becomes the session's project.
    pub fn session_start(cwd: impl Into<String>) -> Result<Self, EventError> {
        let common = Common { cwd: Some(cwd.into()), ..Common::default() };
        Self::from_data(&Data::SessionStart(SessionStart { common, ..Default::default() }))
    }

    /// A person's prompt.
    pub fn user_message(text: impl Into<String>) -> Result<Self, EventError> {
        Self::from_data(&Data::UserMessage(Message {
            text: Some(text.into()),
            ..Default::default()
        }))
    }

    /// The model's reply.
    pub fn assistant_message(text: impl Into<String>) -> Result<Self, EventError> {
        Self::from_data(&Data::AssistantMessage(Message {
            text: Some(text.into()),
            ..Default::default()
        }))
    }

    /// A tool is about to run.
    pub fn tool_before(call_id: &str, tool: &str, input: Value) -> Result<Self, EventError> {
        let (call_id, tool) = (Some(call_id.to_owned()), tool.to_owned());
        Self::from_data(&Data::ToolBefore(ToolBefore {
            call_id,
            tool,
            input,
            ..Default::default()
        }))
    }

    /// A tool has run, or was refused.
    pub fn tool_after(
        call_id: &str,
        tool: &str,
        output: Value,
        is_error: bool,
    ) -> Result<Self, EventError> {
        let (call_id, tool) = (Some(call_id.to_owned()), Some(tool.to_owned()));
        Self::from_data(&Data::ToolAfter(ToolAfter {
            call_id,
            tool,
            output,
            is_error,
            ..Default::default()
        }))
    }

    /// Reads `{"type": …, "data": {…}}`. Absent data is `{}`.
    pub fn parse(json: &[u8]) -> Result<Self, EventError> {
        if json.len() > Self::MAX_BYTES {
            return Err(EventError::TooLarge);
        }
        let malformed =
            |error: serde_json::Error| EventError::Malformed(excerpt(&error.to_string(), 300));
        let mut members: BTreeMap<String, Box<RawValue>> =
            serde_json::from_slice(json).map_err(malformed)?;
        if let Some(name) =
            ["Type", "TYPE", "Data", "DATA"].into_iter().find(|it| members.contains_key(*it))
        {
            return Err(EventError::Malformed(format!("`{name}` must be in lower case")));
        }
        let kind =
            members.remove("type").and_then(|kind| serde_json::from_str::<String>(kind.get()).ok());
        let kind = kind.ok_or_else(|| {
            EventError::Malformed("it has no type, or that is not a string".into())
        })?;
        let data = members.remove("data").filter(|data| data.get() != "null");
        let event = Self::from_parts(
            &kind,
            data.unwrap_or_else(|| json_text::raw(&serde_json::Map::new())),
        )?;
        let extra = (!members.is_empty()).then(|| json_text::raw(&members));
        if extra.as_ref().is_some_and(|extra| json_text::nests_deeper(extra.get(), MAX_DEPTH)) {
            return Err(EventError::TooDeep);
        }
        Ok(Self { extra, ..event })
    }

    pub(crate) fn from_parts(kind: &str, data: Box<RawValue>) -> Result<Self, EventError> {
        if kind.len() > 128 {
            return Err(EventError::Malformed("its type is over 128 bytes".into()));
        }
        let is_plain = !kind.contains(|c: char| c.is_control() || c.is_whitespace());
        let Some(rights) = Kind::of(kind).rights().filter(|_| is_plain) else {
            let is_the_hosts =
                |it: &&Kind| it.rights().is_none() || it.rights().is_some_and(|it| it.compact);
            let is_reserved =
                Kind::ALL.iter().filter(is_the_hosts).any(|it| it.shares_family_with(kind));
            let kind = excerpt(kind, 128);
            return Err(if is_reserved {
                EventError::Reserved(kind)
            } else {
                EventError::Unknown(kind)
            });
        };
        if data.get().len() > Self::MAX_BYTES {
            return Err(EventError::TooLarge);
        }
        let subject = Subject::of(kind, &data)?;
        Ok(Self::unchecked(kind, data, subject, rights))
    }

    /// A record of the log, of any type, as an observer or a replay sees it.
    pub(crate) fn logged(kind: &str, data: Box<RawValue>) -> Self {
        let subject = Subject::of(kind, &data).unwrap_or_default();
        Self::unchecked(kind, data, subject, Kind::of(kind).rights().unwrap_or_default())
    }

    fn unchecked(kind: &str, data: Box<RawValue>, subject: Subject, rights: Rights) -> Self {
        // Nothing reads what is injected into a session that is over.
        let carries_injections = rights.inject && kind != Kind::SessionEnd;
        let kind = kind.to_owned();
        Self {
            kind,
            data,
            subject,
            rights,
            extra: None,
            carries_injections,
            carries_notices: true,
            terms: Terms::default(),
            time: None,
            branch: None,
        }
    }

    /// Whether the runtime has started again. A subagent's start, or the one that some runtimes
    /// report after a compaction, comes in the middle of a turn that is still going on.
    pub(crate) fn is_restart(&self) -> bool {
        #[derive(Deserialize)]
        struct Start {
            agent: Option<serde::de::IgnoredAny>,
            source: Option<serde_json::Value>,
        }
        let is_new = |start: Start| {
            start.agent.is_none() && start.source.is_none_or(|source| source != "compact")
        };
        self.kind == Kind::SessionStart && serde_json::from_str(self.data.get()).is_ok_and(is_new)
    }

    /// `{"type", "data"}`, with the decision if it has been made and is an objection.
    pub(crate) fn for_guest(&self, decision: Option<Decision>) -> String {
        let kind = json_text::string(&self.kind);
        let data = json_text::well_formed(self.data.get());
        let end = match decision.filter(|&decision| decision != Decision::Allow) {
            Some(decision) => &format!(r#","decision":{}}}"#, json_text::string(&decision)),
            None => "}",
        };
        [r#"{"type":"#, &kind, r#","data":"#, &data, end].concat()
    }

    /// The event's `type`. It compares equal to a [`Kind`].
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// The event's `data`, a JSON object.
    pub fn data(&self) -> &RawValue {
        &self.data
    }

    /// The event's data as the type for its kind, to match on.
    ///
    /// # Errors
    ///
    /// If a member that has a field is of another type.
    pub fn typed(&self) -> Result<Data, EventError> {
        Data::parse(&self.kind, &json_text::well_formed(self.data.get()))
            .map_err(|error| EventError::Malformed(format!("in its data, {error}")))
    }

    #[doc(hidden)]
    #[must_use]
    pub fn on(self, terms: Terms) -> Self {
        Self { terms, ..self }
    }

    /// For a runtime that cannot give the model text at this point: injections wait for a later event.
    #[must_use]
    pub fn without_injections(self) -> Self {
        Self { carries_injections: false, ..self }
    }

    /// For a runtime that cannot show a person anything at this point: notices wait for a later event.
    #[must_use]
    pub fn without_notices(self) -> Self {
        Self { carries_notices: false, ..self }
    }
}
