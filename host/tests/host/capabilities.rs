//! Every capability at every trust level, granted and not, with a guest that really attempts it.

use hookwell::SecretSource;
use hookwell::registry::TrustLevel::{self, Trusted, Untrusted, Verified};
use serde_json::{Value, json};

use crate::http::Server;
use crate::rig::*;

/// The hooks, and every capability as optional, so that it can be enabled with any part of them.
fn manifest(address: &str) -> String {
    format!(
        "[[hooks]]\nevents = [\"tool.after\"]\nrole = \"modify\"\n{PATIENT}[capabilities]\n\
         inject = true\nmodify = true\nhistory = true\nread = [\"./in\"]\nwrite = [\"./out\"]\n\
         http = [\"{address}\"]\nsecrets = [\"TOKEN\"]\n\
         optional = [\"inject\", \"modify\", \"history\", \"read:./in\", \"write:./out\", \"http:{address}\", \"secret:TOKEN\"]\n"
    )
}

#[test]
fn a_package_may_do_what_it_asks_for_and_its_level_allows_and_the_admin_granted() {
    for level in [Untrusted, Verified, Trusted] {
        for granted in [false, true] {
            attempt_everything(level, granted);
        }
    }
}

fn attempt_everything(level: TrustLevel, granted: bool) {
    let (rig, server) = (Rig::new(), Server::start());
    rig.write("in/note", "a note");
    rig.host.secrets().set("TOKEN", SecretSource::Value("token-value".into()), &[]).unwrap();
    let mut options = rig.signed_at(level);
    (options.enable, options.grant) = (true, granted);
    rig.publish("a", &with_scripts(&manifest(&server.address)), PROBE, &options).unwrap();
    let session = rig.session();
    let attempt = |step: Value| {
        send(&session, "tool.after", json!({"call_id": "c", "tool": "bash", "probe": [step]}))
    };
    let works = |step: Value| attempt(step).notices[0].text.starts_with(r#"[{"ok""#);

    let table = [
        (
            "inject",
            Verified,
            !attempt(acts(json!([{"action": "inject", "text": "x"}]))).inject.is_empty(),
        ),
        (
            "modify",
            Verified,
            attempt(json!({"do": "modify", "set": {"output": "x"}})).data.is_some(),
        ),
        ("history", Verified, works(json!({"do": "history"}))),
        ("read", Verified, works(json!({"do": "read", "path": "in/note"}))),
        ("http", Verified, works(json!({"do": "http", "url": server.url("/")}))),
        ("write", Trusted, works(json!({"do": "write", "path": "out/x", "text": "x"}))),
        ("secret", Trusted, works(json!({"do": "secret", "name": "TOKEN"}))),
    ];

    let uses = logged(&session, "extension.capability");
    for (capability, needs, worked) in table {
        let expected = granted && level >= needs;
        assert_eq!(worked, expected, "{capability} at {level}, granted: {granted}");
        let result = uses
            .iter()
            .find(|entry| entry["capability"] == capability)
            .map(|entry| entry["result"].as_str().unwrap());
        // An injection or a modification that goes through is in the log as itself.
        let logged_as = if expected {
            Some("ok").filter(|_| !matches!(capability, "inject" | "modify"))
        } else {
            Some("denied")
        };
        assert_eq!(result, logged_as, "{capability} at {level}, granted: {granted}");
    }
    assert_eq!(rig.path("out/x").exists(), granted && level == Trusted);
    assert_eq!(server.requests().len(), usize::from(granted && level >= Verified));
    assert!(works(json!({"do": "increment", "key": "n"})), "state needs no grant");
}

#[test]
fn an_untrusted_package_cannot_be_granted_writes_network_or_secrets() {
    let rig = Rig::new();
    rig.probe_at(Untrusted, "a", &manifest("127.0.0.1:9"));

    for capability in ["write:./out", "http:127.0.0.1:9", "secret:TOKEN", "write:./unasked"] {
        let granting = rig
            .host
            .registry()
            .change(&change(), |batch| batch.grant(&"a".parse()?, &capability.parse()?));
        assert!(granting.is_err(), "{capability}");
    }
    let mut options = rig.signed_at(Untrusted);
    (options.enable, options.grant) = (true, true);
    assert!(
        rig.publish("b", &format!("{GATE}[capabilities]\nwrite = [\"./out\"]"), PROBE, &options)
            .is_err()
    );
}

#[test]
fn history_shows_the_branch_before_the_event_and_nothing_that_another_package_read() {
    let rig = Rig::new();
    rig.write("in/note", "private note");
    rig.probe("a", &format!("{GATE}{PATIENT}[capabilities]\nhistory = true\nread = [\"./in\"]"));
    let session = rig.session();
    let fork_point = send(&session, "user.message", json!({"text": "one"})).seq;
    send(&session, "user.message", json!({"text": "left behind"}));
    session.log().branch(&"retry".parse().unwrap(), fork_point, true).unwrap();
    send(&session, "user.message", json!({"text": "two"}));
    propose(&session, json!([{"do": "read", "path": "in/note"}, {"do": "report", "as": "none"}]));

    let found = results(
        &session,
        json!([{"do": "history", "kinds": ["user.message"]}, {"do": "history", "kinds": ["user.message"], "limit": 1}, {"do": "history"}]),
    );

    let texts = |events: &Value| {
        events["ok"]
            .as_array()
            .unwrap()
            .iter()
            .map(|event| event["data"]["text"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (texts(&found[0]), texts(&found[1])),
        (vec![json!("one"), json!("two")], vec![json!("two")])
    );
    assert!(!found[2].to_string().contains("private note"));
}
