//! One commit of a repository, fetched with the user's own `git` and its credentials.

use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::SkillError;
use crate::{Error, Source};

/// For the download, and again for the files that it holds.
const MAX_BYTES: u64 = 1 << 30;
/// What each file or folder counts besides its size.
const ENTRY_BYTES: u64 = 4 << 10;
/// A server can have git print without end.
const MAX_SAID_BYTES: usize = 256 << 10;
const POLL: Duration = Duration::from_millis(50);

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
        self.fetch(into)?;
        self.check_files_fit(into)?;
        self.git(into, &["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
        self.git(into, &["rev-parse", "HEAD"])
    }

    /// Git has no limit of its own, so the folder is watched while it fills.
    fn fetch(&self, into: &Path) -> Result<(), SkillError> {
        // Helpers that outlive a killed git end at their next line of progress, which nobody reads.
        let arguments =
            ["fetch", "--progress", "--depth=1", "--no-tags", "--", self.url, self.reference];
        let mut git = self.start(into, &arguments)?;
        let (pieces, mut said) = (pieces_of(git.stderr.take()), Vec::new());
        let pieces = pieces.map_err(|error| self.cannot_run(error))?;
        loop {
            let piece = pieces.recv_timeout(POLL);
            if bytes_under(into) > MAX_BYTES {
                return Err(self.stop(git, "the download"));
            }
            match piece {
                Ok(piece) if said.len() < MAX_SAID_BYTES => said.extend(piece),
                Err(RecvTimeoutError::Disconnected) => break,
                _ => {}
            }
        }
        let status = git.wait().map_err(|error| self.cannot_run(error))?;
        if status.success() { Ok(()) } else { Err(self.refused(&said)) }
    }

    /// A few bytes of trees can name one file a billion times, so they are added up beforehand.
    fn check_files_fit(&self, folder: &Path) -> Result<(), SkillError> {
        let listing = ["ls-tree", "-r", "-t", "--long", "FETCH_HEAD"];
        let (mut git, mut total) = (self.start(folder, &listing)?, 0_u64);
        for line in git.stdout.take().into_iter().flat_map(|out| BufReader::new(out).lines()) {
            let line = line.map_err(|error| self.cannot_run(error))?;
            // A folder's size is a dash.
            let size = line.split_whitespace().nth(3).and_then(|size| size.parse().ok());
            total = total.saturating_add(size.unwrap_or(0)).saturating_add(ENTRY_BYTES);
            if total > MAX_BYTES {
                return Err(self.stop(git, "the checkout"));
            }
        }
        self.finish(git).map(drop)
    }

    fn git(&self, folder: &Path, arguments: &[&str]) -> Result<String, SkillError> {
        self.finish(self.start(folder, arguments)?)
    }

    fn start(&self, folder: &Path, arguments: &[&str]) -> Result<Child, SkillError> {
        let mut git = Command::new("git");
        git.current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let settings = [
            // The bytes as committed, no hook run, and no waiting for ever on a stalled server.
            "core.autocrlf=false",
            "core.hooksPath=/dev/null",
            "http.lowSpeedLimit=1",
            "http.lowSpeedTime=60",
            // The download stays one file, and listings are ASCII.
            "fetch.unpackLimit=1",
            "core.quotePath=true",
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
        git.spawn().map_err(|error| self.cannot_run(error))
    }

    fn finish(&self, git: Child) -> Result<String, SkillError> {
        let output = git.wait_with_output().map_err(|error| self.cannot_run(error))?;
        if !output.status.success() {
            return Err(self.refused(&output.stderr));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    fn stop(&self, mut git: Child, what: &str) -> SkillError {
        // It may have ended by itself.
        let _ = git.kill().and_then(|()| git.wait());
        let limit = format!("{} GiB\n  clone it yourself, and give the folder", MAX_BYTES >> 30);
        Error::too_large(format!("{what} of {}", self.public()), limit).into()
    }

    fn cannot_run(&self, error: io::Error) -> SkillError {
        SkillError::Git { url: self.public(), cause: format!("cannot run git: {error}") }
    }

    fn refused(&self, said: &[u8]) -> SkillError {
        let said = String::from_utf8_lossy(said).replace(self.url, &self.public());
        // As a terminal would show it: a line of progress is drawn over the one before.
        let lines: Vec<_> = said.trim().lines().filter_map(|it| it.rsplit('\r').next()).collect();
        SkillError::Git { url: self.public(), cause: lines.join("\n  ") }
    }
}

/// What git says, as it says it. The pipe closes with the first piece that nobody takes.
fn pieces_of(mut pipe: Option<ChildStderr>) -> io::Result<Receiver<Vec<u8>>> {
    let (sender, pieces) = mpsc::sync_channel(0);
    thread::Builder::new().spawn(move || {
        let mut piece = [0; 4096];
        while let Some(Ok(read @ 1..)) = pipe.as_mut().map(|pipe| pipe.read(&mut piece))
            && sender.send(piece[..read].to_vec()).is_ok()
        {}
    })?;
    Ok(pieces)
}

fn bytes_under(folder: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.metadata().ok()?.len())).sum()
}
