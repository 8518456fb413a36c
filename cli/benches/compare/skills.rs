//! Skills and prompts.

pub const BENCHES: &[crate::Bench] = &[];
