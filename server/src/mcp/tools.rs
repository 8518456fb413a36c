//! The packages' tools, and two of our own for skills.

use hookwell::journal::text::printable;
use hookwell::registry::{ToolClass, TrustLevel};
use hookwell::{Error, Fault, ToolCall, ToolResult};
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, Tool, ToolAnnotations, object};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Server, is_callers_mistake, refusal};
use crate::rpc::Principal;

const SEARCH: &str = "skill_search";
const READ: &str = "skill_read";
const SEARCH_HITS: usize = 10;
/// The listing goes in a tool's description, which clients cut short at about 2,000 characters.
const LISTING_CHARACTERS: usize = 1_800;

#[derive(Deserialize)]
struct Search {
    query: String,
}

#[derive(Deserialize)]
struct Read {
    name: String,
    file: Option<String>,
}

impl Server {
    pub(super) fn tools(&self) -> Result<Vec<Tool>, ErrorData> {
        let mut own = self.0.host.tools().map_err(refusal)?;
        // `recall` searches the session, and one that holds only these calls has nothing to find.
        own.retain(|tool| tool.package != "hookwell" || self.0.named.is_some());
        // A package states its own class, so `readOnlyHint`, which skips a client's prompt, is
        // passed on only for a key that the admin trusts.
        let offer = |tool: hookwell::Tool| {
            let vouched = tool.trust != TrustLevel::Untrusted;
            let hints = ToolAnnotations::new().read_only(vouched && tool.class == ToolClass::Read);
            Tool::new(tool.name, tool.description, object(tool.input_schema))
                .with_annotations(hints)
        };
        let mut tools: Vec<_> = own.into_iter().map(offer).collect();

        let listing = self.0.host.skills().preview(LISTING_CHARACTERS).map_err(refusal)?.text;
        if !listing.is_empty() {
            let text = |description| json!({"type": "string", "description": description});
            let search = json!({"type": "object", "required": ["query"], "properties": {"query": text("What the task is about")}});
            let properties = json!({"name": text("The skill"), "file": text("A path inside it; by default its instructions")});
            let read = json!({"type": "object", "required": ["name"], "properties": properties});
            let reading = format!(
                "Read a skill's instructions before a task that it fits, or one of its files.\n{listing}"
            );
            let skills = [
                Tool::new(SEARCH, "Find skills by what they do.", object(search)),
                Tool::new(READ, reading, object(read)),
            ];
            tools.extend(
                skills.map(|tool| tool.with_annotations(ToolAnnotations::new().read_only(true))),
            );
        }
        Ok(tools)
    }

    /// `None` if `name` is not one of the tools for skills.
    pub(super) fn call_skill_tool(
        &self,
        principal: &Principal,
        name: &str,
        input: &Value,
    ) -> Option<Result<CallToolResult, ErrorData>> {
        let called = match name {
            SEARCH => Search::deserialize(input).map(|search| self.search(&search)),
            READ => Read::deserialize(input).map(|read| self.read(principal, &read)),
            _ => return None,
        };
        Some(
            called.unwrap_or_else(|error| {
                Ok(failure(format!("the input of {name} is wrong: {error}")))
            }),
        )
    }

    fn search(&self, search: &Search) -> Result<CallToolResult, ErrorData> {
        let hits = self.0.host.skills().search(&search.query, SEARCH_HITS).map_err(refusal)?;
        let hits: Vec<_> = hits
            .iter()
            .map(|hit| json!({"name": hit.name, "description": hit.description}))
            .collect();
        Ok(CallToolResult::structured(json!({"skills": hits})))
    }

    fn read(&self, principal: &Principal, read: &Read) -> Result<CallToolResult, ErrorData> {
        let session = self.session(principal).map_err(refusal)?;
        let skill = match session.read_skill(&read.name, read.file.as_deref()) {
            Ok(skill) => skill,
            Err(error) => return for_the_model(error),
        };
        let mut content = vec![ContentBlock::text(skill.text)];
        if read.file.is_none() && !skill.files.is_empty() {
            content
                .push(ContentBlock::text(format!("Files in this skill: {}", json!(skill.files))));
        }
        Ok(CallToolResult::success(content))
    }

    pub(super) fn call_sandboxed(
        &self,
        principal: &Principal,
        call: ToolCall,
    ) -> Result<CallToolResult, ErrorData> {
        match self.session(principal).map_err(refusal)?.call_tool(call) {
            Ok(result) => Ok(translate(result)),
            Err(error @ Error::NoTool(_)) => Err(refusal(error)),
            Err(error) => for_the_model(error),
        }
    }
}

/// A mistake in a call is a result, so that the model sees it and can try again.
fn for_the_model(error: impl Fault) -> Result<CallToolResult, ErrorData> {
    if is_callers_mistake(&error) { Ok(failure(error.to_string())) } else { Err(refusal(error)) }
}

fn failure(text: String) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text)])
}

fn translate(result: ToolResult) -> CallToolResult {
    let mut translated = match result.output {
        Value::String(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
        output @ Value::Object(_) => CallToolResult::structured(output),
        output => CallToolResult::success(vec![ContentBlock::text(output.to_string())]),
    };
    translated.is_error = Some(result.is_error);
    for outcome in result.before.into_iter().chain(result.after) {
        translated.content.extend(outcome.inject.into_iter().map(ContentBlock::text));
        // A result reaches the model, and these are for people.
        for notice in outcome.notices {
            tracing::warn!("{}: {}", notice.extension, printable(&notice.text));
        }
    }
    translated
}
