# shellcheck shell=bash
# Real Pi: the reference for its session files, its skills and its extension API.
pi_version=1.10.0
if [ ! -e "$TOOLS/pi-$pi_version/.installed" ]; then
    mkdir -p "$TOOLS/pi-$pi_version"
    npm install --prefix "$TOOLS/pi-$pi_version" --ignore-scripts --no-audit --no-fund --loglevel=error \
        "@earendil-works/pi-coding-agent@$pi_version" &&
        touch "$TOOLS/pi-$pi_version/.installed"
fi
export HOOKWELL_TEST_PI=$TOOLS/pi-$pi_version/node_modules/@earendil-works/pi-coding-agent
