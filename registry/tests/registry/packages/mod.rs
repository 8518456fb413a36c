//! Packages, trust and generations.

mod dependencies;
mod durability;
mod files;
mod manifests;
mod moving;
mod support;
mod trust;
mod versions;
