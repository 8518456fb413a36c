//! Closing what a crash left open.

use super::fixture::*;

fn asks_for(calls: &[&str]) -> Draft {
    let block = |id| json!({"type": "tool_call", "id": id, "name": "bash", "input": {}});
    event("assistant.message", json!({"content": calls.iter().map(block).collect::<Vec<_>>()}))
}

fn tool(kind: &str, call: &str) -> Draft {
    event(kind, json!({"call_id": call, "tool": "bash"}))
}

fn closing(session: &Session) -> Vec<Value> {
    let brief = |record: &Record| {
        json!([record.kind, data(record)["call_id"], data(record)["interrupted"]])
    };
    session.resume().unwrap().iter().map(brief).collect()
}

#[test]
fn resuming_tells_a_call_that_never_started_from_one_that_may_have_run() {
    let place = Place::files();
    let mut denied = tool("tool.before", "denied");
    denied.host.decision = Some(Decision::Deny);
    let (start, asked) =
        (event("turn.start", json!({})), asks_for(&["done", "denied", "running", "waiting"]));
    let (done, running) = (tool("tool.before", "done"), tool("tool.before", "running"));
    commit(&place.session("s"), [start, asked, done, tool("tool.after", "done"), denied, running]);

    let closed = closing(&place.session("s"));

    let expected = json!([
        ["tool.after", "running", "outcome-unknown"],
        ["tool.after", "waiting", "not-started"],
        ["turn.end", null, null],
    ]);
    assert_eq!(json!(closed), expected);
    assert!(closing(&place.session("s")).is_empty(), "nothing is closed twice");
    assert_eq!(place.status("s"), Status::Sealed);
}

#[test]
fn open_calls_follow_a_branch_and_a_fork() {
    let place = Place::files();
    let session = place.session("s");
    commit(&session, [tool("tool.before", "a"), tool("tool.after", "a")]);
    assert!(closing(&session).is_empty());

    session.branch(&branch("mid-call"), 1, true).unwrap();
    let fork = place.sessions().fork(&id("s"), 1, None).unwrap();

    for session in [session, fork] {
        assert_eq!(closing(&session), [json!(["tool.after", "a", "outcome-unknown"])]);
    }
}

#[test]
fn a_subagent_that_finishes_does_not_close_its_parents_call() {
    let place = Place::files();
    let session = place.session("s");
    commit(&session, [tool("tool.before", "task"), event("turn.end", json!({"agent": "helper"}))]);

    assert_eq!(closing(&session), [json!(["tool.after", "task", "outcome-unknown"])]);
}
