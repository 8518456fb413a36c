use hookwell::live::{Chunk, Timeline};
use hookwell::{Fault, FaultKind};
use serde_json::{Value, json};

use super::delta;
use super::reconnecting::random_chunk;
use super::streams::expand;

fn chunk(json: &Value) -> Chunk {
    Chunk::parse(json.to_string().as_bytes()).unwrap()
}

fn pack(chunks: &[(i64, Value)]) -> Value {
    let mut timeline = Timeline::default();
    chunks.iter().for_each(|(time, json)| timeline.push(*time, chunk(json)).unwrap());
    json!(timeline)
}

fn tool(id: &str, name: Option<&str>, arguments: &str) -> Value {
    let mut chunk =
        json!({"type": "tool-call-delta", "index": 1, "id": id, "argumentsDelta": arguments});
    name.into_iter().for_each(|name| chunk["name"] = name.into());
    chunk
}

#[test]
fn a_delta_joins_only_the_run_of_its_like_directly_before_it() {
    let annotated = json!({"type": "text-delta", "index": 0, "text": "e", "logprob": -0.5});
    let packed = pack(&[
        (1000, delta("a")),
        (1005, delta("")),
        (1002, delta("c")),
        (1003, json!({"type": "reasoning-delta", "index": 0, "text": "r"})),
        (1004, delta("d")),
        (1005, annotated.clone()),
        (1006, tool("c1", Some("bash"), "{")),
        (1006, tool("c1", Some("bash"), "}")),
        (1007, tool("c1", None, "x")),
        (1008, tool("", None, "y")),
        (1009, tool("c1", Some(""), "z")),
    ]);

    let expected = json!([
        {"type": "text-chunks", "time0": 1000, "index": 0, "dt": [5, -3], "texts": ["a", "", "c"]},
        {"type": "reasoning-chunks", "time0": 1003, "index": 0, "dt": [], "texts": ["r"]},
        {"type": "text-chunks", "time0": 1004, "index": 0, "dt": [], "texts": ["d"]},
        {"type": "chunk", "time": 1005, "chunk": annotated},
        {"type": "tool-call-chunks", "time0": 1006, "index": 1, "dt": [0], "id": "c1", "name": "bash", "args": ["{", "}"]},
        {"type": "tool-call-chunks", "time0": 1007, "index": 1, "dt": [], "id": "c1", "args": ["x"]},
        {"type": "chunk", "time": 1008, "chunk": tool("", None, "y")},
        {"type": "chunk", "time": 1009, "chunk": tool("c1", Some(""), "z")},
    ]);
    assert_eq!(packed, expected);
}

#[test]
fn any_chunks_at_any_times_expand_to_what_was_packed() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let timed = |_| (random.i64(-50..50), random_chunk(&mut random));
        let chunks: Vec<_> = (0..seed % 40).map(timed).collect();

        let expected: Vec<_> =
            chunks.iter().map(|(time, chunk)| json!({"time": time, "chunk": chunk})).collect();
        assert_eq!(expand(&pack(&chunks)), expected, "seed {seed}");
    }
}

#[test]
fn a_character_that_is_split_between_chunks_survives() {
    let mut timeline = Timeline::default();
    for half in [r"\ud83d", r"\ude00"] {
        let json = format!(r#"{{"type":"text-delta","index":0,"text":"{half}"}}"#);
        timeline.push(1, Chunk::parse(json.as_bytes()).unwrap()).unwrap();
    }

    let packed = serde_json::to_string(&timeline).unwrap();
    assert!(packed.contains(r#""texts":["\ud83d","\ude00"]"#), "{packed}");
    assert_eq!(
        serde_json::to_string(&Timeline::parse(packed.as_bytes()).unwrap()).unwrap(),
        packed
    );
    assert_eq!(timeline.chunks().next().unwrap().1.as_text().unwrap(), "\u{FFFD}");
}

#[test]
fn malformed_chunks_and_timelines_are_refused() {
    capped!(128 MiB, 20 s);
    let nested =
        |depth| (1..depth).fold(json!({"type": "x"}), |inner, _| json!({"type": "x", "in": inner}));
    chunk(&nested(90));
    for bad in [
        json!("text"),
        json!({"text": "a"}),
        json!({"type": "text-delta", "text": "a"}),
        json!({"type": "text-delta", "index": -1, "text": "a"}),
        json!({"type": "reasoning-delta", "index": 0, "text": 1}),
        json!({"type": "tool-call-delta", "index": 0, "argumentsDelta": ""}),
        nested(91),
    ] {
        assert_eq!(
            Chunk::parse(bad.to_string().as_bytes()).unwrap_err().code(),
            "malformed_chunk",
            "{bad}"
        );
    }
    let good =
        json!({"type": "text-chunks", "time0": 0, "index": 0, "dt": [1], "texts": ["a", "b"]});
    assert_eq!(expand(&json!([good])).len(), 2);
    for (key, value) in [
        ("type", json!("sound-chunks")),
        ("dt", json!([])),
        ("dt", json!([1_u64 << 53])),
        ("texts", json!([])),
        ("texts", json!(["a", 2])),
        ("index", json!(-1)),
        ("time0", json!(i64::MIN)),
        ("time0", Value::Null),
        ("extra", json!(1)),
    ] {
        let mut bad = good.clone();
        bad[key] = value;
        let error = Timeline::parse(json!([bad]).to_string().as_bytes()).unwrap_err();
        assert_eq!(error.code(), "malformed_timeline", "{bad}");
    }
}

#[test]
fn a_full_timeline_refuses_a_chunk_and_keeps_what_it_has() {
    let mut timeline = Timeline::default();
    timeline.push(0, Chunk::text(0, &"x".repeat(Timeline::MAX_BYTES - 200))).unwrap();

    let error = timeline.push(0, Chunk::text(0, &"x".repeat(200))).unwrap_err();

    assert_eq!((error.kind(), timeline.len()), (FaultKind::TooLarge, 1));
    timeline.push(0, Chunk::text(0, "room for this")).unwrap();
    assert!(serde_json::to_vec(&timeline).unwrap().len() <= Timeline::MAX_BYTES);
}
