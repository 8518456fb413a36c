use serde_json::{Value, json};

use super::peer::Peer;
use super::{answered, risky, said};
use crate::support::{Home, call};

fn of(session: &str, mut params: Value) -> Value {
    params["sessionId"] = session.into();
    params
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn context(peer: &mut Peer, params: Value) -> String {
    peer.call("session/context", params)["messages"].to_string()
}

#[test]
fn a_dispatch_gives_the_outcome_that_run_gives() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]);

    let opened = peer.call("session/open", json!({"sessionId": "s"}));
    let (ours, theirs) =
        (peer.dispatch("s", risky()), home.dispatch("by-run", &[risky()]).remove(0));

    assert_eq!(opened, json!({"sessionId": "s", "head": 0, "branch": "main", "created": true}));
    assert_eq!((&ours["decision"], &ours["by"]), (&json!("ask"), &theirs["by"]));
    assert_eq!((&ours["seq"], &ours["reason"]), (&theirs["seq"], &theirs["reason"]));
    assert_eq!(peer.call("session/settle", of("s", json!({}))), json!({"settled": true}));
    assert_eq!(peer.call("session/close", of("s", json!({})))["head"], 2);
    assert_eq!(peer.call("session/verify", of("s", json!({})))["status"], "sealed");
    assert_eq!(peer.call("session/open", json!({"sessionId": "s"}))["created"], false);
}

#[test]
fn only_opening_creates_a_session_and_a_refused_event_is_not_logged() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");

    peer.refused(-32002, "session/dispatch", of("typo", json!({"event": said("hi")})));
    peer.refused(-32002, "session/subscribe", of("typo", json!({})));
    let forged = peer.refused(
        -32602,
        "session/dispatch",
        of("s", json!({"event": {"type": "approval.answered"}})),
    );

    assert_eq!(forged["data"]["code"], "reserved_event");
    assert_eq!(column(&peer.call("session/list", json!({}))["sessions"], "events"), json!([1]));
}

#[test]
fn events_come_in_pages_that_can_be_filtered() {
    let home = Home::new();
    home.dispatch("s", &[said("a"), answered("b"), said("c"), answered("d")]);
    let mut peer = Peer::stdio(&home, &["--role", "read-only"]);
    let mut page = |params| {
        let page = peer.call("session/events", of("s", params));
        (column(&page["events"], "seq"), page["next"].clone())
    };

    assert_eq!(page(json!({"limit": 3})), (json!([0, 1, 2]), json!(2)));
    assert_eq!(page(json!({"afterSeq": 2, "limit": 2})), (json!([3, 4]), Value::Null));
    assert_eq!(page(json!({"types": ["user.*"], "limit": 1000})), (json!([1, 3]), Value::Null));
    assert_eq!(page(json!({"afterSeq": 4})), (json!([]), Value::Null));
    peer.refused(-32602, "session/events", of("s", json!({"limit": 1001})));
}

#[test]
fn a_page_of_large_events_ends_early() {
    let home = Home::new();
    home.dispatch("s", &vec![said(&"x".repeat(3 << 20)); 3]);

    let page = Peer::stdio(&home, &[]).call("session/events", of("s", json!({"afterSeq": 0})));

    assert_eq!((column(&page["events"], "seq"), &page["next"]), (json!([1, 2]), &json!(2)));
}

#[test]
fn sessions_are_searched_and_paged() {
    let home = Home::new();
    for (id, prompt) in
        [("one", "Fix the Parser"), ("two", "write docs"), ("three", "parser tests")]
    {
        home.dispatch(id, &[said(prompt)]);
    }
    let mut peer = Peer::stdio(&home, &[]);

    let found = peer.call("session/list", json!({"query": "PARSER", "offset": 1, "limit": 5}));

    assert_eq!((column(&found["sessions"], "id"), &found["total"]), (json!(["one"]), &json!(2)));
    assert_eq!(peer.call("session/list", json!({"query": "parser three"}))["total"], 1);
}

