//! What a stale, broken or hostile registry can offer. Each gets its own message and changes nothing.

use std::fs;

use hookwell::registry::Digest;
use serde_json::json;

use super::servers::{Machine, PASSWORD, Server, eventually, reply};
use crate::support::Ran;

const LATEST: &str = "GET /v2/acme/policies/manifests/latest";
const TAG: &str = "repositories/acme/policies/_manifests/tags/latest/current/link";

#[track_caller]
fn refuses(machine: &Machine, status: i32, words: &str) -> Ran {
    let journal = || fs::read(machine.home.path().join("registry/journal/log.jsonl")).unwrap();
    let before = journal();
    let ran = machine.run(&["sync"]).expect(status).says(words);
    assert!(journal() == before && !ran.stderr.contains(PASSWORD));
    ran
}

/// A follower that is one statement behind.
fn behind(server: &Server) -> (Machine, Machine) {
    let (admin, follower) = server.pair();
    admin.release("notes", "2.0.0");
    admin.release("other", "1.0.0");
    admin.ok(&["push", "origin"]);
    (admin, follower)
}

#[test]
fn a_swapped_blob_is_refused_even_if_it_is_another_well_signed_package() {
    let Some(server) = Server::start() else { return };
    let (admin, follower) = behind(&server);
    let archive = |id| fs::read(admin.home.scratch(admin.ok(&["pack", id]).stdout.trim())).unwrap();
    let digest = Digest::of(&archive("notes@2.0.0")).to_string();
    let blob = server.stored(&format!("blobs/sha256/{}/{digest}/data", &digest[..2]));

    for swapped in [archive("notes@1.0.0"), vec![0; 1 << 20], b"short".to_vec()] {
        fs::write(&blob, swapped).unwrap();
        refuses(&follower, 3, "the blob of local/notes@2.0.0 was swapped");
    }

    fs::write(&blob, archive("notes@2.0.0")).unwrap();
    follower.ok(&["sync"]);
}

#[test]
fn a_wrong_signature_another_key_and_a_revoked_key_are_each_refused() {
    let Some(server) = Server::start() else { return };
    let (admin, follower) = behind(&server);

    server.interfere(|request| {
        let mut manifest: serde_json::Value =
            serde_json::from_str(&request.forwarded_body()).unwrap();
        manifest["layers"][0]["digest"] =
            format!("sha256:{}", Digest::of(b"another statement")).into();
        reply(200, "", &manifest.to_string())
    });
    refuses(&follower, 3, "the signature on the statement");

    server.interfere(|_| None);
    server.machine(&[]).ok(&["push", "origin", "--force"]);
    refuses(&follower, 3, "which this machine does not follow");

    admin.ok(&["push", "origin", "--force"]);
    follower.ok(&["key", "revoke", &admin.key()]);
    refuses(&follower, 3, "which is revoked");
}

