//! Tools that an extension offers to the model.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Result;

/// A tool to register at `activate`, for when the manifest cannot know it in advance.
#[derive(Debug, Clone, PartialEq)]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) input_schema: Value,
    pub(crate) class: String,
}

impl Tool {
    /// A tool of class `other`, whose input must match the JSON Schema.
    pub fn new(name: &str, description: &str, input_schema: Value) -> Self {
        let (name, description) = (name.to_owned(), description.to_owned());
        Self { name, description, input_schema, class: "other".to_owned() }
    }

    /// How gates see it: `shell`, `read`, `write`, `network` or `other`.
    pub fn class(self, class: &str) -> Self {
        Self { class: class.to_owned(), ..self }
    }
}

/// A call of one of the package's tools.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolCall {
    /// Which tool.
    pub name: String,
    /// Its arguments.
    pub input: Value,
}

impl ToolCall {
    /// The arguments as a type of your own.
    pub fn input_as<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.input).map_err(|error| format!("input: {error}").into())
    }
}

/// A tool's answer.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ToolOutput {
    /// Text, or any other JSON.
    pub output: Value,
    /// Whether the model should read it as a failure.
    pub is_error: bool,
}

impl ToolOutput {
    /// A success.
    pub fn ok(output: impl Into<Value>) -> Self {
        Self { output: output.into(), is_error: false }
    }

    /// A failure for the model to read. Unlike an `Err`, it does not count against the extension.
    pub fn error(message: impl Into<String>) -> Self {
        Self { output: Value::String(message.into()), is_error: true }
    }
}
