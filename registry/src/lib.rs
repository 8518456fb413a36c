//! Signed, versioned skills, extensions and prompts, with trust levels and rollback.

pub mod prompts;
pub mod skills;
