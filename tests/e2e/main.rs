//! Tests that run the real binary as a user would. One test binary, to keep linking short.

mod agents;
mod console;
mod context;
mod fleet;
mod guests;
mod packages;
mod rpc;
mod runtime;
mod sessions;
mod skills;
mod support;
