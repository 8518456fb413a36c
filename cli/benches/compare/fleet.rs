//! Remotes and channels.

pub const BENCHES: &[crate::Bench] = &[];
