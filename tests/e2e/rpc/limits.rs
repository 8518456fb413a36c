//! Just under and just over the limits on a connection.

use std::io::Write;
use std::net::TcpStream;

use hookwell::session::Draft;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use super::order::log_of;
use super::peer::{Listener, Peer};
use super::*;

#[test]
fn an_id_has_1024_bytes_and_a_page_a_thousand_items() {
    capped!(768 MiB, 90 s);
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");

    let is_answered = [1_024, 1_025].map(|bytes| {
        peer.send(
            json!({"jsonrpc": "2.0", "id": "x".repeat(bytes - 2), "method": "ping"}).to_string(),
        );
        peer.next()["result"].is_object()
    });

    assert_eq!(is_answered, [true, false]);
    peer.call("session/events", json!({"sessionId": "s", "limit": 1_000}));
    peer.refused(-32602, "session/events", json!({"sessionId": "s", "limit": 1_001}));
}

#[test]
fn with_256_requests_unanswered_a_connection_reads_on_only_after_an_answer() {
    capped!(768 MiB, 90 s);
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let log = log_of(&home, "s");
    let lock = log.lock(PATIENCE).unwrap();
    let event = json!({"sessionId": "s", "event": said("held up")});
    let first = peer.start("session/dispatch", event.clone());
    for _ in 1..255 {
        peer.start("session/dispatch", event.clone());
    }
    peer.call("ping", json!({}));
    assert!(!peer.has_reply(first));

    peer.start("session/dispatch", event);
    let ping = peer.start("ping", json!({}));
    // Time for a ping that was wrongly read to be answered.
    std::thread::sleep(Duration::from_millis(200));
    drop(lock);

    peer.result(ping);
    assert!(peer.has_reply(first));
}

#[test]
fn the_1025th_long_request_at_once_is_refused() {
    capped!(768 MiB, 90 s, soak only);
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let mut question =
        json!({"sessionId": "s", "questionId": peer.dispatch("s", risky())["question"]["id"]});
    let waits: Vec<_> = (0..1_024).map(|_| peer.start("question/wait", question.clone())).collect();

    peer.refused(-32006, "question/wait", question.clone());

    question["allow"] = true.into();
    peer.call("question/answer", question);
    assert!(waits.into_iter().all(|wait| peer.result(wait)["allow"] == true));
}

#[test]
fn a_connection_keeps_16_384_sessions_open_and_follows_as_many() {
    capped!(1024 MiB, 300 s, soak only);
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("0");
    let status = || home.json(&["session", "verify", "0"])["status"].take();
    peer.dispatch("0", said("hi"));
    for id in (1..16_384).map(|n| n.to_string()) {
        peer = peer.with_session(&id);
    }
    assert_eq!(status(), "unsealed-tail");

    peer = peer.with_session("more");

    assert_eq!(status(), "sealed");
    for n in 0..16_384 {
        peer.call("session/subscribe", json!({"sessionId": n.to_string()}));
    }
    peer.refused(-32001, "session/subscribe", json!({"sessionId": "more"}));
}

#[test]
fn a_websocket_outlives_a_frame_of_128_mib_and_no_longer_one() {
    capped!(768 MiB, 90 s, soak only);
    let home = Home::new();
    let (listener, token) = Listener::with_token(&home, "runtime");
    let is_answered = |bytes: usize| {
        let mut request = listener.url.as_str().into_client_request().unwrap();
        request.headers_mut().append("authorization", format!("Bearer {token}").parse().unwrap());
        let stream = TcpStream::connect(listener.address()).unwrap();
        let (mut socket, _) = tokio_tungstenite::tungstenite::client(request, stream).unwrap();
        // A whole binary frame with a long length, under a mask of zeros.
        let frame = [&[0x82, 0xFF][..], &(bytes as u64).to_be_bytes(), &[0; 4], &vec![b' '; bytes]];
        socket.get_mut().write_all(&frame.concat()).is_ok()
            && socket.read().is_ok_and(|reply| reply.to_string().contains("message_too_large"))
    };

    assert_eq!([128 << 20, (128 << 20) + 1].map(is_answered), [true, false]);
}

#[test]
fn a_websocket_is_closed_after_a_silent_minute() {
    capped!(768 MiB, 90 s, soak only);
    let home = Home::new();
    let (listener, token) = Listener::with_token(&home, "runtime");
    let [mut brief, _silent] = [(); 2].map(|()| listener.connect(&token));

    // A peer answers pings only while it reads.
    std::thread::sleep(Duration::from_secs(58));
    brief.call("ping", json!({}));
    std::thread::sleep(Duration::from_secs(4));

    assert_eq!(listener.log().matches("disconnected").count(), 1);
    brief.call("ping", json!({}));
}

#[test]
fn an_export_may_have_256_mib() {
    capped!(2048 MiB, 200 s, soak only);
    let home = Home::new();
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let log = log_of(&home, "s");
    let mut export_after = |sizes: &[usize]| {
        for bytes in sizes {
            let draft = Draft::json("custom.x", &json!({"a": "x".repeat(*bytes)})).unwrap();
            log.lock(PATIENCE).unwrap().commit(vec![draft]).unwrap();
        }
        let export = peer.start("session/export", json!({"sessionId": "s"}));
        let reply = peer.reply(export);
        reply["result"]["text"].as_str().map(str::len).ok_or(reply["error"]["code"].clone())
    };

    assert!(export_after(&[(16 << 20) - 1_000; 16]).unwrap() > (256 << 20) - 16_000);
    assert_eq!(export_after(&[16_000]), Err(json!(-32001)));
}
