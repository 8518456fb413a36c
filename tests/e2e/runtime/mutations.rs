//! Every parser of ours, on seeded mutations of good input: it may refuse, but never panic.
//! `HOOKWELL_SOAK=1` tries a hundred times as many.

use hookwell::registry::skills::SkillDocument;
use hookwell::registry::{Archive, Manifest};
use hookwell::session::pi::PiFile;
use hookwell::session::{PublicKey, verify_export};
use hookwell::{Decision, Event, Host};
use serde_json::json;

use crate::support::{Home, call, checkout};

/// What tends to sit at the edge of a parser's cases.
const SPLINTERS: &[&str] = &[
    "\"",
    "'",
    "\\",
    "\\ud83d",
    "\\u0000",
    "\0",
    "\r\n",
    "\n",
    "\n---\n",
    "\u{feff}",
    "\u{2028}",
    "界",
    "😀",
    "[",
    "]",
    "{",
    "}",
    ":",
    ": ",
    ",",
    "#",
    "&a ",
    "*a",
    "|",
    ">",
    "-1",
    "1e999",
    "18446744073709551616",
    "null",
    "../",
    "$(",
    "`",
    "<<E\n",
    "\t",
];

fn mutated(good: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..rng.usize(1..4) {
        let from = rng.usize(..=bytes.len());
        let to = (from + rng.usize(..12)).min(bytes.len());
        let new = match rng.u8(..6) {
            0 => Vec::new(),
            1 => vec![rng.u8(..); to - from],
            2 => bytes[from..to].repeat(rng.usize(2..200)),
            _ => SPLINTERS[rng.usize(..SPLINTERS.len())].into(),
        };
        let end = if rng.bool() { from } else { to };
        bytes.splice(from..end, new);
    }
    bytes
}

/// `accepts` must take the good input, and refuse at least one mutation of it.
fn mutate(good: impl AsRef<[u8]>, rounds: u64, accepts: impl Fn(&[u8]) -> bool) {
    assert!(accepts(good.as_ref()));
    let rounds = if crate::support::is_soak() { rounds * 100 } else { rounds };
    let refused = (0..rounds).filter(|&seed| {
        let input = mutated(good.as_ref(), &mut fastrand::Rng::with_seed(seed));
        let accepted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| accepts(&input)));
        !accepted.unwrap_or_else(|_| panic!("seed {seed}: {}", input.escape_ascii()))
    });
    assert!(refused.count() > 0);
}

#[test]
fn front_matter() {
    let skill = "---\nname: tide-reader\ndescription: Use when: \"tides\" #beta\n  wrap\nallowed-tools: [Bash(git add *), Read]\nmetadata:\n  version: '1.10'\nnotes: >\n  folded\n---\nBody\n";
    mutate(skill, 4_000, |bytes| SkillDocument::parse(bytes, "tide-reader").is_ok());
}

#[test]
fn manifests() {
    let manifest = std::fs::read(checkout("examples/github-issues/hookwell.toml")).unwrap();
    mutate(manifest, 300, |bytes| Manifest::parse(bytes, "hookwell.toml").is_ok());
}

#[test]
fn events_hook_payloads_and_rpc_messages() {
    let event = r#"{"type":"tool.before","data":{"call_id":"1","tool":"bash","input":{"command":"ls \"\ud83d\ude00\"","n":[1.5]}},"x":1}"#;
    mutate(event, 4_000, |bytes| {
        Event::parse(bytes).is_ok_and(|event| !hookwell::well_formed(event.data().get()).is_empty())
    });
    let payload = r#"{"session_id":"s","hook_event_name":"PreToolUse","cwd":"/p","tool_name":"Bash","tool_input":{"command":"ls"}}"#;
    mutate(payload, 4_000, |bytes| hookwell_server::agents::hook::Payload::parse(bytes).is_ok());
    let batch = r#"[{"jsonrpc":"2.0","id":1,"method":"ping","params":{}},{"jsonrpc":"2.0","method":"ping"}]"#;
    mutate(batch, 4_000, |bytes| {
        hookwell_server::rpc::check_message(bytes).iter().all(Result::is_ok)
    });
}

#[test]
fn packed_timelines() {
    let timeline = r#"[{"type":"text-chunks","time0":1000,"index":0,"dt":[5,-20],"texts":["a","","c"]},{"type":"tool-call-chunks","time0":9,"index":1,"dt":[],"id":"c","args":["{"]}]"#;
    mutate(timeline, 4_000, |bytes| {
        hookwell::live::Timeline::parse(bytes)
            .is_ok_and(|read| read.chunks().count() as u64 == read.len())
    });
}

#[test]
fn archives_logs_and_pi_files() {
    let home = Home::new();
    home.write("skill/SKILL.md", "---\nname: notes\ndescription: Takes notes\n---\nBody\n");
    home.ok(&["publish", "skill", "--enable"]);
    let registry = Host::open(home.path()).unwrap().registry().clone();
    let archive = registry.pack(registry.current().unwrap().skills().unwrap()[0].id()).unwrap();
    mutate(archive, 1_000, |bytes| Archive::parse(bytes).is_ok());

    let result =
        json!({"type": "tool.after", "data": {"call_id": "1", "tool": "bash", "output": "x"}});
    home.dispatch(
        "s",
        &[
            json!({"type": "user.message", "data": {"text": "hello"}}),
            call("1", "bash", json!({"command": "ls"})),
            result,
        ],
    );
    let key: PublicKey = home.ok(&["session", "key"]).trim().parse().unwrap();
    let is_whole = |bytes: &[u8]| {
        verify_export(bytes, std::slice::from_ref(&key))
            .is_ok_and(|audit| json!(audit)["status"] == "sealed")
    };
    mutate(home.ok(&["session", "export", "s"]), 1_000, is_whole);
    mutate(home.ok(&["session", "export", "s", "--format", "pi"]), 2_000, |bytes| {
        PiFile::parse(bytes, &Default::default()).is_ok()
    });
}

#[test]
fn the_guard_judges_any_command_without_failing() {
    let home = Home::empty();
    let host = Host::init(home.path()).unwrap();
    let guard = host.gate(&host.registry().current().unwrap().extensions()[0]).unwrap();
    let command = "cd \"$D\" && for f in *.o; do sudo -u x sh -c 'rm -f ${f%.o} $(ls a{1,2})'; done | xargs git -C r push; cat <<'E' > n\nx\nE\n";
    mutate(command, 1_500, |bytes| {
        let call = json!({"call_id": "1", "tool": "bash", "input": {"command": String::from_utf8_lossy(bytes)}});
        let called = guard.call(&Event::new("tool.before", &call).unwrap());
        assert_eq!(called.message, None);
        // Only the good input needs to be told from the rest.
        called.decision != Some(Decision::Deny) && bytes == command.as_bytes()
    });
}
