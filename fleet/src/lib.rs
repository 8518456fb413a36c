//! Hookwell packages and signed channels through any OCI registry.
