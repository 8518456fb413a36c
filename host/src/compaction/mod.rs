//! Compaction, as a host runs it.

#[derive(Default)]
pub(crate) struct Slot;

pub(crate) fn after_dispatch(_: &crate::Session, _: &str, _: &crate::Outcome) {}

/// The tools that the host itself brings.
pub(crate) fn tools() -> crate::Result<Vec<hookwell_registry::ToolSpec>> {
    Ok(Vec::new())
}

pub(crate) fn call_tool(
    _: &crate::Session,
    name: &str,
    _: &serde_json::Value,
) -> crate::Result<String> {
    Err(crate::Error::NoTool(name.to_owned()))
}
