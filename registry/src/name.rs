//! Names of packages, of their versions, and the ways to ask for one.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use semver::{Version, VersionReq};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::{Error, Result};

/// The namespace of a name that gives none.
pub const LOCAL: &str = "local";
/// The namespace of the packages built into the binary.
pub(crate) const BUNDLED: &str = "hookwell";

const MAX_NAMESPACE_CHARS: usize = 64;
const MAX_NAME_CHARS: usize = 128;
const MAX_VERSION_BYTES: usize = 128;

/// Stores a type as its `Display` text, and reads it back through `FromStr`.
macro_rules! serde_as_text {
    ($($type:ty),+) => {$(
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(crate) use serde_as_text;

serde_as_text!(PackageName, PackageId, PackageRef);

/// `namespace/name`. Parsing supplies `local/` where it is left out.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageName(Arc<str>);

impl PackageName {
    /// Joins and checks the two parts.
    pub fn new(namespace: &str, name: &str) -> Result<Self> {
        check_namespace(namespace)?;
        let name: String = if name.is_ascii() { name.into() } else { name.nfc().collect() };
        let letter = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || is_combining_mark(c);
        if !is_word(&name, MAX_NAME_CHARS, letter) {
            let rule = "use 1 to 128 lower-case letters and digits, with - _ or . between them";
            return Err(Error::invalid("package name", &name, rule));
        }
        Ok(Self(format!("{namespace}/{name}").into()))
    }

    /// The part before the slash.
    pub fn namespace(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().0
    }

    /// The part after the slash.
    pub fn short(&self) -> &str {
        self.0.split_once('/').unwrap_or_default().1
    }

    /// The whole name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is in the namespace of the packages built into the binary.
    pub fn is_bundled(&self) -> bool {
        self.namespace() == BUNDLED
    }

    /// One version of this package.
    pub fn at(&self, version: &Version) -> PackageId {
        PackageId { name: self.clone(), version: version.clone() }
    }
}

/// Namespaces carry trust, so they are ASCII: no two look alike.
pub(crate) fn check_namespace(namespace: &str) -> Result<()> {
    if is_word(namespace, MAX_NAMESPACE_CHARS, |c| c.is_ascii_lowercase() || c.is_ascii_digit()) {
        return Ok(());
    }
    let rule = "use 1 to 64 lower-case ASCII letters and digits, with - _ or . between them";
    Err(Error::invalid("namespace", namespace, rule))
}

pub(crate) fn is_word(text: &str, most: usize, letter: impl Fn(char) -> bool) -> bool {
    text.starts_with(&letter)
        && text.ends_with(&letter)
        && text.chars().count() <= most
        && text.chars().all(|c| letter(c) || matches!(c, '-' | '_' | '.'))
}

impl FromStr for PackageName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (namespace, name) = text.split_once('/').unwrap_or((LOCAL, text));
        Self::new(namespace, name)
    }
}

impl fmt::Display for PackageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Reads a semantic version, with or without a leading `v`.
pub fn parse_version(text: &str) -> Result<Version> {
    let parsed = Version::parse(text.strip_prefix('v').unwrap_or(text)).ok();
    parsed.filter(|_| text.len() <= MAX_VERSION_BYTES).ok_or_else(|| {
        let rule = "write three numbers, as in 1.2.0 or 2.0.0-beta.1, in at most 128 characters";
        Error::invalid("version", text, rule)
    })
}

/// `namespace/name@version`: one published version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageId {
    /// The package.
    pub name: PackageName,
    /// Its version.
    pub version: Version,
}

impl FromStr for PackageId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, version) = text.split_once('@').ok_or_else(|| {
            Error::invalid("package version", text, "name the version too, as in notes@1.2.0")
        })?;
        Ok(Self { name: name.parse()?, version: parse_version(version)? })
    }
}

impl fmt::Display for PackageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

/// `PKG`, `PKG@1.2.0` (that version and no other) or `PKG@^1` (the highest that fits).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackageRef {
    name: PackageName,
    pub(crate) wanted: Wanted,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Wanted {
    Any,
    Exact(Version),
    Range(VersionReq),
}

impl PackageRef {
    /// The package.
    pub fn name(&self) -> &PackageName {
        &self.name
    }

    /// Whether it admits this version.
    pub fn matches(&self, version: &Version) -> bool {
        match &self.wanted {
            Wanted::Any => true,
            Wanted::Exact(exact) => exact == version,
            Wanted::Range(range) => range.matches(version),
        }
    }

    /// The version, if exactly one was named.
    pub fn version(&self) -> Option<&Version> {
        match &self.wanted {
            Wanted::Exact(version) => Some(version),
            _ => None,
        }
    }
}

impl From<PackageName> for PackageRef {
    fn from(name: PackageName) -> Self {
        Self { name, wanted: Wanted::Any }
    }
}

impl From<PackageId> for PackageRef {
    fn from(id: PackageId) -> Self {
        Self { name: id.name, wanted: Wanted::Exact(id.version) }
    }
}

impl FromStr for PackageRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let Some((name, wanted)) = text.split_once('@') else {
            return text.parse::<PackageName>().map(Self::from);
        };
        let wanted = match parse_version(wanted.strip_prefix('=').unwrap_or(wanted)) {
            Ok(version) => Wanted::Exact(version),
            Err(_) => Wanted::Range(wanted.parse().map_err(|_| {
                Error::invalid("version requirement", wanted, "write 1.2.0, ^1, ~1.2 or '>=1, <3'")
            })?),
        };
        Ok(Self { name: name.parse()?, wanted })
    }
}

impl fmt::Display for PackageRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.wanted {
            Wanted::Any => write!(f, "{}", self.name),
            Wanted::Exact(version) => write!(f, "{}@{version}", self.name),
            Wanted::Range(range) => write!(f, "{}@{range}", self.name),
        }
    }
}
