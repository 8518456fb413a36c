# shellcheck shell=bash
npm_install "$ROOT/server/console"
if [ -z "${HOOKWELL_TEST_CHROMIUM:-}" ]; then
    command -v chromium >/dev/null || apt_install chromium fonts-liberation
    HOOKWELL_TEST_CHROMIUM=$(command -v chromium)
fi
export HOOKWELL_TEST_CHROMIUM
