//! Just under and just over the limits on what a registry may send.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use hookwell::registry::{Digest, Purpose, SigningKey};
use serde_json::{Value, json};

use super::servers::{BASIC, Machine, Server, reply};
use crate::boundary::holds_at;

fn outcome(machine: &Machine, args: &[&str]) -> Result<(), String> {
    let ran = machine.run(args);
    if ran.status == Some(0) { Ok(()) } else { Err(ran.stderr) }
}

fn stored(server: &Server, digest: &str) -> Vec<u8> {
    let digest = digest.trim_start_matches("sha256:");
    fs::read(server.stored(&format!("blobs/sha256/{}/{digest}/data", &digest[..2]))).unwrap()
}

/// Offers the admin's next statement, signed again after `pad` has changed it. `pad` gives the
/// statement's bytes first, and then any other blobs to serve.
fn offer(server: &Server, admin: &Machine, pad: impl FnOnce(Value) -> Vec<Vec<u8>>) {
    admin.ok(&["push", "origin"]);
    let tag = server.stored("repositories/acme/policies/_manifests/tags/latest/current/link");
    let parse = |digest: &str| serde_json::from_slice::<Value>(&stored(server, digest)).unwrap();
    let mut manifest = parse(&fs::read_to_string(tag).unwrap());
    let blobs = pad(parse(manifest["layers"][0]["digest"].as_str().unwrap()));
    let digests: Vec<_> = blobs.iter().map(|blob| Digest::of(blob)).collect();
    let key = SigningKey::from_file(&admin.home.path().join("keys/default.pem")).unwrap();
    manifest["layers"][0]["digest"] = format!("sha256:{}", digests[0]).into();
    manifest["layers"][0]["size"] = blobs[0].len().into();
    manifest["annotations"]["hookwell.signature"] =
        json!(key.sign(Purpose::Channel, &digests[0])).to_string().into();
    server.interfere(move |request| {
        if request.line.ends_with("/manifests/latest") {
            return reply(200, "", &manifest.to_string());
        }
        let blob = &blobs[digests.iter().position(|it| request.line.ends_with(&it.to_string()))?];
        let head = format!(
            "HTTP/1.1 200 -\r\ncontent-length: {}\r\nconnection: close\r\n\r\n",
            blob.len()
        );
        Some([head.as_bytes(), blob].concat())
    });
}

#[test]
fn a_statement_may_have_64_mib_and_an_archive_192() {
    capped!(1024 MiB, 200 s, soak only);
    let Some(server) = Server::start() else { return };
    let (admin, follower) = server.pair();
    let mut major = 1;
    let mut sync = |pad: &dyn Fn(Value) -> Vec<Vec<u8>>| {
        major += 1;
        server.interfere(|_| None);
        admin.release("notes", &format!("{major}.0.0"));
        offer(&server, &admin, pad);
        outcome(&follower, &["sync"])?;
        assert_eq!(follower.active("notes"), format!("{major}.0.0"));
        Ok::<_, String>(())
    };

    holds_at(64 << 20, "64 MiB", |bytes| {
        sync(&|statement| {
            let mut padded = statement.to_string().into_bytes();
            padded.resize(bytes, b' ');
            vec![padded]
        })
    });
    holds_at(192 << 20, "192 MiB", |bytes| {
        sync(&|mut statement| {
            let mut packages = statement["packages"].as_array_mut().unwrap().iter_mut();
            let blob = &mut packages.find(|it| it["archive"].is_object()).unwrap()["archive"];
            let packed = stored(&server, blob["digest"].as_str().unwrap());
            // A zip file may follow any other bytes.
            let padded = [&vec![0; bytes - packed.len()], &packed[..]].concat();
            *blob = json!({"digest": Digest::of(&padded), "size": bytes});
            vec![statement.to_string().into_bytes(), padded]
        })
    });
}

#[test]
fn a_repository_may_have_a_million_tags() {
    capped!(768 MiB, 200 s, soak only);
    let Some(server) = Server::start() else { return };
    let (admin, other) = server.pair();
    admin.ok(&["push", "origin", "--package", "notes"]);

    holds_at(1_000_000, "1,000,000", |count| {
        server.interfere(move |request| {
            let (path, query) = request.line.split_once("/tags/list")?;
            let is_first_page = !query.contains("last=");
            request.line = format!("{path}/tags/list");
            let mut page: Value = serde_json::from_str(&request.forwarded_body()).unwrap();
            let tags = page["tags"].as_array_mut().unwrap();
            tags.extend(
                (tags.len()..count).filter(|_| is_first_page).map(|n| json!(format!("t{n}"))),
            );
            reply(200, "", &page.to_string())
        });
        outcome(&other, &["add", "origin:notes"])
    });
}

#[test]
fn a_registry_is_waited_for_if_it_asks_for_a_minute_and_no_more() {
    capped!(768 MiB, 90 s, soak only);
    let Some(server) = Server::start() else { return };
    let (_, follower) = server.pair();

    holds_at(60, "is limiting requests", |seconds| {
        let is_first = AtomicBool::new(true);
        server.interfere(move |_| {
            reply(429, &format!("retry-after: {seconds}\r\n"), "")
                .filter(|_| is_first.swap(false, SeqCst))
        });
        outcome(&follower, &["sync"])
    });
}

#[test]
fn a_token_services_reply_may_have_one_mib() {
    capped!(768 MiB, 90 s);
    let Some(server) = Server::start() else { return };
    let (_, follower) = server.pair();
    let challenge = format!("www-authenticate: Bearer realm=\"http://{}/token\"\r\n", server.host);

    holds_at(1 << 20, "gave no token", |bytes| {
        let (challenge, token) = (challenge.clone(), r#"{"token":"granted"}"#);
        server.interfere(move |request| {
            if request.line.starts_with("GET /token") {
                return reply(200, "", &(" ".repeat(bytes - token.len()) + token));
            }
            if request.header("authorization") != "Bearer granted" {
                return reply(401, &challenge, "");
            }
            request.headers.retain(|(name, _)| name != "authorization");
            request.headers.push(("authorization".into(), format!("Basic {BASIC}")));
            None
        });
        outcome(&follower, &["sync"])
    });
}
