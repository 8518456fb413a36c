# shellcheck shell=bash
mypy --strict studies/fidelity