#[test]
fn a_manifest_of_four_mib_is_read_and_one_byte_more_is_refused() {
    capped!(768 MiB, 90 s);
    let Some(server) = Server::start() else { return };
    let (_, follower) = behind(&server);
    let pad_to = |size: usize| {
        server.interfere(move |request| {
            let manifest = (request.line == LATEST).then(|| request.forwarded_body())?;
            reply(200, "", &(" ".repeat(size - manifest.len()) + &manifest))
        });
    };

    pad_to((4 << 20) + 1);
    refuses(&follower, 1, "over the limit of 4 MiB");
    server.interfere(|_| reply(200, "", r#"{"schemaVersion": 2, "layers": []}"#));
    refuses(&follower, 1, "is not a Hookwell channel");

    pad_to(4 << 20);
    follower.ok(&["sync"]);
}

#[test]
fn a_replayed_statement_cannot_bring_a_revoked_version_back_even_under_a_new_remote() {
    let Some(server) = Server::start() else { return };
    let (admin, follower) = server.pair();
    let first = fs::read(server.stored(TAG)).unwrap();
    admin.ok(&["revoke", "notes@1.0.0"]);
    admin.ok(&["push", "origin"]);
    follower.ok(&["sync"]);

    fs::write(server.stored(TAG), first).unwrap();

    refuses(&follower, 3, "offers statement 1, which is older than statement 2");
    follower.ok(&["remote", "remove", "origin"]);
    follower.ok(&[
        "remote",
        "add",
        "mirror",
        &server.address(),
        "--plain-http",
        "--follow",
        &admin.key(),
    ]);
    refuses(&follower, 3, "replayed");
    assert_eq!(follower.active("notes"), "none");
}

#[test]
fn a_statement_for_another_channel_is_refused() {
    let Some(server) = Server::start() else { return };
    let (admin, follower) = server.pair();
    admin.ok(&[
        "remote",
        "add",
        "staging",
        &format!("{}:staging", server.address()),
        "--plain-http",
    ]);
    admin.ok(&["push", "staging", "--number", "50"]);

    fs::copy(server.stored(&TAG.replace("latest", "staging")), server.stored(TAG)).unwrap();

    refuses(&follower, 3, "was signed for acme/policies:staging");
}

#[test]
fn an_expired_statement_is_reported_whether_or_not_it_was_applied() {
    capped!(768 MiB, 90 s);
    let Some(server) = Server::start() else { return };
    let admin = server.machine(&[]);
    let follower = server.machine(&[&admin.key()]);
    admin.ok(&["remote", "remove", "origin"]);
    admin.ok(&[
        "remote",
        "add",
        "origin",
        &server.address(),
        "--plain-http",
        "--follow",
        &admin.key(),
    ]);
    admin.release("notes", "1.0.0");

    admin.ok(&["push", "origin", "--expires", "1ms"]);

    eventually("it has expired", || {
        admin.home.ok(&["remote", "list"]).contains("EXPIRED").then_some(())
    });
    refuses(&follower, 1, "statement 1 at").says("expired at");
    refuses(&admin, 1, "expired at");
    admin.run(&["push", "origin", "--expires", "367d"]).expect(1).says("366 days");
    admin.ok(&["push", "origin", "--expires", "366d"]);
    follower.ok(&["sync"]);
}

#[test]
fn a_wrong_password_and_a_missing_one_are_told_apart_and_no_password_is_shown() {
    let Some(server) = Server::start() else { return };
    let (admin, follower) = behind(&server);
    let wrong = json!({"auths": {&server.host: {"username": "ada", "password": "hunter2"}}});
    [&admin, &follower].iter().for_each(|machine| machine.docker_config(&wrong));
    let with_login = format!("ada:hunter2@{}", server.address());

    let messages = [
        refuses(&follower, 1, "the password is wrong"),
        admin.run(&["push", "origin"]).expect(1).says("the password is wrong"),
        admin
            .run(&["push", "origin", "--package", "notes"])
            .expect(1)
            .says("the password is wrong"),
        admin.run(&["remote", "add", "other", &with_login]).expect(1).says("docker login"),
    ];

    assert!(messages.iter().all(|it| !it.stderr.contains("hunter2")));
    follower.docker_config(&json!({}));
    refuses(&follower, 1, "needs a login");
}

#[test]
fn an_interrupted_sync_changes_nothing_and_the_next_one_finishes() {
    let Some(server) = Server::start() else { return };
    let (admin, follower) = behind(&server);
    let digest = Digest::of(
        &fs::read(admin.home.scratch(admin.ok(&["pack", "other"]).stdout.trim())).unwrap(),
    );

    server.interfere(move |request| {
        let whole = request.line.ends_with(&digest.to_string()).then(|| request.forward())?;
        Some(whole[..whole.len() - 100].to_vec())
    });
    refuses(&follower, 1, "goes on with generation");

    server.interfere(|_| None);
    follower.ok(&["sync"]);
    assert_eq!([follower.active("notes"), follower.active("other")], ["2.0.0", "1.0.0"]);
}
