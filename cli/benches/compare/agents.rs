//! A whole command-hook process, beside a Python hook that does nothing.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::measure::{alternate, figure, row};
use crate::support::{Home, call};

pub const BENCHES: &[crate::Bench] = &[("hook", hook)];

/// The system's own: a version manager's shim would add its start-up to Python's.
const PYTHON: &str = "/usr/bin/python3";
const LONG_SESSION: usize = 100_000;
const RUNS: usize = 100;

/// Runs `command` to its end on one `PreToolUse` payload, and gives what it answered.
fn answer(command: &mut Command, session: &str, shell: &str) -> Vec<u8> {
    let payload = json!({
        "session_id": session, "transcript_path": "/home/ada/.claude/projects/shop/t.jsonl",
        "cwd": "/home/ada/shop", "permission_mode": "default", "hook_event_name": "PreToolUse",
        "tool_name": "Bash", "tool_input": {"command": shell}, "tool_use_id": "toolu_1",
    });
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(payload.to_string().as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    output.stdout
}

fn hook() {
    let home = Home::new();
    let mut python = Command::new(PYTHON);
    python.arg(home.write("hook.py", "import json, sys\njson.load(sys.stdin)\n"));
    let hookwell = || home.command(&["hook", "claude-code"]);
    let ours =
        |session| assert!(answer(&mut hookwell(), session, "cargo test --workspace").is_empty());

    let reads: Vec<_> = (0..LONG_SESSION / 2)
        .flat_map(|number| {
            let id = number.to_string();
            let result = json!({"call_id": id, "tool": "Read", "output": "fn main() {}"});
            [
                call(&id, "Read", json!({"file_path": "src/main.rs"})),
                json!({"type": "tool.after", "data": result}),
            ]
        })
        .collect();
    home.dispatch("long", &reads);
    for session in ["short", "long"] {
        let asked = answer(&mut hookwell(), session, "rm -rf ~/letters");
        assert!(String::from_utf8(asked).unwrap().contains("\"ask\""), "the guard runs");
    }

    let (short, script) = alternate(RUNS, || ours("short"), || answer(&mut python, "short", "ls"));
    let beside = "a Python hook that only parses its input";
    row(
        "`hook claude-code`, with the guard and the log",
        short.p50(),
        beside,
        script.p50(),
        "≤ 0.2×",
    );
    let (long, short) = alternate(RUNS, || ours("long"), || ours("short"));
    row(
        "The same, in a session of 100,000 events",
        long.p50(),
        "in a new session",
        short.p50(),
        "≈ 1×",
    );
    figure("The same, 99th percentile", format!("{:.1?}", long.p99()), "");
}
