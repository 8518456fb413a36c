# shellcheck shell=bash
scripts/build-guests --check
cargo fmt --manifest-path examples/Cargo.toml --all --check
