//! Where each runtime keeps its settings.

use std::env;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::ConnectError;
use crate::agents::{Protocol, Runtime};

/// Whose settings to use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Scope {
    /// The account's, which hold in every project.
    User,
    /// Those of the project in the working folder.
    Project,
}

/// The folders that the runtimes read their settings from.
#[derive(Debug, Clone)]
pub struct Places {
    pub(in crate::agents) claude_code: PathBuf,
    pub(in crate::agents) codex: PathBuf,
    gemini: PathBuf,
    pi: PathBuf,
    pub(in crate::agents) project: PathBuf,
}

impl Places {
    /// Finds them as the runtimes do: by their own variables, and otherwise in the home folder.
    pub fn from_environment() -> Result<Self, ConnectError> {
        let project = env::current_dir().map_err(ConnectError::io("find", Path::new(".")))?;
        let home = project.join(env::home_dir().ok_or(ConnectError::NoHome)?);
        let named = |variable| {
            let path = PathBuf::from(env::var_os(variable).filter(|value| !value.is_empty())?);
            Some(
                path.strip_prefix("~").map_or_else(|_| project.join(&path), |rest| home.join(rest)),
            )
        };
        // Codex resolves the links in its variable, and then trusts hooks by their file's path.
        let codex = named("CODEX_HOME").map(|path| path.canonicalize().unwrap_or(path));
        Ok(Self {
            claude_code: named("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
            codex: codex.unwrap_or_else(|| home.join(".codex")),
            gemini: named("GEMINI_CLI_HOME").unwrap_or_else(|| home.clone()).join(".gemini"),
            pi: named("PI_CODING_AGENT_DIR").unwrap_or_else(|| home.join(".pi").join("agent")),
            project,
        })
    }

    /// The file that holds a runtime's hooks, or the folder of the Pi extension.
    pub fn settings(&self, runtime: Runtime, scope: Scope) -> PathBuf {
        let (user, project, name) = match runtime {
            // The command names paths on this machine, so it goes where teammates do not get it.
            Runtime::Hooked(Protocol::ClaudeCode) if scope == Scope::Project => {
                (&self.claude_code, ".claude", "settings.local.json")
            }
            Runtime::Hooked(Protocol::ClaudeCode) => {
                (&self.claude_code, ".claude", "settings.json")
            }
            Runtime::Hooked(Protocol::Codex) => (&self.codex, ".codex", "hooks.json"),
            Runtime::Hooked(Protocol::Gemini) => (&self.gemini, ".gemini", "settings.json"),
            Runtime::Pi => (&self.pi, ".pi", "extensions/hookwell"),
        };
        match scope {
            Scope::User => user.join(name),
            Scope::Project => self.project.join(project).join(name),
        }
    }
}
