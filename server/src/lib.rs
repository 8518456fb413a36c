//! JSON-RPC, MCP, command hooks and the web console for Hookwell.

#[doc(hidden)]
pub mod agents;
pub mod console;
pub mod mcp;
pub mod rpc;
