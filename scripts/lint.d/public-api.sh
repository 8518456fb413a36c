# shellcheck shell=bash
mypy --strict scripts/public_api.py
docs=${CARGO_TARGET_DIR:-target}/doc
# Pages of items that are gone would otherwise stay.
rm -rf "$docs"
RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps --lib --locked
python3 scripts/public_api.py "$docs" tests/released/rust-api.txt
