//! JSON-RPC, its clients and the Pi adapter.