#[test]
fn branches_and_forks_each_have_their_own_context() {
    let home = Home::new();
    home.dispatch("s", &[said("shared"), answered("first try")]);
    let mut peer = Peer::stdio(&home, &[]);

    assert_eq!(
        peer.call("branch/create", of("s", json!({"name": "retry", "atSeq": 1})))["branch"],
        "retry"
    );
    peer.dispatch("s", answered("second try"));
    peer.call("branch/label", of("s", json!({"seq": 1, "label": "before"})));
    peer.call("session/fork", of("s", json!({"newSessionId": "copy", "branch": "main"})));

    let here = context(&mut peer, of("s", json!({"format": "openai"})));
    assert!(
        here.contains("shared") && here.contains("second try") && !here.contains("first try"),
        "{here}"
    );
    let main = context(&mut peer, of("s", json!({"branch": "main", "format": "anthropic"})));
    assert!(main.contains("first try"));
    assert_eq!(context(&mut peer, of("copy", json!({"format": "anthropic"}))), main);
    assert_eq!(
        peer.call("session/diff", of("s", json!({"left": "main", "right": "retry"})))["common"],
        1
    );
    assert_eq!(
        column(&peer.call("session/tree", of("s", json!({})))["labels"], "label"),
        json!(["before"])
    );
    peer.call("branch/switch", of("s", json!({"name": "main"})));
    peer.call("branch/delete", of("s", json!({"name": "retry"})));
    assert_eq!(
        column(&peer.call("session/get", of("s", json!({})))["branches"], "name"),
        json!(["main"])
    );
    peer.refused(-32602, "session/context", of("s", json!({"branch": "main", "atSeq": 1})));
}

#[test]
fn resuming_closes_what_a_killed_runtime_left_open() {
    let home = Home::new();
    let mut killed = Peer::stdio(&home, &[]).with_session("s");
    killed.dispatch("s", json!({"type": "turn.start"}));
    killed.dispatch("s", call("1", "read", json!({})));
    drop(killed.process);

    let resumed = Peer::stdio(&home, &[]).call("session/resume", of("s", json!({})));

    assert_eq!(column(&resumed["events"], "type"), json!(["tool.after", "turn.end"]));
}

#[test]
fn a_tampered_log_is_read_up_to_the_bad_line_and_a_dispatch_to_it_is_never_an_allow() {
    let home = Home::new();
    home.dispatch("s", &[said("good"), said("altered"), said("later")]);
    let path = home.log_path("s");
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace("altered", "changed"))
        .unwrap();
    let mut peer = Peer::stdio(&home, &[]);

    assert_eq!(peer.call("session/verify", of("s", json!({})))["status"], "tampered");
    let page = peer.call("session/events", of("s", json!({})));
    let refusal = peer.refused(-32005, "session/dispatch", of("s", json!({"event": risky()})));

    assert_eq!(
        (column(&page["events"], "seq"), &page["error"]["code"]),
        (json!([0, 1]), &json!(-32005))
    );
    assert_eq!(refusal["data"]["fallback"]["decision"], "ask");
    peer.call("session/recover", of("s", json!({"newSessionId": "saved"})));
    assert!(context(&mut peer, of("saved", json!({}))).contains("good"));
}

#[test]
fn a_torn_log_is_recovered_on_request_and_the_caller_is_told() {
    let home = Home::new();
    home.dispatch("s", &[said("kept")]);
    let path = home.log_path("s");
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + "{\"seq\":2,\"par").unwrap();
    let mut peer = Peer::stdio(&home, &[]);
    peer.refused(-32005, "session/dispatch", of("s", json!({"event": said("no")})));

    let opened = peer.call("session/open", of("s", json!({"recover": true})));

    assert!(opened["recovered"].is_string(), "{opened}");
    peer.dispatch("s", said("goes on"));
    let context = context(&mut peer, of("s", json!({})));
    assert!(context.contains("kept") && context.contains("goes on"));
}

