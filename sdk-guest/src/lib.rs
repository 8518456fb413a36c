//! Write Hookwell extensions in Rust.
