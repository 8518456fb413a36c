# shellcheck shell=bash
# Also fails when the assets that the binary embeds are not the build of today's source.
npm --prefix server/console run --silent lint
