//! The session crate through its public API.

mod context;
mod store;
