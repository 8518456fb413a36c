//! Homes that follow a channel through a real OCI registry.

mod channels;
mod refusals;
mod servers;
mod transport;
