//! Command hooks and MCP.

pub const BENCHES: &[crate::Bench] = &[];
