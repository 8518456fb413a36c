//! The web console in Chromium: a long session beside a short one.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use hookwell::session::{Draft, SessionStore, StoreOptions, TenantId};
use serde_json::{Value, json};

use crate::measure::{Times, figure, row};
use crate::support::{Home, Ran, checkout};

pub const BENCHES: &[crate::Bench] = &[("console", first_paint)];

fn event(n: usize) -> Draft {
    let call_id = format!("call-{}", n / 4);
    let (kind, data) = match n % 4 {
        0 => ("user.message", json!({"text": format!("Look into failure {n}.")})),
        1 => {
            ("assistant.message", json!({"text": "I will run `cargo test` **first**. ".repeat(6)}))
        }
        2 => (
            "tool.before",
            json!({"call_id": call_id, "tool": "bash", "input": {"command": "cargo test"}}),
        ),
        _ => (
            "tool.after",
            json!({"call_id": call_id, "tool": "bash", "output": "test ok\n".repeat(60)}),
        ),
    };
    Draft::json(kind, &data).unwrap()
}

fn first_paint() {
    let chromium = std::env::var_os("HOOKWELL_TEST_CHROMIUM").unwrap_or("chromium".into());
    if Command::new(chromium).arg("--version").output().is_err() {
        return eprintln!("skipped the console: install Chromium, or set HOOKWELL_TEST_CHROMIUM");
    }
    let home = Home::new();
    let store = SessionStore::open(home.path(), StoreOptions::default()).unwrap();
    for (id, events) in [("short", 1_000), ("long", 100_000)] {
        let drafts: Vec<_> = (0..events).map(event).collect();
        store.tenant(TenantId::default()).create_with(&id.parse().unwrap(), drafts).unwrap();
    }
    let mut console = home.command(&["--json", "console", "--listen", "0"]);
    let mut console = console.stdout(Stdio::piped()).spawn().unwrap();
    let links = BufReader::new(console.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let script = ". scripts/setup console </dev/null >&2 && node server/console/tests/paint.ts";
    let mut node = Command::new("bash");
    let ran = Ran::of(node.args(["-c", script]).current_dir(checkout("")), links.as_bytes());
    console.kill().and_then(|()| console.wait()).unwrap();

    let report = ran.expect(0).json();
    let median = |session: &str, moment: &str| {
        let millis = |run: &Value| Duration::from_secs_f64(run[moment].as_f64().unwrap() / 1e3);
        Times::new(report[session].as_array().unwrap().iter().map(millis).collect()).p50()
    };
    let beside = |work, ours, moment, target| {
        row(work, median(ours, moment), "1,000 events", median("short", moment), target);
    };
    beside("Console: first paint of 100,000 events", "long", "painted", "≤ 2×");
    beside("Console: the same, verified and with its tree", "long", "complete", "");
    beside("Console: first paint at event 50,000", "middle", "painted", "");
    figure("Console: most rows in the page over 20 pages", &report["rows"], "bounded");
    let kilobytes = report["bytes"].as_f64().unwrap() / 1e3;
    figure("Console: assets as sent", format!("{kilobytes:.0} KB"), "< 300 KB");
}
