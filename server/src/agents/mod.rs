//! The command-hook protocols of Claude Code, Codex and Gemini CLI.
