# shellcheck shell=bash
# What builds the Python and TypeScript clients, what their examples import, and Prometheus's parser.
npm_install "$ROOT/adapters/typescript"
"$TOOLS/venv/bin/python" -c '
import importlib.util, sys
sys.exit(not all(map(importlib.util.find_spec, ["flit_core", "openai", "prometheus_client", "websockets"])))' ||
    pip_install 'flit_core<5' 'openai<4' prometheus_client websockets
export HOOKWELL_TEST_CLIENT_PYTHON=$TOOLS/venv/bin/python
HOOKWELL_TEST_CLIENT_NODE=$(node -p process.execPath)
export HOOKWELL_TEST_CLIENT_NODE
