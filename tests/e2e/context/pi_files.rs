//! Pi's files in and out, judged by Pi's own context builder.

use std::collections::HashSet;

use hookwell::session::context::Context;
use hookwell::session::pi::{self, ImportOptions};
use hookwell::session::{At, Session, SessionStore, StoreOptions, compaction};
use serde_json::{Value, json};

use super::reference::Pi;
use super::{busy_work, said};
use crate::skills::model::{Endpoint, response};
use crate::support::{Home, Ran, call, shared};

/// Our messages without what we add to Pi's: `seq`, and `content` for the roles that have none.
fn as_pi(context: &Value) -> Value {
    let mut messages = context["messages"].clone();
    for message in messages.as_array_mut().unwrap() {
        let message = message.as_object_mut().unwrap();
        assert!(message.remove("seq").is_some() && message.contains_key("content"));
        if matches!(
            message["role"].as_str(),
            Some("bashExecution" | "branchSummary" | "compactionSummary")
        ) {
            message.remove("content");
        }
    }
    messages
}

fn context_at(session: &Session, at: impl Into<At>) -> Value {
    as_pi(&json!(Context::of(session, at).unwrap()))
}

/// What a model is told: recorded messages gain times and provider fields on the way to Pi.
fn gist(messages: &Value) -> Vec<Value> {
    let gist =
        |m: &Value| json!([m["role"], m["content"], m["summary"], m["toolCallId"], m["isError"]]);
    messages.as_array().unwrap().iter().map(gist).collect()
}

fn export(home: &Home, session: &str) -> String {
    home.write(
        &format!("{session}-out.jsonl"),
        home.ok(&["session", "export", session, "--format", "pi"]),
    )
}

/// Checks the rule that both APIs enforce, and gives the number of calls.
fn calls_answered_at_once(openai: &Value) -> usize {
    let (mut awaited, mut used) = (Vec::new(), HashSet::new());
    for message in openai["messages"].as_array().unwrap() {
        if message["role"] == "tool" {
            assert_eq!(awaited.remove(0), &message["tool_call_id"]);
        } else {
            assert!(awaited.is_empty());
            awaited.extend(
                message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["id"]),
            );
            assert!(awaited.iter().all(|id| used.insert(id.to_string())));
        }
    }
    assert!(awaited.is_empty());
    used.len()
}

#[test]
fn the_real_session_has_the_same_context_in_pi_in_hookwell_and_back_in_pi() {
    let (Some(real), Some(pi)) = (shared("pi-sessions/coding-v1.jsonl"), Pi::installed()) else {
        return;
    };
    let (home, real) = (Home::new(), real.to_str().unwrap());

    let report = home.json(&["session", "import", real, "--format", "pi", "--as", "real"]);

    let ours = as_pi(&home.json(&["session", "context", "real"]));
    let theirs = pi.ask("read", &[real, &export(&home, "real")]);
    assert_eq!((&report["tool_calls"], ours.as_array().unwrap().len()), (&json!(391), 914));
    assert!(ours == theirs[0]["messages"] && ours == theirs[1]["messages"]);
    assert_eq!(home.json(&["session", "verify", "real"])["status"], "sealed");
    assert!(
        calls_answered_at_once(&home.json(&["session", "context", "real", "--format", "openai"]))
            >= 373
    );
}

