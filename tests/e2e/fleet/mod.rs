//! Homes that follow a channel through a real OCI registry.

mod channels;
mod limits;
mod refusals;
mod servers;
mod transport;
