//! A whole command-hook process, beside a Python hook that does nothing.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::measure::{alternate, figure, peak_mib_on, row, rows};
use crate::support::{Home, call};
use crate::{bare, runtime};

pub const BENCHES: &[crate::Bench] = &[("hook", hook)];

/// The system's own: a version manager's shim would add its start-up to Python's.
const PYTHON: &str = "/usr/bin/python3";
const LONG_SESSION: usize = 100_000;
const RUNS: usize = 200;
const COMMAND: &str = "cargo test --workspace";

fn payload(session: &str, shell: &str) -> String {
    let payload = json!({
        "session_id": session, "transcript_path": "/home/ada/.claude/projects/shop/t.jsonl",
        "cwd": "/home/ada/shop", "permission_mode": "default", "hook_event_name": "PreToolUse",
        "tool_name": "Bash", "tool_input": {"command": shell}, "tool_use_id": "toolu_1",
    });
    payload.to_string()
}

/// Runs `command` to its end on one `PreToolUse` payload, and gives what it answered.
fn answer(command: &mut Command, session: &str, shell: &str) -> Vec<u8> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(payload(session, shell).as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    output.stdout
}

fn hook() {
    let home = Home::new();
    let mut python = Command::new(PYTHON);
    python.arg(home.write("hook.py", "import json, sys\njson.load(sys.stdin)\n"));
    let hookwell = || home.command(&["hook", "claude-code"]);
    let ours = |session| assert!(answer(&mut hookwell(), session, COMMAND).is_empty());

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

    let compiled = home.write("guard", bare::precompile(&runtime::component("command-guard")));
    let mut floor = Command::new(std::env::current_exe().unwrap());
    floor.env(bare::AS_PROCESS, compiled);
    let asked = answer(&mut floor, "", "rm -rf ~/letters");
    assert!(String::from_utf8(asked).unwrap().contains("\"ask\""), "the guard runs");

    let beside = "a Python hook that only parses its input";
    let (short, script) = alternate(RUNS, || ours("short"), || answer(&mut python, "", COMMAND));
    rows("`hook claude-code`, with the guard and the log", &short, beside, &script, "≤ 0.2×");
    let input = home.write("payload.json", payload("short", COMMAND));
    let [ours_mib, python_mib] = [&hookwell(), &python].map(|it| peak_mib_on(it, &input));
    figure("Peak memory of those two", format!("{ours_mib:.0} MiB, {python_mib:.0} MiB"), "");
    let (least, script) =
        alternate(RUNS, || answer(&mut floor, "", COMMAND), || answer(&mut python, "", COMMAND));
    let work = "Its floor: a process with bare wasmtime and the guard, no checks and no log";
    row(work, least.p50(), beside, script.p50(), "");
    let (long, short) = alternate(RUNS, || ours("long"), || ours("short"));
    row(
        "`hook claude-code` in a session of 100,000 events",
        long.p50(),
        "in a new session",
        short.p50(),
        "≈ 1×",
    );
}
