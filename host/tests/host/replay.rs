//! Recorded sessions through other gates.

use hookwell::replay::Replay;
use hookwell::{Decision, Session};
use serde_json::{Value, json};

use crate::http::Server;
use crate::rig::*;

fn replay(rig: &Rig, session: &Session, with: &[&str], without: &[&str]) -> Replay {
    let with: Vec<_> = with.iter().map(|id| id.parse().unwrap()).collect();
    let without: Vec<_> = without.iter().map(|name| name.parse().unwrap()).collect();
    session.tenant().replay(session.id(), &rig.host.lineup(&with, &without).unwrap()).unwrap()
}

/// Steps that only version 2 performs, after which it denies with their results as its reason.
fn in_version_two(mut steps: Vec<Value>) -> Value {
    steps.push(json!({"do": "report", "as": "deny"}));
    steps.iter_mut().for_each(|step| step["only"] = "local/a@2".into());
    steps.into()
}

fn publish_version_two(rig: &Rig, manifest: &str) {
    rig.publish("a", manifest, PROBE, &Default::default()).unwrap();
}

#[test]
fn a_version_that_is_not_enabled_shows_what_it_would_change_and_changes_nothing() {
    let rig = Rig::new();
    let manifest = format!("{GATE}{PATIENT}");
    rig.probe("a", &manifest);
    let session = rig.session();
    let asked = propose(
        &session,
        json!([{"do": "actions", "only": "local/a@1", "actions": [{"action": "ask"}]}]),
    )
    .seq;
    let allowed = propose(&session, in_version_two(vec![json!({"do": "keys"})])).seq;
    propose(&session, json!([]));
    publish_version_two(&rig, &manifest);
    let log = std::fs::read(session.log().file().unwrap()).unwrap();

    let changes = |replay: Replay| {
        replay
            .changed
            .into_iter()
            .map(|one| (one.seq, one.was, one.now, one.by.unwrap()))
            .collect::<Vec<_>>()
    };

    assert_eq!(changes(replay(&rig, &session, &[], &[])), []);
    let dropped = (asked, Decision::Ask, Decision::Allow, "local/a@1.0.0".to_owned());
    assert_eq!(changes(replay(&rig, &session, &[], &["a"])), std::slice::from_ref(&dropped));
    assert_eq!(
        changes(replay(&rig, &session, &["a@2.0.0"], &[])),
        [dropped, (allowed, Decision::Allow, Decision::Deny, "local/a@2.0.0".into())]
    );
    assert_eq!(std::fs::read(session.log().file().unwrap()).unwrap(), log);
}

#[test]
fn a_replay_takes_recorded_answers_reaches_nothing_and_lists_what_it_lacks() {
    let (rig, server) = (Rig::new(), Server::start());
    let manifest = format!(
        "{GATE}{PATIENT}[capabilities]\nwrite = [\"./out\"]\nhttp = [\"{}\"]",
        server.address
    );
    rig.probe("a", &manifest);
    let session = rig.session();
    let mut steps = vec![
        json!({"do": "http", "url": server.url("/")}),
        json!({"do": "write", "path": "out/x", "text": "x"}),
    ];
    steps.push(json!({"do": "report", "as": "deny", "only": "local/a@2"}));
    propose(&session, steps.into());
    let new_request =
        propose(&session, in_version_two(vec![json!({"do": "http", "url": server.url("/new")})]))
            .seq;
    std::fs::remove_dir_all(rig.path("out")).unwrap();
    publish_version_two(&rig, &manifest);

    let replay = replay(&rig, &session, &["a@2.0.0"], &[]);

    assert!(
        matches!(&replay.changed[..], [only] if only.reason.as_ref().unwrap().contains("hello")),
        "{replay:?}"
    );
    assert!(matches!(&replay.unreplayable[..], [only] if only.seq == new_request));
    assert_eq!((server.requests().len(), rig.path("out").exists()), (1, false));
}

#[test]
fn a_replay_has_the_events_time_seeded_randomness_and_each_branchs_own_state() {
    let rig = Rig::new();
    let manifest = format!("{GATE}{PATIENT}");
    rig.probe("a", &manifest);
    let session = rig.session();
    let steps = in_version_two(vec![
        json!({"do": "increment", "key": "n"}),
        json!({"do": "clock"}),
        json!({"do": "random", "size": 16}),
    ]);
    let first = propose(&session, steps.clone()).seq;
    propose(&session, steps.clone());
    session.log().branch(&"retry".parse().unwrap(), first, true).unwrap();
    propose(&session, steps);
    publish_version_two(&rig, &manifest);

    let reports = || -> Vec<Value> {
        replay(&rig, &session, &["a@2.0.0"], &[])
            .changed
            .iter()
            .map(|one| serde_json::from_str(one.reason.as_ref().unwrap()).unwrap())
            .collect()
    };

    let once = reports();
    assert_eq!(once, reports());
    assert_eq!(once.iter().map(|report| &report[0]["ok"]).collect::<Vec<_>>(), [1, 2, 2]);
    assert_eq!(once[0][1]["ok"], records(&session)[first as usize].time.as_millisecond());
}
