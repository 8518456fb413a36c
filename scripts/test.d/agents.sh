# shellcheck shell=bash
# The real agents and MCP clients, against the binary that `cargo test` has just built.
target=$(realpath "${CARGO_TARGET_DIR:-target}")
HOOKWELL_BIN=$target/debug/hookwell HOOKWELL_CACHE=$target/tmp/compiled \
    node --test --test-concurrency=2 --test-timeout=900000 'tests/agents/*.test.ts'
