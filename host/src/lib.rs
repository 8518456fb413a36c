//! A signed, sandboxed plugin layer for AI agent runtimes.

pub use hookwell_journal::{self as journal, Fault, FaultKind};
pub use hookwell_registry as registry;
pub use hookwell_session as session;
