//! Extension state, as a fold of the log.

use hookwell::FailureKind;
use hookwell::session::At;
use serde_json::json;

use crate::rig::*;

#[test]
fn state_commits_with_a_successful_call_and_follows_restarts_branches_and_forks() {
    let rig = Rig::new();
    rig.probe("a", &format!("{GATE}{PATIENT}"));
    let session = rig.session();
    let count = |session: &hookwell::Session| {
        results(session, json!([{"do": "increment", "key": "n"}]))[0]["ok"].clone()
    };
    assert_eq!(count(&session), 1);
    let after_one = session.log().head().unwrap().seq;

    propose(&session, json!([{"do": "increment", "key": "n"}, {"do": "trap"}]));
    assert_eq!(
        count(&rig.reopen().session("s").unwrap()),
        2,
        "a trapped hook leaves its state unchanged"
    );
    session
        .tenant()
        .sessions()
        .fork(session.id(), At::Current, Some(&"fork".parse().unwrap()))
        .unwrap();
    assert_eq!(count(&rig.host.session("fork").unwrap()), 3);
    session.log().branch(&"retry".parse().unwrap(), after_one, true).unwrap();
    assert_eq!(count(&session), 2);
    assert_eq!(count(&rig.host.session("unrelated").unwrap()), 1);
}

#[test]
fn a_rollback_never_hands_new_state_to_old_code() {
    let rig = Rig::new();
    let session = rig.session();
    let count = || results(&session, json!([{"do": "increment", "key": "n"}]))[0]["ok"].clone();
    rig.probe("a", &format!("{GATE}{PATIENT}"));
    assert_eq!(count(), 1);
    rig.probe("a", &format!("state_version = 2\n{GATE}{PATIENT}"));
    assert_eq!([count(), count(), count()], [1, 2, 3]);

    rig.change(|batch| batch.rollback(&"a".parse()?, &Default::default()));

    assert_eq!(count(), 2);
}

#[test]
fn state_past_its_quota_fails_that_call_alone() {
    capped!(768 MiB, 90 s);
    let rig = Rig::new();
    rig.probe("a", &format!("{GATE}{PATIENT}"));
    let session = rig.session();
    let set = |key: &str, size: usize| {
        kinds(&propose(&session, json!([{"do": "set", "key": key, "size": size}])))
    };

    assert_eq!(set("a", 600 << 10), []);
    assert_eq!(set("b", (424 << 10) - 5), [FailureKind::Output]);
    assert_eq!(set("b", (424 << 10) - 6), []);
    assert_eq!(set("a", 600 << 10), [], "a value that is replaced counts once");
    assert_eq!(
        kinds(&propose(&session, json!([{"do": "set", "key": "a", "raw": "{"}]))),
        [FailureKind::Output]
    );
}

#[test]
fn no_value_that_a_guest_stores_or_returns_makes_the_log_unreadable() {
    capped!(768 MiB, 90 s);
    let rig = Rig::new();
    rig.probe("a", &format!("{GATE}role = \"modify\"\n{PATIENT}[capabilities]\nmodify = true"));
    let session = rig.session();
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    let store =
        |raw: String| kinds(&propose(&session, json!([{"do": "set", "key": "k", "raw": raw}])));
    let on_two_lines =
        "[{\"action\":\"modify\",\"data\":{\"call_id\":\"c\",\n\"tool\":\"bash\",\"hash\":\"0\"}}]";

    assert_eq!(store(nested(64)), []);
    assert_eq!(store(nested(65)), [FailureKind::Output]);
    assert_eq!(
        store(format!(r#"{{"$serde_json::private::RawValue":"{}"}}"#, nested(126))),
        [FailureKind::Output]
    );
    assert!(propose(&session, json!([{"do": "raw", "text": on_two_lines}])).data.is_some());

    session.close().unwrap();
    assert_eq!(session.tenant().sessions().verify(session.id()).unwrap().line, None);
    assert_eq!(logged(&rig.reopen().session("s").unwrap(), "tool.before").len(), 4);
}
