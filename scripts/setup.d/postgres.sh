# shellcheck shell=bash
# PostgreSQL's programs. The tests start their own servers, on loopback.
postgres_bin() {
    local found
    for found in /usr/lib/postgresql/*/bin/initdb "$(command -v initdb)"; do
        [ -x "$found" ] && dirname "$found" && return
    done
    return 1
}
postgres_bin >/dev/null || apt_install postgresql
command -v openssl >/dev/null || apt_install openssl
HOOKWELL_TEST_POSTGRES=$(postgres_bin)
export HOOKWELL_TEST_POSTGRES
