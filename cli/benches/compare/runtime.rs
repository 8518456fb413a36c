//! Events, the sandbox and capabilities.

pub const BENCHES: &[crate::Bench] = &[];
