//! How a dispatch's cost moves with extensions, event size, sessions, neighbours and time.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use hookwell::{Event, Session};
use serde_json::json;

use super::{Stage, change, component};
use crate::bare::Bare;
use crate::measure::{alternate, figure, repeat, row};

const ON_TOOLS: &str = "[[hooks]]\nevents = [\"tool.before\"]";

/// Dispatches the next of the real session's calls each time that it is called.
fn dispatcher(stage: &Stage, session: &str) -> impl FnMut() + use<> {
    let (session, mut events) = (stage.host.session(session).unwrap(), stage.events());
    move || assert!(session.dispatch(events.next().unwrap()).unwrap().failures.is_empty())
}

pub fn extensions() {
    let (Some(alone), Some(idle), Some(busy)) = (Stage::new(), Stage::new(), Stage::new()) else {
        return;
    };
    for n in 0..10 {
        let role = if n % 2 == 0 { "decide" } else { "observe" };
        idle.enable(
            "misbehave",
            &format!("idle-{n}"),
            &format!("[[hooks]]\nevents = [\"custom.{n}\"]\nrole = \"{role}\""),
        );
    }
    (1..10).for_each(|n| {
        busy.enable(
            "command-guard",
            &format!("guard-{n}"),
            &format!("{ON_TOOLS}\nclasses = [\"shell\", \"write\"]"),
        )
    });

    let (with, without) = alternate(8_000, dispatcher(&idle, "s"), dispatcher(&alone, "s"));
    row(
        "A dispatch beside ten extensions that do not subscribe",
        with.p50(),
        "the guard alone",
        without.p50(),
        "≤ 1.05×",
    );
    let (ten, one) = alternate(1_000, dispatcher(&busy, "s"), dispatcher(&alone, "t"));
    row("A dispatch through ten guards", ten.p50(), "one guard", one.p50(), "≤ 10×");
}

pub fn event_size() {
    let Some(stage) = Stage::new() else { return };
    let session = stage.host.session("s").unwrap();
    let of_size = |bytes: usize| {
        let input = json!({"path": "src/lib.rs", "content": "let x = \"y\";\n".repeat(bytes / 16)});
        let (event, session) = (
            Event::new("tool.before", &json!({"call_id": "c", "tool": "write", "input": input}))
                .unwrap(),
            &session,
        );
        move || assert!(session.dispatch(event.clone()).unwrap().failures.is_empty())
    };
    let (large, small) = alternate(30, of_size(1_000_000), of_size(100_000));
    row("A dispatch of 1 MB", large.p50(), "one of 100 kB", small.p50(), "≤ 10×");
}

/// Runs `half(0)` and `half(1)` at the same time.
fn on_two_cores(half: impl Fn(usize) + Sync) {
    std::thread::scope(|scope| {
        scope.spawn(|| half(0));
        half(1);
    });
}

pub fn many_sessions() {
    const EVENTS: usize = 10_000;
    const ROUNDS: usize = 9;
    let Some(stage) = Stage::new() else { return };
    let open: Vec<Session> =
        (0..1_000).map(|n| stage.host.session(&format!("s{n}")).unwrap()).collect();
    let feed = |sessions: &[Session], events: usize| {
        for (session, event) in sessions.iter().cycle().zip(stage.events()).take(events) {
            assert!(session.dispatch(event).unwrap().failures.is_empty());
        }
    };
    feed(&open, 2_000);
    let (one, beside) = (|| feed(&open[..1], EVENTS), "one session on one core");

    let halves = || on_two_cores(|half| feed(&open[half * 500..][..500], EVENTS / 2));
    let (all, alone) = alternate(ROUNDS, halves, one);
    row(
        "10,000 events over 1,000 sessions on two cores",
        all.p50(),
        beside,
        alone.p50(),
        "≤ 0.588×",
    );
    let (all, alone) = alternate(ROUNDS, || feed(&open, EVENTS), one);
    row("The same on one core", all.p50(), beside, alone.p50(), "about 1×");

    let bare = Bare::new(&component("command-guard"), &json!({}));
    let calls = |count: usize| {
        stage.lines.iter().cycle().take(count).for_each(|line| drop(bare.call(line, "shell")));
    };
    let (two, alone) = alternate(ROUNDS, || on_two_cores(|_| calls(EVENTS / 2)), || calls(EVENTS));
    let work = "Its floor: 10,000 calls to the guard in bare wasmtime, on two cores";
    row(work, two.p50(), "on one", alone.p50(), "");
}

