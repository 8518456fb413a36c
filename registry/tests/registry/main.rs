//! The registry crate through its public API.

mod packages;
mod skills;
