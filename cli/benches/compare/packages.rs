//! Keys, trust, versions and rollback.

pub const BENCHES: &[crate::Bench] = &[];
