# shellcheck shell=bash
scripts/build-guests --check
(cd examples && cargo fmt --check)
(
    PATH=$(dirname "$HOOKWELL_TEST_GUEST_RUSTC"):$PATH
    cargo clippy --manifest-path examples/Cargo.toml --target wasm32-unknown-unknown --locked -- -D warnings
)
for guest in examples/release-guard-python tests/e2e/guests/conformance; do
    mypy --strict sdk-guest/python "$guest/extension.py"
done
npm_install sdk-guest/js
npm --prefix sdk-guest/js run --silent lint
