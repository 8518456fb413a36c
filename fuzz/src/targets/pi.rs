//! A Pi file that parses imports into a sealed log. Its export imports with no line left out, gives
//! the same context, and exports to the same bytes.

use hookwell::HostBuilder;
use hookwell::session::context::Context;
use hookwell::session::pi::{self, ImportOptions, ImportReport, PiFile};
use hookwell::session::{At, Sessions, Status};

use crate::Target;
use crate::home::Home;

pub const TARGET: Target = Target {
    name: "pi",
    most_bytes: 4096,
    start: || {
        let mut home = Home::new(HostBuilder::one_shot);
        Box::new(move |bytes| check(&mut home, bytes))
    },
    borrowed: &[],
    words: r#""type": "id": "parentId": "targetId": "message": "content": "role": "version": "@data"
        "system" "custom" "hookMessage" "toolResult" "bashExecution" "toolCall" "image" "thinking"
        "compaction" "branch_summary" "context_edit" "custom_message" "label" "replacement":
        "firstKeptEntryId": "firstKeptEntryIndex": "timestamp": "mirrored":true "agent":"#,
};

fn check(home: &mut Home, bytes: &[u8]) -> bool {
    let (strict, mut lenient) = (ImportOptions::default(), ImportOptions::default());
    lenient.skip_bad_lines = true;
    let is_clean = PiFile::parse(bytes, &strict).is_ok();
    if PiFile::parse(bytes, &lenient).is_err() {
        assert!(!is_clean);
        return false;
    }
    let tenant = home.fresh_tenant();
    let first = through(tenant.sessions(), "first", bytes, &lenient);
    assert_eq!(first.report.skipped.is_empty(), is_clean);

    let second = through(tenant.sessions(), "second", first.export.as_bytes(), &strict);
    assert_eq!(second.report.entries, first.report.entries);
    assert_eq!(second.export, first.export);
    assert_eq!(second.requests, first.requests);
    is_clean
}

struct Imported {
    report: ImportReport,
    export: String,
    requests: String,
}

fn through(sessions: &Sessions, id: &str, bytes: &[u8], options: &ImportOptions) -> Imported {
    let id = id.parse().unwrap();
    let report = pi::import(sessions, &id, bytes, options).unwrap();
    assert_eq!(sessions.verify(&id).unwrap().status, Status::Sealed);
    let (log, mut export) = (sessions.open(&id).unwrap(), Vec::new());
    pi::export(&log, &mut export).unwrap();
    let context = Context::of(&log, At::Current).unwrap();
    let requests = serde_json::to_string(&[context.openai(), context.anthropic()]).unwrap();
    Imported { report, export: String::from_utf8(export).unwrap(), requests }
}
