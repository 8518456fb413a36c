# shellcheck shell=bash
# What the fault tests use to fail system calls and to turn the clock back. Linux only.
if [ "$(uname)" = Linux ]; then
    command -v strace >/dev/null || apt_install strace
    command -v faketime >/dev/null || apt_install faketime
    HOOKWELL_TEST_STRACE=$(command -v strace)
    HOOKWELL_TEST_FAKETIME=$(command -v faketime)
    export HOOKWELL_TEST_STRACE HOOKWELL_TEST_FAKETIME
fi
