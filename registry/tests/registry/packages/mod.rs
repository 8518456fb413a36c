//! Packages, trust and generations.

mod dependencies;
mod durability;
mod files;
mod limits;
mod manifests;
mod moving;
mod support;
mod trust;
mod versions;
