//! JSON-RPC 2.0 over stdio, a Unix socket and WebSocket.
