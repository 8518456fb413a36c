//! JSON-RPC, its clients and the Pi adapter.

pub const BENCHES: &[crate::Bench] = &[];
