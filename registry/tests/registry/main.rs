//! The registry crate through its public API.

#[macro_use]
#[path = "../../../tests/boundary.rs"]
mod boundary;

mod packages;
mod skills;
