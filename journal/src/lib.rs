//! Hash-chained, append-only JSONL with signed seals.

mod fault;
#[doc(hidden)]
pub mod platform;
#[doc(hidden)]
pub mod text;

pub use fault::{Fault, FaultKind};