pub fn spinning_neighbour() {
    let Some(stage) = Stage::new() else { return };
    stage.enable("probe", "spinner", "[[hooks]]\nevents = [\"custom.spin\"]\n[limits]\nfuel = 100_000_000_000\ntimeout_ms = 1000");
    let (mut dispatch, done) = (dispatcher(&stage, "quiet"), AtomicBool::new(false));
    let spin = Event::new("custom.spin", &json!({"probe": [{"do": "spin"}]})).unwrap();
    dispatch();

    let quiet = repeat(10_000, &mut dispatch);
    let beside = std::thread::scope(|scope| {
        let spin_in =
            |n| stage.host.session(&format!("spin{n}")).unwrap().dispatch(spin.clone()).unwrap();
        let done = &done;
        scope.spawn(move || {
            (0..).take_while(|_| !done.load(Relaxed)).for_each(|n| drop(spin_in(n)))
        });
        std::thread::sleep(Duration::from_millis(100));
        let times = repeat(10_000, &mut dispatch);
        done.store(true, Relaxed);
        times
    });

    row(
        "A dispatch's p99 while a guest spins in another session",
        beside.p99(),
        "the same when quiet",
        quiet.p99(),
        "≤ 2×",
    );
}

/// Resident MiB, threads and open files.
fn footprint() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let number = |name: &str| {
        status
            .lines()
            .find_map(|line| {
                line.strip_prefix(name)?.split_whitespace().next()?.parse::<u64>().ok()
            })
            .unwrap()
    };
    let files = std::fs::read_dir("/proc/self/fd").unwrap().count();
    format!("{} MiB, {} threads, {files} files", number("VmRSS:") >> 10, number("Threads:"))
}

/// With `HOOKWELL_SOAK`, ten times as many calls.
pub fn memory() {
    let Some(stage) = Stage::new().filter(|_| cfg!(target_os = "linux")) else { return };
    let calls = if crate::support::is_soak() { 1_000_000 } else { 100_000 };
    let manifest = |version: u32| {
        format!(
            "version = \"{version}.0.0\"\n{ON_TOOLS}\n[limits]\nfuel = 1_000_000\ntimeout_ms = 20\nmemory_mib = 4"
        )
    };
    (1..=2).for_each(|version| stage.enable("misbehave", "bad", &manifest(version)));
    stage
        .host
        .registry()
        .change(&change(), |batch| batch.disable(&["hookwell/command-guard".parse()?]))
        .unwrap();
    let session = stage.host.session("s").unwrap();
    let event =
        |tool: &str| Event::new("tool.before", &json!({"call_id": "c", "tool": tool})).unwrap();
    let (mut early, mut overruns, mut failures) = (String::new(), Vec::new(), 0);

    for n in 0..calls {
        let act = match n % 3 {
            0 if n % 1_500 == 0 => "sleep",
            0 => ["spin", "panic", "alloc", "recurse", "huge", "flood"][n / 3 % 6],
            _ => "behaves",
        };
        let outcome = session.dispatch(event(act)).unwrap();
        session.dispatch(Event::new("tool.after", &json!({"call_id": "c"})).unwrap()).unwrap();
        failures += outcome.failures.len();
        let late = outcome.calls.iter().filter(|_| act == "sleep");
        overruns.extend(late.filter_map(|call| call.micros.checked_sub(20_000)).max());
        if n % (calls / 1_000) == 0 {
            let version = format!("bad@{}.0.0", 1 + n / (calls / 1_000) % 2);
            stage
                .host
                .registry()
                .change(&change(), |batch| batch.enable(&[version.parse()?], false))
                .unwrap();
        }
        if n == calls / 10 {
            early = footprint();
        }
    }

    let work = format!("After {calls} calls, {failures} of which failed, and 1,000 swaps");
    figure(&work, format!("{} (after a tenth: {early})", footprint()), "flat");
    let worst = Duration::from_micros(overruns.iter().copied().max().expect("a late call"));
    figure(
        &format!("The worst overrun among the {} of those that met their deadline", overruns.len()),
        format!("{worst:.1?}"),
        "≤ 20 ms",
    );
}
