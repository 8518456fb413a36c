//! The session crate through its public API.

#[macro_use]
#[path = "../../../tests/boundary.rs"]
mod boundary;

mod context;
mod store;
