//! Signed, versioned skills, extensions and prompts, with trust levels and rollback.

mod activation;
mod admission;
mod blobs;
mod capability;
mod digest;
mod document;
mod error;
mod files;
mod key;
mod listing;
mod manifest;
mod name;
mod package;
pub mod prompts;
mod schema;
pub mod skills;
mod source;
mod spec;
mod trust;

pub use activation::Activation;
pub use admission::{Admission, Bundled, Described};
pub use capability::{Capability, Grant, TrustLevel};
pub use digest::Digest;
pub use error::{Error, Result};
pub use files::{File, Files};
pub use key::{PublicKey, Purpose, Signature, SigningKey};
pub use listing::FileEntry;
pub use manifest::{HOST_API, Manifest};
pub use name::{LOCAL, PackageId, PackageName, PackageRef, parse_version};
pub use package::VerifiedPackage;
pub use schema::{Schema, Violation};
pub use semver::{Version, VersionReq};
pub use source::Source;
pub use spec::{HookSpec, Kind, Limits, OnFailure, Role, ToolClass, ToolSpec};
pub use trust::{Binding, TrustTable};
