//! Real Pi, run offline with an empty environment and a temporary home.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Ran, checkout, tool};

pub struct Pi {
    pub package: PathBuf,
    pub home: tempfile::TempDir,
}

impl Pi {
    pub fn installed() -> Option<Self> {
        Some(Self { package: tool("HOOKWELL_TEST_PI")?, home: tempfile::tempdir().unwrap() })
    }

    pub fn node(&self, script: &Path) -> Command {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let node = std::env::split_paths(&path)
            .map(|folder| folder.join("node"))
            .find(|node| node.is_file());
        let mut command = Command::new(node.expect("Node.js is on the PATH"));
        command.arg(script).env_clear().env("HOME", self.home.path()).env("PI_OFFLINE", "1");
        command.env("PI_CODING_AGENT_DIR", self.home.path()).current_dir(self.home.path());
        command
    }

    /// Runs one of the verbs of `pi.mjs`.
    pub fn ask(&self, verb: &str, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Vec<Value> {
        let mut command = self.node(&checkout("tests/e2e/context/pi.mjs"));
        Ran::of(command.arg(&self.package).arg(verb).args(arguments), b"").expect(0).lines()
    }
}
