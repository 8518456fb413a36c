# shellcheck shell=bash
# A Rust that can build guests: the user's own, else conda-forge's, else through rustup.
# `hookwell build` looks in the same places.
has_wasm_target() {
    [ -d "$("$1" --print sysroot 2>/dev/null)/lib/rustlib/wasm32-unknown-unknown" ]
}
if has_wasm_target "${RUSTC:-rustc}"; then
    HOOKWELL_TEST_GUEST_RUSTC=$(command -v "${RUSTC:-rustc}")
elif has_wasm_target "$TOOLS/guest-rust/bin/rustc" || command -v micromamba >/dev/null; then
    conda_install guest-rust rust=1.96 rust-std-wasm32-unknown-unknown=1.96
    HOOKWELL_TEST_GUEST_RUSTC=$TOOLS/guest-rust/bin/rustc
else
    rustup target add wasm32-unknown-unknown
    HOOKWELL_TEST_GUEST_RUSTC=$(command -v rustc)
fi
export HOOKWELL_TEST_GUEST_RUSTC
