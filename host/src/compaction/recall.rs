//! The `recall` tool, by which a model finds what a compaction left out.

use std::sync::OnceLock;

use hookwell_registry::{Schema, ToolClass, ToolSpec};
use hookwell_session::compaction::Recall;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, Result};
use crate::Session;

const DESCRIPTION: &str = "Searches everything said so far in this conversation, including what \
    was compacted away. Give `query` to find messages, or `seq` to read one event in full.";

/// The host's own tools.
pub(crate) fn tools() -> crate::Result<Vec<ToolSpec>> {
    static RECALL: OnceLock<ToolSpec> = OnceLock::new();
    if let Some(spec) = RECALL.get() {
        return Ok(vec![spec.clone()]);
    }
    let schema = Schema::new(json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "query": {"type": "string", "description": "Words, numbers or identifiers to look for"},
            "seq": {"type": "integer", "minimum": 0, "description": "The event to read: the N of #N"},
            "offset": {"type": "integer", "minimum": 0, "description": "Where in that event to go on from"},
            "limit": {"type": "integer", "minimum": 1, "maximum": 50, "description": "The most matches; default 8"},
        },
    }))?;
    let spec = ToolSpec::new("recall", DESCRIPTION, ToolClass::Read, schema)?;
    Ok(vec![RECALL.get_or_init(|| spec).clone()])
}

/// Runs one of [`tools`].
pub(crate) fn call_tool(session: &Session, name: &str, input: &Value) -> Result<String> {
    if name != "recall" {
        return Err(crate::Error::NoTool(name.to_owned()).into());
    }
    Ok(session.recall(&Recall::deserialize(input).map_err(Error::RecallInput)?)?.to_string())
}
