//! The web console.

pub const BENCHES: &[crate::Bench] = &[];
