//! The admin's secrets, each bound to the hosts that it may be sent to.

mod redact;
mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, io};

use hookwell_journal::{Fault, FaultKind, platform};
use parking_lot::Mutex;
use reqwest::header::HeaderValue;
use serde::{Deserialize, Serialize};
use url::Url;

pub(crate) use redact::Redactor;
pub use source::SecretSource;
use source::{MAX_BYTES, MIN_BYTES, Stored};

use crate::capabilities::HostPattern;

const FORMAT: u32 = 1;
/// Commands often print tokens that expire.
const COMMAND_VALUE_LIFE: Duration = Duration::from_secs(300);

/// Why a secret could not be set or used. No message holds a value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its case is")]
pub enum SecretError {
    #[error("{0:?} cannot name a secret\n  use 1 to 64 letters, digits, `_`, `-` and `.`")]
    Name(String),
    #[error("{0:?} is not a host\n  write it as api.example.com, *.example.com or 127.0.0.1:8080")]
    Host(String),
    #[error(
        "the value of the secret {name} must have {MIN_BYTES} to {MAX_BYTES} bytes\n  a shorter one could not be told from ordinary text"
    )]
    Size { name: String },
    #[error("there is no secret {0}\n  to see those that are set: hookwell secret list")]
    Missing(String),
    #[error("the secret {name} has no value: {cause}")]
    Unavailable { name: String, cause: String },
    #[error("other accounts can read {}\n  to fix it: chmod 600 {path:?}", path.display())]
    Exposed { path: PathBuf },
    #[error("{} is not a file of secrets in format {FORMAT}\n  upgrade Hookwell, restore the file, or remove it and set the secrets again", .0.display())]
    Unreadable(PathBuf),
    #[error("cannot use {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

impl Fault for SecretError {
    fn kind(&self) -> FaultKind {
        match self {
            Self::Name(_) | Self::Host(_) | Self::Size { .. } | Self::Unreadable(_) => {
                FaultKind::Invalid
            }
            Self::Missing(_) => FaultKind::NotFound,
            Self::Exposed { .. } => FaultKind::Refused,
            Self::Unavailable { .. } | Self::Io { .. } => FaultKind::Unavailable,
        }
    }

    fn code(&self) -> &'static str {
        "secret"
    }
}

/// A secret, without its value.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SecretInfo {
    /// What a manifest asks for it by.
    pub name: String,
    /// `value`, `environment` or `command`.
    pub source: &'static str,
    /// Where it may be sent.
    pub hosts: Vec<String>,
}

/// A value on its way into a request.
pub(crate) struct Secret {
    value: String,
    hosts: Vec<String>,
}

impl Secret {
    pub(crate) fn is_bound_to(&self, url: &Url) -> bool {
        self.hosts.iter().filter_map(|host| HostPattern::parse(host)).any(|host| host.covers(url))
    }

    pub(crate) fn header(&self, prefix: &str) -> Option<HeaderValue> {
        let mut value = HeaderValue::try_from(format!("{prefix}{}", self.value)).ok()?;
        value.set_sensitive(true);
        Some(value)
    }
}

#[derive(Default, Serialize, Deserialize)]
struct File {
    format: u32,
    secrets: BTreeMap<String, Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    source: Stored,
    hosts: Vec<String>,
}

#[derive(Default)]
struct Known {
    /// Of the file as it was read; none while there is no file.
    stamp: Option<(u64, SystemTime)>,
    entries: BTreeMap<String, Entry>,
    printed: BTreeMap<String, (String, Instant)>,
    redactor: Option<Arc<Redactor>>,
}

/// The secrets of one home, from [`Host::secrets`](crate::Host::secrets). Values go in, and come
/// out only into requests. A change reaches running hosts at their next event.
pub struct Vault {
    path: PathBuf,
    known: Mutex<Known>,
}

type Result<T> = std::result::Result<T, SecretError>;

impl Vault {
    pub(crate) fn new(home: &Path) -> Self {
        Self { path: home.join("secrets.json"), known: Mutex::default() }
    }

