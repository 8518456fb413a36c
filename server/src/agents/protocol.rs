//! The events of each runtime's command hooks, and what they mean to Hookwell.

use std::fmt;

/// A runtime's command-hook protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// Anthropic's Claude Code.
    ClaudeCode,
    /// OpenAI's Codex CLI.
    Codex,
    /// Google's Gemini CLI.
    Gemini,
}

/// The point in an agent's work at which a hook fires.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Moment {
    SessionStart,
    SessionEnd,
    Prompt,
    BeforeModel,
    BeforeTool,
    /// A shell command written into a skill. It cannot be asked about or rewritten.
    BeforeSkillCommand,
    AfterTool,
    ToolFailed,
    Stop,
    SubagentStop,
    /// The turn ended in an error or an interrupt.
    Aborted,
    BeforeCompaction,
    AfterCompaction,
    FileChanged,
    /// Logged as a `custom.*` event.
    Other,
}

impl Moment {
    pub fn gates_a_call(self) -> bool {
        matches!(self, Self::BeforeTool | Self::BeforeSkillCommand)
    }
}

const CLAUDE_CODE: &[(&str, Moment)] = &[
    ("SessionStart", Moment::SessionStart),
    ("UserPromptSubmit", Moment::Prompt),
    ("PreToolUse", Moment::BeforeTool),
    ("PreSkillShellCommand", Moment::BeforeSkillCommand),
    ("PostToolUse", Moment::AfterTool),
    ("PostToolUseFailure", Moment::ToolFailed),
    ("Stop", Moment::Stop),
    ("StopFailure", Moment::Aborted),
    ("Interrupt", Moment::Aborted),
    ("SubagentStop", Moment::SubagentStop),
    ("PreCompact", Moment::BeforeCompaction),
    ("PostCompact", Moment::AfterCompaction),
    ("SessionEnd", Moment::SessionEnd),
];

const CODEX: &[(&str, Moment)] = &[
    ("SessionStart", Moment::SessionStart),
    ("UserPromptSubmit", Moment::Prompt),
    ("PreToolUse", Moment::BeforeTool),
    ("PostToolUse", Moment::AfterTool),
    ("Stop", Moment::Stop),
    ("Interrupt", Moment::Aborted),
    ("SubagentStop", Moment::SubagentStop),
    ("PreCompact", Moment::BeforeCompaction),
    ("PostCompact", Moment::AfterCompaction),
    ("SessionEnd", Moment::SessionEnd),
];

const GEMINI: &[(&str, Moment)] = &[
    ("SessionStart", Moment::SessionStart),
    ("BeforeAgent", Moment::Prompt),
    ("BeforeTool", Moment::BeforeTool),
    ("AfterTool", Moment::AfterTool),
    ("AfterAgent", Moment::Stop),
    ("PreCompress", Moment::BeforeCompaction),
    ("SessionEnd", Moment::SessionEnd),
];

impl Protocol {
    /// Its name on the command line and in events.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    /// The events that `connect` subscribes to.
    pub(super) fn events(self) -> &'static [(&'static str, Moment)] {
        match self {
            Self::ClaudeCode => CLAUDE_CODE,
            Self::Codex => CODEX,
            Self::Gemini => GEMINI,
        }
    }

    pub(super) fn moment(self, event: &str) -> Moment {
        match (self, event) {
            (Self::ClaudeCode, "FileChanged") => Moment::FileChanged,
            (Self::Gemini, "BeforeModel") => Moment::BeforeModel,
            _ => {
                let known = self.events().iter().find(|(name, _)| *name == event);
                known.map_or(Moment::Other, |(_, moment)| *moment)
            }
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        })
    }
}

/// `PreToolUse` as `pre_tool_use`, without anything but letters and digits.
pub(super) fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for letter in event.chars().filter(char::is_ascii_alphanumeric).take(40) {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
