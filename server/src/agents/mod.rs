//! Command-line agents: their hook protocols, and the settings that connect them to Hookwell.

pub mod connect;
pub mod doctor;
pub mod hook;
mod protocol;

use std::fmt;

use serde::Serialize;

pub use protocol::Protocol;

/// An agent runtime that Hookwell can be connected to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Runtime {
    /// One that runs a command for each event.
    Hooked(Protocol),
    /// Pi, which loads an extension.
    Pi,
}

impl Runtime {
    /// Every runtime.
    pub const ALL: &[Self] = &[
        Self::Hooked(Protocol::ClaudeCode),
        Self::Hooked(Protocol::Codex),
        Self::Hooked(Protocol::Gemini),
        Self::Pi,
    ];

    /// Its name on the command line and in events.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hooked(protocol) => protocol.name(),
            Self::Pi => "pi",
        }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hooked(protocol) => protocol.fmt(formatter),
            Self::Pi => formatter.write_str("Pi"),
        }
    }
}

impl Serialize for Runtime {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
