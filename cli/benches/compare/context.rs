//! Context, Pi files and compaction.

pub const BENCHES: &[crate::Bench] = &[];
