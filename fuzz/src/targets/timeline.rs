//! Packing loses nothing: a timeline, or a chunk on each line, comes back with the same chunks at
//! the same times.

use hookwell::live::{Chunk, Timeline};
use serde_json::Value;

use crate::Target;

pub const TARGET: Target = Target {
    name: "timeline",
    most_bytes: 1024,
    start: || Box::new(check),
    borrowed: &[],
    words: r#""type": "index": "time0": "time": "dt": "texts": "args": "id": "name": "chunk": "text":
        "argumentsDelta": "chunk" "text-chunks" "reasoning-chunks" "tool-call-chunks" "text-delta"
        "reasoning-delta" "tool-call-delta" 9007199254740991 -9007199254740991"#,
};

fn check(bytes: &[u8]) -> bool {
    if let Ok(timeline) = Timeline::parse(bytes) {
        check_round_trip(&timeline, &unpacked(&timeline));
        return true;
    }
    let (mut timeline, mut pushed, mut are_chunks) = (Timeline::default(), Vec::new(), true);
    for line in bytes.trim_ascii_end().split(|&byte| byte == b'\n') {
        let Ok(chunk) = Chunk::parse(line) else {
            are_chunks = false;
            continue;
        };
        let json = serde_json::to_string(&chunk).unwrap();
        if let Ok(given) = serde_json::from_slice::<Value>(line) {
            assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), given);
            let text = given["text"].as_str().filter(|_| given["type"] == "text-delta");
            assert_eq!(chunk.as_text().as_deref(), text);
        }
        // Its length is as good as any time, and runs backwards too.
        timeline.push(line.len() as i64, chunk).unwrap();
        pushed.push((line.len() as i64, json));
    }
    check_round_trip(&timeline, &pushed);
    are_chunks
}

fn check_round_trip(timeline: &Timeline, chunks: &[(i64, String)]) {
    assert_eq!(timeline.len(), chunks.len() as u64);
    let packed = serde_json::to_string(timeline).unwrap();
    let again = Timeline::parse(packed.as_bytes()).unwrap();
    assert_eq!(unpacked(&again), chunks);
    assert_eq!(serde_json::to_string(&again).unwrap(), packed);
}

fn unpacked(timeline: &Timeline) -> Vec<(i64, String)> {
    timeline.chunks().map(|(time, chunk)| (time, serde_json::to_string(&chunk).unwrap())).collect()
}
