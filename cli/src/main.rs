//! The `hookwell` command.
fn main() {}
