# shellcheck shell=bash
npm --prefix adapters/typescript run --silent lint
cd adapters/python
ruff format --check --quiet .
mypy
