# shellcheck shell=bash
command -v ruff >/dev/null && command -v mypy >/dev/null || pip_install ruff mypy
