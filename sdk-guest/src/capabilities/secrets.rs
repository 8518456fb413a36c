//! Secrets, of which a guest only ever holds a handle.

use crate::{Refusal, host};

/// A handle to give to [`Request::bearer`](crate::http::Request::bearer). It cannot be read.
#[derive(Debug)]
pub struct Secret(pub(crate) host::Secret);

/// Needs the grant `secret:NAME`.
pub fn open(name: &str) -> Result<Secret, Refusal> {
    host::open_secret(name).map(Secret)
}
