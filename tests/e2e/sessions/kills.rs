//! `kill -9` at seeded moments. With `HOOKWELL_SOAK=1` there are a thousand in all.

use std::process::Stdio;
use std::time::Instant;

use hookwell::session::{Removal, Status};

use super::*;

const MARKER: &str = "zq-marker-7f3";
const PROMPTS: usize = 30;
const DISPATCH: &[&str] = &["run", "--session", "s", "events.jsonl"];

/// Some are several pages long, so that a kill can land inside a write.
fn text(n: usize) -> String {
    format!("{n} {MARKER} {}", "word ".repeat([1, 40, 4_000][n % 3]))
}

/// Runs `args` on a fresh session `s` until `soak` runs (or a fiftieth of that) were killed.
/// `check` gets the store and what each run had printed. No log may be called tampered.
fn kill_repeatedly(args: &[&str], soak: usize, check: impl Fn(&Sessions, &str)) {
    let home = Home::new();
    let turn = |n| [prompt(&text(n)), json!({"type": "turn.end", "data": {}})];
    home.write("events.jsonl", jsonl((0..PROMPTS).flat_map(turn)));
    home.write("pi.jsonl", pi_file(200, MARKER));
    home.ok(DISPATCH);
    shell(&home, "cp -a tenants ../start");
    let began = Instant::now();
    home.ok(args);
    let (mut length, mut random) = (began.elapsed(), fastrand::Rng::with_seed(9));

    let (mut kills, mut torn) = (0, 0);
    while kills < if is_soak() { soak } else { soak / 50 } {
        shell(&home, "rm -rf tenants; cp -a ../start tenants");
        let out = std::fs::File::create(home.scratch("out")).unwrap();
        let mut child = home.command(args).stdout(out).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(length.mul_f64(random.f64()));
        child.kill().unwrap();
        // Follows the machine's pace, so that kills keep falling all through the work.
        let was_killed = child.wait().unwrap().code().is_none();
        length = length.mul_f64(if was_killed { 1.02 } else { 0.9 });
        kills += usize::from(was_killed);

        let store = sessions(&home, StoreOptions::default());
        let stored = store.list().unwrap();
        for session in &stored {
            let found = store.verify(&session.id).unwrap();
            assert_ne!(found.status, Status::Tampered, "kill {kills}, {}: {found}", session.id);
            torn += usize::from(found.status == Status::Torn);
        }
        check(&store, &std::fs::read_to_string(home.scratch("out")).unwrap());
        store.prune(jiff::Timestamp::MAX, &Removal::new(false)).unwrap();
        assert!(!holds(&home.path(), MARKER), "kill {kills} left a copy that erasing misses");
    }
    eprintln!("{args:?}: {kills} kills, of which {torn} left a torn log");
}

#[track_caller]
fn assert_whole_or_absent(store: &Sessions, id: &str, whole: usize) {
    if store.exists(&id.parse().unwrap()).unwrap() {
        assert_eq!(prompts(store, id).len(), whole);
    }
}

#[test]
fn a_killed_dispatch_loses_no_acknowledged_event() {
    kill_repeatedly(DISPATCH, 500, |store, printed| {
        let logged = prompts(store, "s");
        let outcomes = printed.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        for (n, outcome) in outcomes.step_by(2).enumerate() {
            let seq = serde_json::from_str::<Value>(outcome).unwrap()["seq"].as_u64().unwrap();
            assert!(logged.contains(&(seq, text(n))), "event {seq} is lost");
        }
    });
}

#[test]
fn a_killed_import_leaves_a_whole_session_or_none() {
    let import = ["session", "import", "pi.jsonl", "--format", "pi", "--as", "copy"];
    kill_repeatedly(&import, 150, |store, _| assert_whole_or_absent(store, "copy", 200));
}

#[test]
fn a_killed_fork_leaves_a_whole_session_or_none() {
    let fork = ["session", "fork", "s", "--as", "copy"];
    kill_repeatedly(&fork, 150, |store, _| assert_whole_or_absent(store, "copy", PROMPTS));
}

#[test]
fn a_killed_erasure_leaves_a_whole_session_or_a_tombstone() {
    kill_repeatedly(&["session", "erase", "s"], 150, |store, _| {
        assert_whole_or_absent(store, "s", PROMPTS);
        assert!(store.list().unwrap().len() + store.tombstones().unwrap().len() > 0);
    });
}

#[test]
fn a_killed_compaction_keeps_every_event() {
    let compact = ["session", "compact", "s", "--budget", "9000"];
    kill_repeatedly(&compact, 50, |store, _| assert_eq!(prompts(store, "s").len(), PROMPTS));
}
