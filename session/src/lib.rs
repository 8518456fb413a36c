//! Agent sessions as tamper-evident trees: branch, fork, context, compaction and retention.

pub mod compaction;
pub mod context;
pub mod pi;
