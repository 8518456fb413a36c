use hookwell::Host;
use hookwell::session::{Session, SessionId, TenantId};
use serde_json::json;

use super::peer::Peer;
use super::{PATIENCE, risky, said};
use crate::support::Home;

/// A test that holds this log's lock holds up the server's dispatches to it.
pub fn log_of(home: &Home, id: &str) -> Session {
    let tenant = Host::open(home.path()).unwrap().tenant(TenantId::default());
    tenant.sessions().open(&SessionId::new(id).unwrap()).unwrap()
}

#[test]
fn pipelined_requests_for_one_session_keep_their_order() {
    let home = Home::new();
    let mut script = String::new();
    for number in 0..=600 {
        let session = ["a", "b", "c"][number % 3];
        let (method, params) = match number {
            0..3 => ("session/open", json!({"sessionId": session})),
            _ => (
                "session/dispatch",
                json!({"sessionId": session, "event": said(&number.to_string())}),
            ),
        };
        script += &format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
        );
    }

    let replies = home.pipe(&["serve", "--stdio"], script).expect(0).lines();

    assert_eq!(replies.len(), 601);
    for reply in replies.iter().filter(|reply| reply["id"].as_u64() >= Some(3)) {
        assert_eq!(reply["result"]["seq"], reply["id"].as_u64().unwrap() / 3, "{reply}");
    }
}

#[test]
fn a_session_that_is_held_up_delays_no_other_and_its_queued_request_can_be_cancelled() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("slow").with_session("quick");
    let log = log_of(&home, "slow");
    let lock = log.lock(PATIENCE).unwrap();
    let dispatch = |text| json!({"sessionId": "slow", "event": said(text)});
    let [first, second, third] =
        ["1", "2", "3"].map(|text| peer.start("session/dispatch", dispatch(text)));

    peer.notify("$/cancelRequest", json!({"id": second}));
    assert_eq!(peer.dispatch("quick", said("hi"))["seq"], 1);
    assert!(!peer.has_reply(first));
    drop(lock);

    assert_eq!(peer.result(first)["seq"], 1);
    assert_eq!(peer.reply(second)["error"]["code"], -32800);
    assert_eq!(peer.result(third)["seq"], 2);
}

#[test]
fn waits_leave_room_for_the_answer_and_can_be_cancelled() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let question =
        json!({"sessionId": "s", "questionId": peer.dispatch("s", risky())["question"]["id"]});
    // More than a connection may have unanswered before it stops reading.
    let waits: Vec<_> = (0..260).map(|_| peer.start("question/wait", question.clone())).collect();

    peer.notify("$/cancelRequest", json!({"id": waits[0]}));
    assert_eq!(peer.reply(waits[0])["error"]["code"], -32800);
    let mut answer = question;
    answer["allow"] = true.into();
    peer.call("question/answer", answer);

    for wait in &waits[1..] {
        assert_eq!(peer.result(*wait), json!({"allow": true, "status": "answered"}));
    }
}

#[test]
fn a_wait_does_not_keep_a_server_whose_input_has_ended() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let id = peer.dispatch("s", risky())["question"]["id"].take();
    let wait = peer.start("question/wait", json!({"sessionId": "s", "questionId": id}));

    peer.hang_up();

    assert_eq!(peer.reply(wait)["error"]["code"], -32800);
    assert!(peer.process.unwrap().ended().success());
}

#[test]
fn past_its_limit_a_connection_seals_the_session_that_it_used_longest_ago() {
    capped!(768 MiB, 90 s);
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &["--max-sessions", "2"]);
    let status = |id| home.json(&["session", "verify", id])["status"].take();
    for id in ["a", "b"] {
        peer = peer.with_session(id);
        peer.dispatch(id, said("hi"));
        peer.call("session/subscribe", json!({"sessionId": id}));
    }
    assert_eq!(status("a"), "unsealed-tail");

    peer = peer.with_session("c");

    assert_eq!([status("a"), status("b")], ["sealed", "unsealed-tail"]);
    assert_eq!(peer.dispatch("a", said("again"))["seq"], 2);
    peer.refused(-32001, "session/subscribe", json!({"sessionId": "c"}));
    peer.call("session/subscribe", json!({"sessionId": "b"}));
}
