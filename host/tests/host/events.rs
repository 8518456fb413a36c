//! What is accepted as an event, and how it reaches the log.

use hookwell::{Event, Fault};
use serde_json::json;

use crate::rig::*;

fn code(json: &str) -> Option<&'static str> {
    Event::parse(json.as_bytes()).err().map(|error| error.code())
}

#[test]
fn each_kind_of_bad_event_has_its_own_code() {
    let cases = [
        ("not json", "malformed_event"),
        ("[]", "malformed_event"),
        (r#"{"data":{}}"#, "malformed_event"),
        (r#"{"type":7}"#, "malformed_event"),
        (r#"{"type":"turn.end","data":"text"}"#, "malformed_event"),
        (r#"{"type":"tool.before","data":{"call_id":"1"}}"#, "malformed_event"),
        (r#"{"type":"tool.before","data":{"tool":"read","tool":"bash"}}"#, "malformed_event"),
        (r#"{"type":"user.message","data":{"text":7}}"#, "malformed_event"),
        (r#"{"type":"extension.failed"}"#, "reserved_event"),
        (r#"{"type":"approval.answered"}"#, "reserved_event"),
        (r#"{"type":"skill.loaded"}"#, "reserved_event"),
        (r#"{"type":"session.created"}"#, "reserved_event"),
        (r#"{"type":"tool.befor"}"#, "unknown_event"),
        (r#"{"type":"custom."}"#, "unknown_event"),
        (r#"{"type":"custom.a\nb"}"#, "unknown_event"),
    ];
    for (json, expected) in cases {
        assert_eq!(code(json), Some(expected), "{json}");
    }
}

#[test]
fn size_and_depth_are_accepted_up_to_their_limits() {
    capped!(512 MiB, 60 s);
    let of_size = |bytes: usize| {
        format!(r#"{{"type":"custom.x","data":{{"a":"{}"}}}}"#, "x".repeat(bytes - 35))
    };
    let of_depth = |depth: usize| {
        format!(
            r#"{{"type":"custom.x","data":{{"[[":{}{}}}}}"#,
            "[".repeat(depth - 1),
            "]".repeat(depth - 1)
        )
    };

    assert_eq!(
        [code(&of_size(32 << 20)), code(&of_size((32 << 20) + 1))],
        [None, Some("event_too_large")]
    );
    assert_eq!(
        [code(&of_depth(100)), code(&of_depth(101)), code(&of_depth(1_000_000))],
        [None, Some("event_too_deep"), Some("event_too_deep")]
    );
}

#[test]
fn data_reaches_the_log_as_written_and_a_guest_can_still_read_it() {
    let rig = Rig::new();
    rig.probe("a", &format!("{GATE}{PATIENT}"));
    let session = rig.session();
    let data = r#"{"z":1.10,"big":123456789012345678901234567890,"cut":"\ud83d","whole":"\ud83d\ude00","nul":"\u0000","probe":[{"do":"payload"}]}"#;

    let outcome = session
        .dispatch(
            Event::parse(
                format!("{{\"type\":\"custom.x\",\n\"data\":{data},\"trace\":\"t-1\"}}").as_bytes(),
            )
            .unwrap(),
        )
        .unwrap();

    let record = &records(&session)[outcome.seq as usize];
    assert_eq!((record.data.get(), &record.host.extra["fields"]), (data, &json!({"trace": "t-1"})));
    assert!(outcome.notices[0].text.contains('\u{fffd}') && outcome.notices[0].text.contains('😀'));
}

#[test]
fn a_guest_with_default_limits_can_judge_an_event_of_sixteen_mib() {
    let rig = Rig::new();
    rig.probe("a", &format!("{GATE}{PATIENT}"));
    let text = "a line of output, \"quoted\"\n".repeat((16 << 20) / 27);
    assert_eq!(kinds(&send(&rig.session(), "custom.x", json!({"output": text}))), []);
}

#[test]
fn a_runtime_that_starts_again_has_its_open_calls_closed_but_a_subagent_does_not() {
    let rig = Rig::new();
    let session = rig.session();
    send(&session, "turn.start", json!({}));
    propose(&session, json!([]));

    send(&session, "session.start", json!({"agent": "helper"}));
    send(&session, "session.start", json!({"source": "compact"}));
    assert!(logged(&session, "tool.after").is_empty());
    send(&session, "session.start", json!({"source": "resume"}));

    assert_eq!(logged(&session, "tool.after")[0]["is_error"], true);
    assert_eq!(logged(&session, "turn.end").len(), 1);
}
