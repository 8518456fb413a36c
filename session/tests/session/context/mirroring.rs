//! Following a Pi that is running.

use hookwell_session::At;
use hookwell_session::pi::{self, Mirror, PiError, SyncReport};
use serde_json::{Value, json};

use super::Chat;

fn said(id: &str, parent: Option<&str>) -> Value {
    json!({"type": "message", "id": id, "parentId": parent, "message": {"role": "user", "content": id}})
}

fn sync(mirror: &Mirror, chat: &Chat, request: Value) -> Result<SyncReport, PiError> {
    mirror.sync(&chat.log, &serde_json::from_str(&request.to_string()).unwrap())
}

#[test]
fn entries_follow_the_dispatched_events_which_stay_out_of_the_context() {
    let (chat, mirror) = (Chat::new(), Mirror::default());
    sync(&mirror, &chat, json!({"entries": [said("a", None)]})).unwrap();
    chat.judged("user.message", json!({"text": "b", "mirrored": true}), |note| {
        note.state.set("guard", "seen", json!(1));
        note.inject = vec!["note".into()];
    });

    let report =
        sync(&mirror, &chat, json!({"entries": [said("a", None), said("b", Some("a"))]})).unwrap();

    assert_eq!((report.added, report.known, &*report.branch), (1, 1, "main"));
    assert_eq!(chat.lines(), ["user: a", "user: b"]);
    assert_eq!(chat.log.state_at(At::Current).unwrap().get("guard", "seen"), Some(&json!(1)));
    assert_eq!(pi::seq_of(&chat.log, "b").unwrap(), Some(report.head));
}

#[test]
fn a_request_with_a_bad_entry_or_an_unknown_leaf_adds_nothing() {
    let (chat, mirror) = (Chat::new(), Mirror::default());

    let bad = sync(&mirror, &chat, json!({"entries": [said("a", None), {"type": "message"}]}));
    let lost = sync(&mirror, &chat, json!({"entries": [said("a", None)], "leafId": "z"}));

    assert!(
        matches!(bad, Err(PiError::BadEntry(_))) && matches!(lost, Err(PiError::UnknownLeaf(_)))
    );
    assert_eq!(sync(&mirror, &chat, json!({"entries": [said("a", None)]})).unwrap().added, 1);
}

#[test]
fn the_context_follows_any_moves_in_the_tree_across_restarts() {
    for seed in 0..10 {
        let (chat, mut mirror, mut random) =
            (Chat::new(), Mirror::default(), fastrand::Rng::with_seed(seed));
        let mut parents: Vec<Option<usize>> = Vec::new();
        let mut leaf = None;
        let name = |entry: Option<usize>| entry.map(|entry| entry.to_string());
        for _ in 0..60 {
            let mut request = json!({"history": random.bool()});
            match random.u8(..8) {
                0 => mirror = Mirror::default(),
                1 => _ = chat.event("turn.start", json!({"mirrored": true})),
                2 | 3 => {
                    leaf = random.usize(..=parents.len()).checked_sub(1);
                    request["leafId"] = json!(name(leaf));
                }
                step => {
                    let parent = if step == 4 {
                        random.usize(..=parents.len()).checked_sub(1)
                    } else {
                        leaf
                    };
                    request["entries"] =
                        json!([said(&parents.len().to_string(), name(parent).as_deref())]);
                    leaf = Some(parents.len());
                    parents.push(parent);
                }
            }
            sync(&mirror, &chat, request).unwrap();

            let mut path: Vec<_> = std::iter::successors(leaf, |&entry| parents[entry])
                .map(|entry| format!("user: {entry}"))
                .collect();
            path.reverse();
            assert_eq!(chat.lines(), path, "seed {seed}");
        }
    }
}
