//! Context, Pi files and compaction.
