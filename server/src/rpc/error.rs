//! A failed request, as its caller sees it.

use std::fmt::Display;

use hookwell::{Fault, FaultKind};
use serde::Serialize;
use serde_json::{Map, Value};

pub(super) type Result<T> = std::result::Result<T, Error>;

/// The JSON-RPC codes. Each cause has a finer name in `data.code`.
#[derive(Debug, Clone, Copy)]
pub(super) enum Code {
    Parse = -32700,
    Request = -32600,
    Method = -32601,
    Invalid = -32602,
    Internal = -32603,
    TooLarge = -32001,
    NotFound = -32002,
    Refused = -32003,
    Conflict = -32004,
    Integrity = -32005,
    Unavailable = -32006,
    Forbidden = -32007,
    Version = -32008,
    Cancelled = -32800,
}

impl Code {
    pub const ALL: [Self; 14] = {
        use Code::*;
        [
            Parse,
            Request,
            Method,
            Invalid,
            Internal,
            TooLarge,
            NotFound,
            Refused,
            Conflict,
            Integrity,
            Unavailable,
            Forbidden,
            Version,
            Cancelled,
        ]
    };

    pub fn kind(self) -> &'static str {
        match self {
            Self::Parse => "parse",
            Self::Request => "request",
            Self::Method => "method",
            Self::Invalid => "invalid",
            Self::Internal => "internal",
            Self::TooLarge => "too_large",
            Self::NotFound => "not_found",
            Self::Refused => "refused",
            Self::Conflict => "conflict",
            Self::Integrity => "integrity",
            Self::Unavailable => "unavailable",
            Self::Forbidden => "forbidden",
            Self::Version => "version",
            Self::Cancelled => "cancelled",
        }
    }
}

impl From<FaultKind> for Code {
    fn from(kind: FaultKind) -> Self {
        match kind {
            FaultKind::Invalid => Self::Invalid,
            FaultKind::TooLarge => Self::TooLarge,
            FaultKind::NotFound => Self::NotFound,
            FaultKind::Refused => Self::Refused,
            FaultKind::Conflict => Self::Conflict,
            FaultKind::Integrity => Self::Integrity,
            FaultKind::Unavailable => Self::Unavailable,
            _ => Self::Internal,
        }
    }
}

#[derive(Debug, Serialize, schemars::JsonSchema)]
#[schemars(rename = "RpcError")]
pub(super) struct Error {
    #[serde(serialize_with = "number")]
    #[schemars(with = "i32")]
    pub code: Code,
    /// The cause and the fix.
    pub message: String,
    /// `code` is a stable name for the cause, and `kind` for the number.
    data: Box<Map<String, Value>>,
}

fn number<S: serde::Serializer>(code: &Code, out: S) -> std::result::Result<S::Ok, S::Error> {
    out.serialize_i32(*code as i32)
}

impl Error {
    pub fn new(code: impl Into<Code>, name: &'static str, message: impl Display) -> Self {
        let code = code.into();
        let data = [("code", name), ("kind", code.kind())];
        let data = data.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect();
        Self { code, message: message.to_string(), data: Box::new(data) }
    }

    pub fn params(message: impl Display) -> Self {
        Self::new(Code::Invalid, "invalid_params", message)
    }

    pub fn cancelled() -> Self {
        Self::new(Code::Cancelled, "cancelled", "the request was cancelled")
    }

    pub fn stopping() -> Self {
        Self::new(Code::Unavailable, "stopping", "the server is stopping; connect again")
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(Code::Internal, "internal", format!("{cause}\n  this is a bug in Hookwell"))
    }

    /// Adds a member to `data`.
    pub fn with(mut self, key: &str, value: &impl Serialize) -> Self {
        if let Ok(value) = serde_json::to_value(value) {
            self.data.insert(key.to_owned(), value);
        }
        self
    }
}

impl<E: Fault> From<E> for Error {
    fn from(fault: E) -> Self {
        Self::new(fault.kind(), fault.code(), fault)
    }
}