#[test]
fn a_pinned_fact_outlasts_compaction_and_the_rest_can_be_recalled() {
    let home = Home::new();
    let filler =
        |n| [said(&format!("tell me about topic {n}")), answered(&"some long prose ".repeat(80))];
    let events =
        std::iter::once(said("my favourite is the teal one")).chain((0..30).flat_map(filler));
    home.dispatch("s", &events.collect::<Vec<_>>());
    let mut peer = Peer::stdio(&home, &[]);

    peer.call(
        "fact/pin",
        of("s", json!({"kind": "constraint", "quote": "the teal one", "seq": 1})),
    );
    let report = peer.call("session/compact", of("s", json!({"budget": 1500})));

    assert!(
        report["tokens_before"].as_u64() > Some(5000)
            && report["tokens_after"].as_u64() <= Some(1500),
        "{report}"
    );
    assert!(context(&mut peer, of("s", json!({}))).contains("the teal one"));
    assert!(
        peer.call("fact/list", of("s", json!({})))["text"]
            .as_str()
            .unwrap()
            .contains("the teal one")
    );
    assert_eq!(
        peer.call("fact/recall", of("s", json!({"query": "favourite"})))["matches"][0]["seq"],
        1
    );
    peer.call("fact/unpin", of("s", json!({"quote": "favourite"})));
    assert!(!peer.call("fact/list", of("s", json!({})))["facts"].to_string().contains("favourite"));
    peer.refused(
        -32602,
        "session/compact",
        of("s", json!({"budget": 1500, "summariser": "oracle"})),
    );
}

#[test]
fn pi_entries_are_mirrored_once_and_go_out_and_in_again() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let time = "2026-01-01T00:00:00.000Z";
    let header =
        json!({"type": "session", "version": 3, "id": "pi", "timestamp": time, "cwd": "/"});
    let message = json!({"role": "user", "content": "from Pi", "timestamp": 1});
    let entry = json!({"type": "message", "id": "e1", "parentId": null, "timestamp": time, "message": message});
    let sync = of("s", json!({"header": header, "entries": [entry]}));

    let (first, again) =
        (peer.call("session/syncPi", sync.clone()), peer.call("session/syncPi", sync));
    let text = peer.call("session/export", of("s", json!({"format": "pi"})))["text"].take();
    peer.call("session/import", of("back", json!({"format": "pi", "text": text})));

    assert_eq!([&first["added"], &again["added"]], [1, 0]);
    assert_eq!(peer.call("session/piSeq", of("s", json!({"entryId": "e1"})))["seq"], first["head"]);
    assert!(context(&mut peer, of("back", json!({}))).contains("from Pi"));
}

#[test]
fn an_admin_exports_holds_and_erases() {
    let home = Home::new();
    home.dispatch("s", &[said("evidence")]);
    let mut admin = Peer::stdio(&home, &["--role", "admin"]).with_session("s");

    assert_eq!(
        admin.call("session/export", of("s", json!({})))["text"],
        home.ok(&["session", "export", "s"])
    );
    admin.call("session/hold", of("s", json!({"hold": true, "why": "case 7"})));
    assert!(
        admin.refused(-32003, "session/erase", of("s", json!({})))["message"]
            .to_string()
            .contains("case 7")
    );
    admin.call("session/hold", of("s", json!({"hold": false})));
    assert_eq!(admin.call("session/prune", json!({"olderThanDays": 1}))["erased"], json!([]));
    assert_eq!(
        admin.call("session/erase", of("s", json!({"dryRun": true})))["erased"],
        json!(["s"])
    );
    admin.dispatch("s", said("still here"));
    admin.call("session/erase", of("s", json!({})));

    admin.refused(-32002, "session/dispatch", of("s", json!({"event": said("gone")})));
    assert_eq!(admin.call("session/open", of("s", json!({})))["head"], 0);
}

#[test]
fn a_runtime_is_told_once_when_another_process_replaces_its_session() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    home.ok(&["session", "erase", "s"]);
    home.dispatch("s", &[said("afresh")]);

    peer.refused(-32002, "session/dispatch", of("s", json!({"event": said("for the old one")})));

    assert_eq!(peer.dispatch("s", said("for the new one"))["seq"], 2);
}
