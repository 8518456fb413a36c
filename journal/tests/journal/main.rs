//! The journal crate through its public API.
