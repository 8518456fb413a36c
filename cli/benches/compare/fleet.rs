//! What following a channel asks of a real OCI registry.

#[allow(dead_code, reason = "shared with the end-to-end tests, which use the rest")]
#[path = "../../../tests/e2e/fleet/servers.rs"]
mod servers;

use crate::measure::figure;

pub const BENCHES: &[crate::Bench] = &[("fleet", requests)];

fn requests() {
    let Some(server) = servers::Server::start() else { return };
    let (admin, follower) = server.pair();
    let idle = server.requests_of(|| follower.ok(&["sync"]));
    figure("Requests of a sync with nothing new", idle.len(), "≤ 2");

    admin.release("notes", "2.0.0");
    admin.ok(&["push", "origin"]);
    follower.ok(&["sync"]);
    admin.ok(&["rollback", "notes"]);
    admin.ok(&["push", "origin"]);
    let requests = server.requests_of(|| follower.ok(&["sync"]));
    assert_eq!(follower.active("notes"), "1.0.0");
    // One blob is the statement.
    let blobs = requests.iter().filter(|request| request.contains("/blobs/")).count();
    figure("Packages downloaded after a fleet rollback", blobs - 1, "0");
}
