//! Where the rules for skills and prompts join the registry.

pub(crate) use crate::prompts::{admit, retest};
pub(crate) use crate::skills::describe;
