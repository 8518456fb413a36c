//! Agent sessions as tamper-evident trees: branch, fork, context, compaction and retention.
