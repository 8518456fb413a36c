use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{Fault, FaultKind, MAX_LINE_BYTES, Verification};

pub(crate) type Result<T, E = JournalError> = std::result::Result<T, E>;

/// Why a log could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what its fields are")]
pub enum JournalError {
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("cannot read or write the copy of the log: {0}")]
    Stream(#[source] io::Error),
    #[error("{server} cannot be used: {reason}")]
    Server { server: String, reason: String },
    #[error(
        "{server} refused the login: {reason}\n  check the user and password in the storage URL"
    )]
    Login { server: String, reason: String },
    #[error("the copy at {location} differs from the original, which was left where it is")]
    BadCopy { location: String },
    #[error("the storage URL is not valid: {0}")]
    BadUrl(String),
    #[error("another writer has held {location} for more than {waited:.1?}\n  try again")]
    Busy { location: String, waited: Duration },
    #[error("there is no log at {location}")]
    Missing { location: String },
    #[error("there is already a log at {location}")]
    Exists { location: String },
    #[error("{location} is {verification}")]
    Damaged { location: String, verification: Box<Verification> },
    #[error("a line of {bytes} bytes is over the log's limit of {} MiB", MAX_LINE_BYTES >> 20)]
    TooLarge { bytes: usize },
    #[error("not a valid log line: {0}")]
    BadEntry(String),
    #[error("{what} has format {found}, which this release cannot read\n  upgrade Hookwell")]
    NewerFormat { what: String, found: u64 },
    #[error("{what} is not an Ed25519 key: {reason}")]
    BadKey { what: String, reason: String },
}

impl JournalError {
    /// For `map_err`: says what could not be done to which path.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    /// Takes back one of our own errors that travelled through `io::Read`.
    pub(crate) fn stream(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Stream)
    }
}

impl Fault for JournalError {
    fn kind(&self) -> FaultKind {
        match self {
            Self::Io { .. } | Self::Stream(_) | Self::Server { .. } | Self::Busy { .. } => {
                FaultKind::Unavailable
            }
            Self::Missing { .. } => FaultKind::NotFound,
            Self::Exists { .. } => FaultKind::Conflict,
            Self::Damaged { .. } | Self::BadCopy { .. } => FaultKind::Integrity,
            Self::TooLarge { .. } => FaultKind::TooLarge,
            Self::BadEntry(_) | Self::BadKey { .. } | Self::BadUrl(_) => FaultKind::Invalid,
            Self::NewerFormat { .. } | Self::Login { .. } => FaultKind::Refused,
        }
    }

    fn code(&self) -> &'static str {
        match self {
            Self::Io { .. } | Self::Stream(_) => "io",
            Self::Server { .. } => "storage_unavailable",
            Self::Login { .. } => "storage_login",
            Self::BadCopy { .. } => "bad_copy",
            Self::BadUrl(_) => "bad_storage_url",
            Self::Busy { .. } => "log_busy",
            Self::Missing { .. } => "log_missing",
            Self::Exists { .. } => "log_exists",
            Self::Damaged { .. } => "log_damaged",
            Self::TooLarge { .. } => "line_too_large",
            Self::BadEntry(_) => "bad_entry",
            Self::NewerFormat { .. } => "newer_format",
            Self::BadKey { .. } => "bad_key",
        }
    }
}
