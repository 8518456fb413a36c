//! The package's own key-value map on the current branch. It needs no grant.
//!
//! Changes commit with a successful call, survive a restart, and follow a branch or a fork. A map
//! past its quota fails the call.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, host};

/// The value under `key`. A value of another shape is an error: when the shape changes between
/// releases, raise the manifest's `state_version`.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    let value = host::state_get(key).map(|text| serde_json::from_slice(text.as_bytes()));
    value.transpose().map_err(|error| format!("state {key}: {error}").into())
}

/// Stores `value` under `key`.
pub fn set<T: Serialize + ?Sized>(key: &str, value: &T) -> Result {
    host::state_set(key, &serde_json::to_string(value)?);
    Ok(())
}

/// Forgets `key`, if it is there.
pub fn remove(key: &str) {
    host::state_remove(key);
}

/// Every key, in order.
pub fn keys() -> Vec<String> {
    host::state_keys()
}
