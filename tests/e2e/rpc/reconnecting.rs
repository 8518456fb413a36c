//! The protocol's promise, shown with a client that does only what `docs/live-stream.md` says.

use serde_json::{Value, json};

use super::peer::{Listener, Peer};
use super::streams::expand;
use super::{answered, said};
use crate::support::Home;

/// Panics at any gap or repeat.
#[derive(Default)]
struct Reader {
    last_seq: u64,
    revision: u64,
    draft: Option<Vec<Value>>,
    reply: Option<Vec<Value>>,
}

impl Reader {
    fn subscribe(&mut self, peer: Peer, session: &str) -> Peer {
        let mut peer = peer.live();
        let subscribed = peer
            .call("session/subscribe", json!({"sessionId": session, "afterSeq": self.last_seq}));
        let snapshot = &subscribed["assistantStream"];
        self.revision = snapshot["revision"].as_u64().unwrap();
        self.draft = snapshot.get("activeAttempt").map(|active| expand(&active["stream"]));
        peer
    }

    fn read(&mut self, peer: &mut Peer) {
        let notice = peer.notice();
        if let Some(event) = notice["params"].get("event") {
            self.last_seq += 1;
            assert_eq!(event["seq"], self.last_seq);
            self.reply = event["data"].get("stream").map(expand).or(self.reply.take());
            return;
        }
        let frame = &notice["params"]["frame"];
        self.revision += 1;
        assert_eq!(frame["revision"], self.revision);
        match (frame["type"].as_str().unwrap(), &mut self.draft) {
            ("start", None) => self.draft = Some(Vec::new()),
            ("chunk", Some(draft)) if frame["index"] == draft.len() => {
                draft.push(json!({"time": frame["time"], "chunk": frame["chunk"]}));
            }
            ("end", Some(_)) => assert_eq!(self.draft.take(), self.reply, "the event comes first"),
            _ => panic!("out of place: {frame}"),
        }
    }

    fn is_done(&self) -> bool {
        self.reply.is_some() && self.draft.is_none()
    }
}

pub fn random_chunk(random: &mut fastrand::Rng) -> Value {
    let text = random.choice(["", "a", " word", "\n", "\u{2028}", "😀", "汉字", "\"\\"]).unwrap();
    let index = random.u8(..2);
    match random.u8(..8) {
        0 => json!({"type": "reasoning-delta", "index": index, "text": text}),
        1 => json!({"type": "tool-call-delta", "index": index, "id": "c", "argumentsDelta": text}),
        2 => json!({"type": "usage", "usage": {"outputTokens": random.u16(..)}}),
        _ => json!({"type": "text-delta", "index": index, "text": text}),
    }
}

#[test]
fn a_client_that_is_cut_off_at_any_frame_rebuilds_the_same_reply() {
    let home = Home::new();
    let (listener, token) = Listener::with_token(&home, "runtime");
    let mut producer = listener.connect(&token);
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let chunks: Vec<_> = (0..random.usize(8..16)).map(|_| random_chunk(&mut random)).collect();
        let aside = random.usize(..chunks.len());
        // The start, the chunks, another event among them, the reply's event, and the end.
        let messages = chunks.len() + 4;
        for cut in 0..=messages {
            let session = format!("{seed}-{cut}");
            producer = producer.with_session(&session);
            let mut reader = Reader::default();
            let mut peer = reader.subscribe(listener.connect(&token), &session);
            let attempt = producer.attempt(&session);
            let mut steps: Vec<_> = chunks
                .iter()
                .map(|it| ("stream/chunk", attempt.with("chunk", it.clone())))
                .collect();
            steps.insert(
                aside,
                ("session/dispatch", json!({"sessionId": session, "event": said("aside")})),
            );
            steps.push(("stream/end", attempt.with("event", answered("done"))));
            // The producer is anywhere from the cut to the end when the client comes back, and
            // runs on while it does.
            let ahead = random.usize(cut.saturating_sub(1).min(steps.len())..=steps.len());
            let rest = steps.split_off(ahead);
            steps.into_iter().for_each(|(method, params)| drop(producer.call(method, params)));

            (0..cut).for_each(|_| reader.read(&mut peer));
            drop(peer);
            let back = listener.connect(&token);
            let mut peer = std::thread::scope(|scope| {
                scope.spawn(|| {
                    rest.into_iter()
                        .for_each(|(method, params)| drop(producer.call(method, params)))
                });
                reader.subscribe(back, &session)
            });
            while !reader.is_done() {
                reader.read(&mut peer);
            }

            let rebuilt: Vec<_> =
                reader.reply.unwrap().iter().map(|it| it["chunk"].clone()).collect();
            assert_eq!(rebuilt, chunks, "seed {seed}, cut after {cut} messages");
        }
    }
}
