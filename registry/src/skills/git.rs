//! One commit of a repository, fetched with the user's own `git` and its credentials.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{Command, Stdio};

use super::SkillError;
use crate::Source;

/// `URL`, `URL#REF`, `URL#REF:FOLDER`, or a GitHub page `…/tree/REF/FOLDER`.
pub(super) struct GitUrl<'a> {
    url: &'a str,
    reference: &'a str,
    pub folder: &'a str,
}

impl<'a> GitUrl<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (url, fragment) = text.split_once('#').unwrap_or((text, ""));
        let scheme = url.split_once("://").map(|(scheme, _)| scheme);
        let scp =
            url.split_once(':').is_some_and(|(host, _)| host.contains('@') && !host.contains('/'));
        if !(scp || matches!(scheme, Some("https" | "http" | "ssh" | "git" | "file"))) {
            return None;
        }
        let page = url.split_once("/tree/").filter(|_| url.starts_with("https://github.com/"));
        let (url, (reference, folder)) = match page {
            Some((url, rest)) => (url, rest.split_once('/').unwrap_or((rest, ""))),
            None => (url, fragment.split_once(':').unwrap_or((fragment, ""))),
        };
        Some(Self { url, reference: if reference.is_empty() { "HEAD" } else { reference }, folder })
    }

    /// The URL without a token or password, to be shown and recorded.
    pub fn public(&self) -> String {
        Source::git(self.url, "").url.unwrap_or_default()
    }

    /// What a clone's folder would be called.
    pub fn name(&self) -> &str {
        let path = self.url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
        path.rsplit(['/', ':']).next().unwrap_or(path)
    }

    /// Checks the commit out in the empty folder `into`, and gives its hash.
    pub fn check_out(&self, into: &Path) -> Result<String, SkillError> {
        self.git(into, &["init", "--quiet", "--template="])?;
        self.git(
            into,
            &["fetch", "--quiet", "--depth=1", "--no-tags", "--", self.url, self.reference],
        )?;
        self.git(into, &["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
        self.git(into, &["rev-parse", "HEAD"])
    }

    fn git(&self, folder: &Path, arguments: &[&str]) -> Result<String, SkillError> {
        let mut git = Command::new("git");
        git.current_dir(folder).stdin(Stdio::null());
        // The bytes as committed, no hook run, and no waiting for ever on a stalled server.
        let settings = [
            "core.autocrlf=false",
            "core.hooksPath=/dev/null",
            "http.lowSpeedLimit=1",
            "http.lowSpeedTime=60",
        ];
        git.args(settings.into_iter().flat_map(|setting| ["-c", setting])).args(arguments);
        // Inside a git hook these name the user's own repository.
        for name in
            ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"]
        {
            git.env_remove(name);
        }
        if !io::stdin().is_terminal() {
            git.env("GIT_TERMINAL_PROMPT", "0");
        }
        let failed = |cause: String| SkillError::Git { url: self.public(), cause };
        let output = git.output().map_err(|error| failed(format!("cannot run git: {error}")))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr).replace(self.url, &self.public());
            return Err(failed(said.trim().replace('\n', "\n  ")));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}
