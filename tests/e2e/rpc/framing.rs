use hookwell_server::rpc::check_message;
use serde_json::{Value, json};

use super::peer::{Listener, Peer};
use super::said;
use crate::support::Home;

const MESSAGE_BYTES: usize = 64 << 20;

fn ping(id: u64) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "ping"})
}

fn padded_ping(bytes: usize) -> Vec<u8> {
    let mut message = ping(1).to_string().into_bytes();
    message.resize(bytes, b' ');
    message
}

fn each_fault_gets_its_own_error(mut peer: Peer) {
    let faults: [(&[u8], i64, Value); 13] = [
        (b"{not json", -32700, Value::Null),
        (b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"} x", -32700, Value::Null),
        (b"\"\xFF\"", -32700, Value::Null),
        (b"42", -32600, Value::Null),
        (b"[]", -32600, Value::Null),
        (br#"{"id":1,"method":"ping"}"#, -32600, json!(1)),
        (br#"{"jsonrpc":"2.0","id":"a","method":7}"#, -32600, json!("a")),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#, -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":2,"method":"ping","method":"ping"}"#, -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":3,"method":"session/nap"}"#, -32601, json!(3)),
        (br#"{"jsonrpc":"2.0","id":4,"method":"session/open"}"#, -32602, json!(4)),
        (br#"{"jsonrpc":"2.0","id":5,"method":"session/open","params":["s"]}"#, -32602, json!(5)),
        (br#"{"jsonrpc":"2.0","id":null,"method":"session/nap"}"#, -32601, Value::Null),
    ];
    for (message, code, id) in faults {
        peer.send(message);
        let reply = peer.next();
        assert_eq!(
            (&reply["error"]["code"], reply.get("id")),
            (&json!(code), Some(&id)),
            "{reply}"
        );
        assert_eq!(peer.call("ping", json!({})), json!({}));
    }
    peer.send(padded_ping(MESSAGE_BYTES + 2));
    assert_eq!(peer.next()["error"]["data"]["code"], "message_too_large");
    assert_eq!(peer.call("ping", json!({})), json!({}));
}

#[test]
fn on_stdio_each_fault_gets_its_own_error_and_the_connection_lives_on() {
    each_fault_gets_its_own_error(Peer::stdio(&Home::new(), &[]));
}

#[test]
fn on_a_websocket_each_fault_gets_its_own_error_and_the_connection_lives_on() {
    let home = Home::new();
    let (listener, token) = Listener::with_token(&home, "runtime");
    each_fault_gets_its_own_error(listener.connect(&token));
}

#[cfg(unix)]
#[test]
fn on_a_unix_socket_each_fault_gets_its_own_error_and_the_connection_lives_on() {
    let home = Home::new();
    let _listener = Listener::start(&home, "unix:rpc.sock", &[]);
    each_fault_gets_its_own_error(Peer::socket(&home.scratch("rpc.sock")));
}

#[test]
fn a_message_may_have_64_mib_and_a_batch_a_thousand_requests() {
    capped!(768 MiB, 90 s);
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]);
    let batch = |count| Value::from_iter((0..count).map(ping)).to_string();

    peer.send(padded_ping(MESSAGE_BYTES));
    assert_eq!(peer.next()["result"], json!({}));
    peer.send(padded_ping(MESSAGE_BYTES + 1));
    assert_eq!(peer.next()["error"]["code"], -32001);
    peer.send(batch(1000));
    assert_eq!(peer.next().as_array().unwrap().len(), 1000);
    peer.send(batch(1001));
    assert_eq!(peer.next()["error"]["data"]["code"], "batch_too_large");
}

#[test]
fn an_event_of_16_mib_is_logged_and_one_past_its_limit_is_refused_by_its_id() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let mut dispatch = |bytes: usize| {
        let event = format!(r#"{{"type":"custom.big","data":{{"text":"{}"}}}}"#, "x".repeat(bytes));
        let params = format!(r#"{{"sessionId":"s","event":{event}}}"#);
        peer.send(format!(
            r#"{{"jsonrpc":"2.0","id":7,"method":"session/dispatch","params":{params}}}"#
        ));
        peer.next()
    };

    assert_eq!(dispatch(16 << 20)["result"]["seq"], 1);
    let refusal = dispatch(32 << 20);
    assert_eq!(
        (&refusal["id"], &refusal["error"]["data"]["code"]),
        (&json!(7), &json!("event_too_large"))
    );
}

#[test]
fn wrong_params_are_named() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let mut message = |method, params| peer.refused(-32602, method, params)["message"].to_string();

    assert!(
        message("stream/start", json!({"sessionId": "s", "turn": "1", "step": 1}))
            .contains("turn: ")
    );
    assert!(message("session/open", json!({"session_id": "s"})).contains("sessionId"));
    assert!(message("session/steer", json!({"sessionId": "s"})).contains("`text`"));
    assert!(
        message("session/subscribe", json!({"sessionId": "s", "afterSeq": -2}))
            .contains("afterSeq")
    );
    assert!(
        message("session/subscribe", json!({"sessionId": "s", "afterSeq": 1}))
            .contains("ends at 0")
    );
}

#[test]
fn a_batch_is_answered_in_its_order_and_notifications_never() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]);
    let dispatch = json!({"sessionId": "s", "event": said("hi")});

    peer.send(
        json!([{"jsonrpc": "2.0", "method": "ping"}, {"jsonrpc": "2.0", "method": "nap"}])
            .to_string(),
    );
    peer.notify("session/open", json!({}));
    let batch = json!([
        {"jsonrpc": "2.0", "id": "open", "method": "session/open", "params": {"sessionId": "s"}},
        {"jsonrpc": "2.0", "method": "session/dispatch", "params": dispatch},
        {"jsonrpc": "2.0", "id": 1.5, "method": "session/dispatch", "params": dispatch},
        7,
        ping(2),
    ]);
    peer.send(batch.to_string());

    let replies = peer.next();
    let ids: Value = replies.as_array().unwrap().iter().map(|reply| reply["id"].clone()).collect();
    assert_eq!(ids, json!(["open", 1.5, null, 2]));
    assert_eq!(
        (&replies[1]["result"]["seq"], &replies[2]["error"]["code"]),
        (&json!(2), &json!(-32600))
    );
}

