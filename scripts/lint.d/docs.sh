# shellcheck shell=bash
# The manual's prose: all but its tables, its code and the two references that are made from the code.
most=25000
count=$(git ls-files README.md 'docs/*.md' ':!docs/commands.md' ':!docs/rpc-methods.md' |
    xargs awk '/^ *```/ { code = !code; next } !code && !/^\|/' | wc -w)
if [ "$count" -gt $most ]; then
    echo "the manual has $count words of prose; the most is $most" >&2
    exit 1
fi
