//! The session store.

pub const BENCHES: &[crate::Bench] = &[];