#[test]
fn a_saved_script_is_read_as_a_clean_one_and_fully_answered_before_the_exit() {
    let home = Home::new();
    let text = "a\u{2028}b\u{2029}c\u{85}d";
    let requests = [
        ("session/open", json!({"sessionId": "s"})),
        ("session/subscribe", json!({"sessionId": "s"})),
        ("session/dispatch", json!({"sessionId": "s", "event": said(text)})),
    ];
    let lines = requests.map(|(method, params)| {
        json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}).to_string()
    });

    let ran =
        home.pipe(&["serve", "--stdio"], format!("\u{FEFF}{}", lines.join("\r\n \r\n"))).expect(0);

    let messages = ran.lines();
    assert_eq!((messages.len(), ran.stderr.as_str()), (4, ""));
    let announced = messages.iter().find(|it| it["method"] == "session/event").unwrap();
    assert_eq!(announced["params"]["event"]["data"]["text"], text);
    assert_eq!(home.json(&["session", "verify", "s"])["status"], "sealed");
}

#[test]
fn an_event_reaches_the_log_and_subscribers_as_it_was_written() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let data = r#"{"z":1.10,"big":123456789012345678901234567890,"half":"\ud83d","a":"\u0000"}"#;
    peer.call("session/subscribe", json!({"sessionId": "s"}));

    let params = format!(r#"{{"sessionId":"s","event":{{"type":"custom.odd","data":{data}}}}}"#);
    peer.send(format!(r#"{{"jsonrpc":"2.0","method":"session/dispatch","params":{params}}}"#));

    let announced = peer.next_text().unwrap();
    let log = std::fs::read_to_string(home.log_path("s")).unwrap();
    let line = log.lines().last().unwrap();
    assert!(line.contains(data) && announced.contains(line), "{line}\n{announced}");
}

#[test]
fn versions_are_negotiated() {
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]);

    let welcome = peer.call("initialize", json!({"protocolVersion": 9, "fromTheFuture": true}));
    let refusal = peer.refused(-32008, "initialize", json!({"protocolVersion": 0}));

    assert_eq!((&welcome["protocolVersion"], &welcome["role"]), (&json!(1), &json!("runtime")));
    assert_eq!(welcome["serverInfo"]["version"], env!("CARGO_PKG_VERSION"));
    let methods = welcome["capabilities"]["methods"].as_array().unwrap();
    assert!(
        methods.contains(&json!("session/dispatch"))
            && !methods.contains(&json!("package/rollback"))
    );
    assert_eq!(refusal["data"]["supported"], json!([1]));
}

#[test]
fn a_mangled_message_is_a_parse_error_exactly_when_it_is_not_json() {
    let mut random = fastrand::Rng::with_seed(6);
    let good =
        json!([ping(1), {"jsonrpc": "2.0", "method": "x", "params": {"a": [1, "é"]}}]).to_string();
    for _ in 0..5000 {
        let mut bytes = if random.bool() { good.clone() } else { ping(1).to_string() }.into_bytes();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(..bytes.len());
            bytes[at] = random.choice(*b"{}[]\",: 0tn\xFF").unwrap();
        }
        let is_json = serde_json::from_slice::<Value>(&bytes).is_ok();
        assert_eq!(
            check_message(&bytes).contains(&Err(-32700)),
            !is_json,
            "{}",
            bytes.escape_ascii()
        );
    }
    assert_eq!(check_message(&[[b'['; 100_000], [b']'; 100_000]].concat()), [Err(-32600)]);
}
