//! The live plane through the Rust API.

use std::time::Duration;

use hookwell::live::{Chunk, Ending, Follow, FrameKind, LiveError, Subscription, Update};
use hookwell::{Event, Host, Session};
use serde_json::json;

use super::PATIENCE;
use crate::support::Home;

fn open(home: &Home) -> Session {
    Host::open(home.path()).unwrap().session("s").unwrap()
}

fn describe(update: Update) -> String {
    match update {
        Update::Event(record) => format!("{} {}", record.seq, record.kind),
        Update::Frame(frame) => match &frame.kind {
            FrameKind::Chunk { chunk, .. } => chunk.as_text().unwrap(),
            FrameKind::End { outcome: Ending::Committed { seq, .. }, .. } => {
                format!("committed {seq}")
            }
            FrameKind::End { .. } => "abandoned".to_owned(),
            _ => "start".to_owned(),
        },
        other => panic!("{other:?}"),
    }
}

fn waiting(subscription: &mut Subscription) -> Vec<String> {
    let batches = std::iter::repeat_with(|| subscription.recv(Duration::ZERO).unwrap());
    batches.take_while(|batch| !batch.is_empty()).flatten().map(describe).collect()
}

#[test]
fn an_embedder_streams_and_follows_without_an_async_runtime() {
    let home = Home::new();
    let session = open(&home);
    let mut everything = session.subscribe(Follow::from_head().with_frames()).unwrap();
    let mut events = session.subscribe(Follow::from_start()).unwrap();

    drop(session.start_attempt(1, 1).unwrap());
    let attempt = session.start_attempt(1, 1).unwrap();
    attempt.push(Chunk::text(0, "Hi")).unwrap();
    session.steer("shorter", "me").unwrap();
    let data = json!({"text": "Hi", "stream": "the caller's own"});
    attempt.commit(Event::new("assistant.message", &data).unwrap()).unwrap();

    let expected = [
        "start",
        "abandoned",
        "start",
        "Hi",
        "1 session.steer",
        "2 assistant.message",
        "committed 2",
    ];
    assert_eq!(waiting(&mut everything), expected);
    assert_eq!(
        waiting(&mut events),
        ["0 session.created", "1 session.steer", "2 assistant.message"]
    );
    assert_eq!(home.log("s")[2]["data"]["stream"][0]["texts"], json!(["Hi"]));
}

#[test]
fn a_subscriber_may_be_8192_frames_behind_and_no_more() {
    let home = Home::new();
    let session = open(&home);
    let attempt = session.start_attempt(1, 1).unwrap();
    let [mut reads, mut sleeps] =
        [(); 2].map(|()| session.subscribe(Follow::from_head().with_frames()).unwrap());

    (0..8192).for_each(|_| attempt.push(Chunk::text(0, "x")).unwrap());
    assert_eq!(waiting(&mut reads).len(), 8192);
    attempt.push(Chunk::text(0, "y")).unwrap();

    assert_eq!(waiting(&mut reads), ["y"]);
    assert!(matches!(sleeps.recv(PATIENCE), Err(LiveError::Lagged { after_seq: Some(0) })));
}

#[tokio::test]
async fn an_async_subscriber_sees_what_another_host_logs() {
    let home = Home::new();
    let mut subscription = open(&home).subscribe(Follow::after(0)).unwrap();

    open(&home).interrupt(None, "someone else").unwrap();

    let updates = tokio::time::timeout(PATIENCE, subscription.recv_async()).await.unwrap().unwrap();
    assert_eq!(updates.into_iter().map(describe).collect::<Vec<_>>(), ["1 session.interrupt"]);
}
