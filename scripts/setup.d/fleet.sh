# shellcheck shell=bash
# A real OCI registry, and another client to pull what we push.
command -v docker-registry >/dev/null || apt_install docker-registry
command -v oras >/dev/null || conda_install oras oras
HOOKWELL_TEST_REGISTRY=$(command -v docker-registry)
HOOKWELL_TEST_ORAS=$(command -v oras || echo "$TOOLS/oras/bin/oras")
export HOOKWELL_TEST_REGISTRY HOOKWELL_TEST_ORAS
