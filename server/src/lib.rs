//! JSON-RPC, MCP, command hooks and the web console for Hookwell.
