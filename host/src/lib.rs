//! A signed, sandboxed plugin layer for AI agent runtimes.