#[test]
fn sessions_with_all_that_pi_writes_match_at_every_leaf_and_come_back_byte_for_byte() {
    const COUNT: usize = 30;
    let Some(pi) = Pi::installed() else { return };
    let folder = tempfile::tempdir().unwrap();
    pi.ask("write", &[folder.path().to_str().unwrap(), &COUNT.to_string()]);
    let files: Vec<_> =
        (0..COUNT).map(|seed| folder.path().join(format!("{seed}.jsonl"))).collect();
    let store = SessionStore::open(folder.path().join("home"), StoreOptions::default()).unwrap();
    let sessions = store.tenant(Default::default());
    let (mut compacted, mut after_compaction) = (Vec::new(), Vec::new());

    for (seed, (file, theirs)) in files.iter().zip(pi.ask("read", &files)).enumerate() {
        let (id, source) = (seed.to_string().parse().unwrap(), std::fs::read(file).unwrap());
        pi::import(&sessions, &id, &source, &ImportOptions::default()).unwrap();
        let session = sessions.open(&id).unwrap();

        assert_eq!(context_at(&session, At::Current), theirs["messages"], "seed {seed}");
        let mut branches = session.branches().unwrap();
        branches.sort_by_key(|branch| branch.head);
        let leaves: Value =
            branches.iter().map(|branch| context_at(&session, branch.head)).collect();
        assert_eq!(leaves, theirs["leaves"], "seed {seed}");
        let labels: Value =
            session.labels().unwrap().into_iter().map(|label| label.label).collect();
        assert_eq!(labels, theirs["labels"], "seed {seed}");
        for branch in &branches {
            calls_answered_at_once(&json!(Context::of(&session, branch.head).unwrap().openai()));
        }
        let mut back = Vec::new();
        pi::export(&session, &mut back).unwrap();
        assert!(back == source, "seed {seed}");

        let mut options = compaction::Options::new(2500);
        options.force = true;
        compaction::compact(&session, &options).unwrap();
        pi::export(&session, &mut std::fs::File::create(file).unwrap()).unwrap();
        compacted.push(file);
        after_compaction.push(context_at(&session, At::Current));
    }

    for (ours, theirs) in after_compaction.iter().zip(pi.ask("read", &compacted)) {
        assert_eq!(gist(ours), gist(&theirs["messages"]));
    }
}

#[test]
fn files_of_versions_one_and_two_are_migrated_as_pi_migrates_them() {
    let Some(pi) = Pi::installed() else { return };
    let home = Home::new();
    let time = "2025-01-01T00:00:00.000Z";
    let message = |role, text| json!({"type": "message", "timestamp": time, "message": {"role": role, "content": text}});
    let mut files = Vec::new();
    for (version, kept) in [(1, 0), (1, 2), (1, 4), (1, 5), (1, 99), (2, 2)] {
        let mut lines = [
            json!({"type": "session", "id": "s", "timestamp": time, "cwd": "/w"}),
            message("user", "one"),
            message("hookMessage", "two"),
            message("user", "three"),
            json!({"type": "compaction", "timestamp": time, "summary": "so far", "firstKeptEntryIndex": kept, "tokensBefore": 9}),
            message("user", "four"),
        ];
        if version == 2 {
            (lines[0]["version"], lines[4]["firstKeptEntryId"]) = (json!(2), json!("e2"));
            for (place, line) in lines.iter_mut().enumerate().skip(1) {
                line["id"] = json!(format!("e{place}"));
                line["parentId"] = json!((place > 1).then(|| format!("e{}", place - 1)));
            }
        }
        files.push(home.write(
            &format!("v{version}-{kept}.jsonl"),
            lines.map(|line| format!("{line}\n")).concat(),
        ));
    }

    for (file, theirs) in files.iter().zip(pi.ask("read", &files)) {
        home.ok(&["session", "import", file, "--format", "pi", "--as", file]);
        assert_eq!(as_pi(&home.json(&["session", "context", file])), theirs["messages"], "{file}");
    }
}

