# shellcheck shell=bash
# Real Claude Code, Codex and Gemini CLI, and the official MCP client and conformance suite.
agent_packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0)
if [ "$(cat "$TOOLS/agents/.installed" 2>/dev/null)" != "${agent_packages[*]}" ]; then
    mkdir -p "$TOOLS/agents"
    npm install --prefix "$TOOLS/agents" --ignore-scripts --no-audit --no-fund --loglevel=error \
        "${agent_packages[@]}" && echo "${agent_packages[*]}" >"$TOOLS/agents/.installed"
fi
npm_install "$ROOT/tests/agents"
export HOOKWELL_TEST_AGENTS=$TOOLS/agents/node_modules
