//! Command hooks and MCP.
