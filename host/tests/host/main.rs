//! The host through its public API, with real guests. One test binary, to keep linking short.

mod capabilities;
mod components;
mod config;
mod events;
mod files;
mod gates;
mod http;
mod observers;
mod questions;
mod replay;
mod rig;
mod sandbox;
mod state;
mod swaps;
mod tools;
