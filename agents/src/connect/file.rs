//! Reading and replacing files that belong to someone else.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hookwell_common::{platform, text};
use serde::Serialize;

use super::ConnectError;

/// The largest settings file that is read.
pub const MAX_SETTINGS_BYTES: u64 = 4 << 20;

const BOM: &str = "\u{FEFF}";

/// A file as it was found.
#[derive(Debug, Clone)]
pub(crate) struct Found {
    pub path: PathBuf,
    contents: Option<String>,
}

impl Found {
    pub fn read(path: &Path) -> Result<Self, ConnectError> {
        let mut bytes = Vec::new();
        let read = File::open(path)
            .and_then(|file| file.take(MAX_SETTINGS_BYTES + 1).read_to_end(&mut bytes));
        let contents = match read {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(ConnectError::io("read", path)(error)),
            Ok(size) if size as u64 > MAX_SETTINGS_BYTES => {
                return Err(ConnectError::TooLarge { path: path.to_owned() });
            }
            Ok(_) => {
                text::decode(&bytes).map_err(|error| ConnectError::malformed(path, error))?;
                let utf16 = "it is UTF-16, which the agent cannot read; save the file as UTF-8";
                Some(String::from_utf8(bytes).map_err(|_| ConnectError::malformed(path, utf16))?)
            }
        };
        Ok(Self { path: path.to_owned(), contents })
    }

    pub fn exists(&self) -> bool {
        self.contents.is_some()
    }

    /// Its text without a byte order mark; empty if there is no file.
    pub fn text(&self) -> &str {
        let contents = self.contents.as_deref().unwrap_or_default();
        contents.strip_prefix(BOM).unwrap_or(contents)
    }

    /// The change, if it is one, that leaves `text` in the file, or no file.
    pub fn change_to(self, text: Option<String>) -> Option<FileChange> {
        let old = self.contents.as_deref().unwrap_or_default();
        let after = text.map(|text| {
            let only_crlf =
                old.contains('\n') && old.matches('\n').count() == old.matches("\r\n").count();
            let text =
                if only_crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text };
            if old.starts_with(BOM) { format!("{BOM}{text}") } else { text }
        });
        let action = match (&self.contents, &after) {
            (before, after) if before == after => return None,
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            _ => Action::Update,
        };
        Some(FileChange { path: self.path, action, before: self.contents, after })
    }
}

/// What happens to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// It is new.
    Create,
    /// It is edited.
    Update,
    /// It goes.
    Delete,
}

/// One file's part in a plan.
#[derive(Debug, Serialize)]
pub struct FileChange {
    /// The file.
    pub path: PathBuf,
    /// What happens to it.
    pub action: Action,
    #[serde(skip)]
    before: Option<String>,
    #[serde(skip)]
    after: Option<String>,
}

impl FileChange {
    /// The change as a unified diff, with no context: settings can hold secrets.
    pub fn diff(&self) -> String {
        let [before, after] = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or(""));
        let [before, after] = [before, after].map(|text| text.replace("\r\n", "\n"));
        hookwell_common::diff::unified(&before, &after, 0)
    }

    pub(super) fn check_unchanged(&self) -> Result<(), ConnectError> {
        if Found::read(&self.path)?.contents == self.before {
            return Ok(());
        }
        Err(ConnectError::Changed { path: self.path.clone() })
    }

    /// A new file that `is_shared` can be read by every account.
    pub(super) fn apply(&self, is_shared: bool) -> Result<(), ConnectError> {
        let Some(text) = &self.after else {
            return fs::remove_file(&self.path).map_err(ConnectError::io("remove", &self.path));
        };
        self.write(text, is_shared).map_err(ConnectError::io("write", &self.path))
    }

    fn write(&self, text: &str, is_shared: bool) -> io::Result<()> {
        if self.before.is_none() && !self.path.is_symlink() {
            let create =
                if is_shared { platform::create_public } else { platform::replace_private };
            return create(&self.path, text.as_bytes());
        }
        // People keep settings in a repository of dotfiles, behind a link that must stay one.
        let target = self.path.canonicalize()?;
        let permissions = fs::metadata(&target)?.permissions();
        if permissions.readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is marked read-only"));
        }
        platform::replace_private(&target, text.as_bytes())?;
        fs::set_permissions(&target, permissions)
    }
}

impl FileChange {
    /// Applies a change to one of the user's own files, by itself.
    pub(super) fn make(&self) -> Result<(), ConnectError> {
        self.check_unchanged().and_then(|()| self.apply(false))
    }
}