#[test]
fn a_recorded_session_with_branches_and_a_compaction_opens_and_goes_on_in_pi() {
    let Some(pi) = Pi::installed() else { return };
    let home = Home::new();
    let start = json!({"type": "session.start", "data": {"cwd": pi.home.path()}});
    let fork = home.dispatch("own", &[start, said("user", "Leave the prices alone.")])[1]["seq"]
        .to_string();
    home.dispatch("own", &[said("assistant", "A first try, costing 310 dollars.")]);
    let log = SessionStore::open(home.path(), StoreOptions::default())
        .unwrap()
        .tenant(Default::default());
    let log = log.open(&"own".parse().unwrap()).unwrap();
    log.branch(&"second".parse().unwrap(), fork.parse::<u64>().unwrap(), true).unwrap();
    log.label(fork.parse::<u64>().unwrap(), Some("the rule")).unwrap();
    home.ok(&["session", "carry", "own", "--from", "main", "--budget", "300"]);
    let huge = json!({"type": "tool.after", "data": {"call_id": "big", "tool": "read", "output": "hay ".repeat(5000)}});
    home.dispatch("own", &[busy_work(2), vec![call("big", "read", json!({})), huge]].concat());
    home.ok(&["session", "compact", "own", "--budget", "900"]);
    home.dispatch(
        "own",
        &[call("risky", "bash", json!({"command": "rm -rf ~"})), said("assistant", "I stopped.")],
    );

    let file = export(&home, "own");

    let theirs = &pi.ask("read", &[&file])[0];
    assert_eq!(gist(&as_pi(&home.json(&["session", "context", "own"]))), gist(&theirs["messages"]));
    assert_eq!(
        (theirs["leaves"].as_array().unwrap().len(), &theirs["labels"]),
        (2, &json!(["the rule"]))
    );

    let chunk = json!({"choices": [{"index": 0, "delta": {"content": "Going on."}, "finish_reason": "stop"}]});
    let model = Endpoint::new(move |_, _| {
        response(
            200,
            "content-type: text/event-stream\r\n",
            format!("data: {chunk}\n\ndata: [DONE]\n\n"),
        )
    });
    let provider = json!({"baseUrl": model.url, "api": "openai-completions", "apiKey": "none", "models": [{"id": "m"}]});
    std::fs::write(
        pi.home.path().join("models.json"),
        json!({"providers": {"local": provider}}).to_string(),
    )
    .unwrap();
    let mut resume = pi.node(&pi.package.join("dist/bundle/cli.js"));
    resume.args([
        "--provider",
        "local",
        "--model",
        "m",
        "--session",
        &file,
        "--mode",
        "json",
        "And now?",
    ]);
    assert!(Ran::of(&mut resume, b"").expect(0).stdout.contains("Going on."));
    let sent = model.asked.lock().unwrap()[0].body.clone();
    assert_eq!(calls_answered_at_once(&sent), 2);
    assert!(sent.to_string().contains("Leave the prices alone."));
    home.ok(&["session", "import", &file, "--format", "pi", "--as", "back"]);
    assert_eq!(
        as_pi(&home.json(&["session", "context", "back"])),
        pi.ask("read", &[&file])[0]["messages"]
    );
}

#[test]
fn an_import_names_a_broken_line_and_lists_what_it_skips() {
    let home = Home::new();
    let lines = [
        r#"{"type":"session","id":"s"}"#,
        "oops",
        r#"{"type":"message","message":{"role":"user","content":"hi \u001b[2J"}}"#,
        r#"{"type":"mes"#,
    ];
    let import = ["session", "import", "-", "--format", "pi", "--as", "s"];

    home.pipe(&import, lines.join("\n"))
        .expect(1)
        .says("line 2: it is not valid JSON")
        .says("--skip-bad-lines");
    home.run(&["session", "context", "s"]).expect(1).says("no session");

    let skipping = [&import[..], &["--skip-bad-lines"]].concat();
    home.pipe(&skipping, lines.join("\n"))
        .expect(0)
        .says("left out line 2")
        .says("line 4: it is cut short");
    assert_eq!(home.ok(&["session", "context", "s"]), "#2 user\n  hi \\u{1b}[2J\n1 messages\n");
    home.pipe(&skipping, lines.join("\n")).expect(1).says("already a session");
}

#[test]
fn an_import_keeps_known_secrets_out_of_the_log_however_the_file_was_saved() {
    let home = Home::new();
    home.pipe(&["secret", "set", "TOKEN"], "made-up-value").expect(0);
    let file = concat!(
        "\u{feff}",
        r#"{"type":"session","version":3,"id":"s","cwd":"/made-up-value"}"#,
        "\r\n\r\n",
        r#"{"type":"message","id":"a","parentId":null,"note":"made-up-value","#,
        r#""message":{"role":"user","content":"use made\u002dup-value"}}"#,
        "\r\nnot JSON: made-up-value\r\n",
    );
    let utf16: Vec<u8> = file.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_a_bad_byte = [file.as_bytes(), b"\xff\n"].concat();

    for (id, bytes) in [("utf8", file.into()), ("utf16", utf16), ("bad", with_a_bad_byte)] {
        let import = ["session", "import", "-", "--as", id, "--skip-bad-lines"];
        home.pipe(&import, bytes).expect(0).says("line 4");

        assert!(!std::fs::read_to_string(home.log_path(id)).unwrap().contains("up-value"), "{id}");
        let context = home.json(&["session", "context", id]);
        assert_eq!(context["messages"][0]["content"], "use [secret:TOKEN]");
    }
}