    /// Sets or replaces a secret. With no `hosts` it is sent nowhere, and only kept out of logs.
    pub fn set(&self, name: &str, source: SecretSource, hosts: &[String]) -> Result<()> {
        let is_plain =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        if !is_plain || !(1..=64).contains(&name.len()) {
            return Err(SecretError::Name(name.to_owned()));
        }
        if let Some(host) = hosts.iter().find(|host| HostPattern::parse(host).is_none()) {
            return Err(SecretError::Host(host.clone()));
        }
        let source = match Stored::from(source) {
            value @ Stored::Value(_) => Stored::Value(value.fetch(name)?),
            other => other,
        };
        self.edit(|secrets| {
            secrets.insert(name.to_owned(), Entry { source, hosts: hosts.to_vec() });
            Ok(())
        })
    }

    /// Forgets a secret.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.edit(|secrets| {
            secrets.remove(name).map(drop).ok_or_else(|| SecretError::Missing(name.to_owned()))
        })
    }

    /// Every secret, by name.
    pub fn list(&self) -> Result<Vec<SecretInfo>> {
        let info = |(name, entry): (String, Entry)| SecretInfo {
            name,
            source: entry.source.kind(),
            hosts: entry.hosts,
        };
        Ok(self.read()?.secrets.into_iter().map(info).collect())
    }

    pub(crate) fn has(&self, name: &str) -> Result<bool> {
        Ok(self.known()?.entries.contains_key(name))
    }

    pub(crate) fn reveal(&self, name: &str) -> Result<Secret> {
        let (entry, printed) = {
            let known = self.known()?;
            (known.entries.get(name).cloned(), known.printed.get(name).cloned())
        };
        let Entry { source, hosts } = entry.ok_or_else(|| SecretError::Missing(name.to_owned()))?;
        if let Some((value, _)) = printed.filter(|(_, at)| at.elapsed() < COMMAND_VALUE_LIFE) {
            return Ok(Secret { value, hosts });
        }
        let value = source.fetch(name)?;
        if let Stored::Command(_) = source {
            let mut known = self.known.lock();
            known.printed.insert(name.to_owned(), (value.clone(), Instant::now()));
            known.redactor = None;
        }
        Ok(Secret { value, hosts })
    }

    /// For every value that is known without running a command.
    pub(crate) fn redactor(&self) -> Result<Arc<Redactor>> {
        let mut known = self.known()?;
        if let Some(redactor) = &known.redactor {
            return Ok(redactor.clone());
        }
        let value = |name: &String, entry: &Entry| match entry.source {
            Stored::Command(_) => known.printed.get(name).map(|(value, _)| value.clone()),
            _ => entry.source.fetch(name).ok(),
        };
        let values: Vec<_> = known
            .entries
            .iter()
            .filter_map(|(name, entry)| Some((name, value(name, entry)?)))
            .collect();
        let redactor =
            Redactor::new(values.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        let redactor = redactor.map_err(|error| self.io(io::Error::other(error)))?;
        Ok(known.redactor.insert(Arc::new(redactor)).clone())
    }

    fn known(&self) -> Result<parking_lot::MutexGuard<'_, Known>> {
        let stamp = match fs::metadata(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            found => Some(
                found
                    .and_then(|file| Ok((file.len(), file.modified()?)))
                    .map_err(|error| self.io(error))?,
            ),
        };
        let mut known = self.known.lock();
        if known.stamp != stamp {
            *known = Known { stamp, entries: self.read()?.secrets, ..Known::default() };
        }
        Ok(known)
    }

    fn read(&self) -> Result<File> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(File::default()),
            read => read.map_err(|error| self.io(error))?,
        };
        if platform::is_open_to_others(&fs::metadata(&self.path).map_err(|error| self.io(error))?) {
            return Err(SecretError::Exposed { path: self.path.clone() });
        }
        // The parser's own message could quote a value.
        let file = serde_json::from_slice::<File>(&bytes).ok().filter(|file| file.format == FORMAT);
        file.ok_or_else(|| SecretError::Unreadable(self.path.clone()))
    }

    fn edit(&self, change: impl FnOnce(&mut BTreeMap<String, Entry>) -> Result<()>) -> Result<()> {
        let lock = self.path.with_extension("lock");
        let _held = platform::hold_lock(&lock).map_err(|error| self.io(error))?;
        let mut secrets = self.read()?.secrets;
        change(&mut secrets)?;
        let file = crate::json_text::raw(&File { format: FORMAT, secrets });
        platform::replace_private(&self.path, file.get().as_bytes())
            .map_err(|error| self.io(error))?;
        *self.known.lock() = Known::default();
        Ok(())
    }

    fn io(&self, source: io::Error) -> SecretError {
        SecretError::Io { path: self.path.clone(), source }
    }
}
