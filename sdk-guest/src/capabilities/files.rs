//! Files inside granted folders. A relative path starts at the session's working folder.

use crate::{Refusal, host};

/// A file or folder in a listing.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its name, without the folder.
    pub name: String,
    /// Whether it is a folder.
    pub is_folder: bool,
    /// A file's size in bytes.
    pub size: u64,
}

/// A file's bytes. Needs `read:FOLDER` or `write:FOLDER`.
pub fn read(path: &str) -> Result<Vec<u8>, Refusal> {
    host::read(path)
}

/// A UTF-8 file's text. Needs `read:FOLDER` or `write:FOLDER`.
pub fn read_to_string(path: &str) -> Result<String, Refusal> {
    String::from_utf8(read(path)?).map_err(|_| Refusal::Invalid(format!("{path} is not UTF-8")))
}

/// What a folder holds. Needs `read:FOLDER` or `write:FOLDER`.
pub fn entries(path: &str) -> Result<Vec<Entry>, Refusal> {
    host::entries(path)
}

/// Replaces a file, making the folders above it. Needs `write:FOLDER`.
///
/// The write stays even if the call then fails.
pub fn write(path: &str, contents: impl AsRef<[u8]>) -> Result<(), Refusal> {
    host::write(path, contents.as_ref())
}

/// Removes a file. Needs `write:FOLDER`.
pub fn remove(path: &str) -> Result<(), Refusal> {
    host::remove(path)
}
