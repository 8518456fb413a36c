//! Granted folders, and the ways out of them.

use hookwell::FailureKind;
use serde_json::json;

use crate::rig::*;

fn rig(capabilities: &str) -> Rig {
    let rig = Rig::new();
    rig.write("in/note", "a note");
    rig.write("outside/private", "private");
    rig.probe("a", &format!("{GATE}{PATIENT}memory_mib = 256\n[capabilities]\n{capabilities}"));
    rig
}

#[test]
fn a_guest_reads_lists_writes_and_removes_within_its_folders() {
    let rig = rig("read = [\"./in\"]\nwrite = [\"./out\"]");
    let steps = json!([
        {"do": "read", "path": "in/note"}, {"do": "read", "path": rig.path("in/note")}, {"do": "read", "path": "./in/note"},
        {"do": "write", "path": "out/deep/new", "text": "new"}, {"do": "entries", "path": "out/deep"},
        {"do": "read", "path": "out/deep/new"}, {"do": "remove", "path": "out/deep/new"}, {"do": "read", "path": "out/deep/new"},
        {"do": "write", "path": "in/note", "text": "changed"},
    ]);

    let found = results(&rig.session(), steps);

    assert_eq!([&found[0]["ok"], &found[1]["ok"], &found[2]["ok"]], ["a note"; 3]);
    assert_eq!(found[4]["ok"], json!([{"name": "new", "is_folder": false, "size": 3}]));
    assert_eq!(
        [&found[5]["ok"], &found[7]["refused"], &found[8]["refused"]],
        ["new", "not-found", "denied"]
    );
}

#[cfg(unix)]
#[test]
fn a_folder_cannot_be_left_through_dots_or_links() {
    let rig = rig("write = [\"./in\", \"./linked\"]");
    let elsewhere = tempfile::tempdir().unwrap();
    std::fs::write(elsewhere.path().join("private"), "private").unwrap();
    let link =
        |to: &std::path::Path, at: &str| std::os::unix::fs::symlink(to, rig.path(at)).unwrap();
    link("../outside".as_ref(), "in/up");
    link(&rig.path("outside/private"), "in/absolute");
    link(&rig.path("outside/new"), "in/dangling");
    link(elsewhere.path(), "linked");
    rig.write("inner/private", "private");
    let session = rig.session();

    for path in [
        "in/../outside/private",
        "in/up/private",
        "in/absolute",
        "inner/private",
        "linked/private",
        "in/new/../../outside/private",
    ] {
        let found = results(&session, json!([{"do": "read", "path": path}]));
        assert_eq!(found[0]["refused"], "denied", "{path}: {found}");
        results(
            &session,
            json!([{"do": "write", "path": path, "text": "changed"}, {"do": "remove", "path": path}]),
        );
    }
    results(&session, json!([{"do": "write", "path": "in/dangling", "text": "x"}]));

    for untouched in
        [rig.path("outside/private"), rig.path("inner/private"), elsewhere.path().join("private")]
    {
        assert_eq!(std::fs::read_to_string(untouched).unwrap(), "private");
    }
    assert!(!rig.path("outside/new").exists());
}

#[test]
fn a_grant_of_the_folder_around_the_home_does_not_cover_the_home() {
    let rig = rig("write = [\".\"]");
    let session = rig.session();

    for path in
        ["home/cache-key", "in/../home/config.toml", "home/new/file", "new/../home/config.toml"]
    {
        let found = results(
            &session,
            json!([{"do": "read", "path": path}, {"do": "write", "path": path, "text": "x"}]),
        );
        assert_eq!([&found[0]["refused"], &found[1]["refused"]], ["denied"; 2], "{path}: {found}");
    }
    assert_eq!(results(&session, json!([{"do": "read", "path": "in/note"}]))[0]["ok"], "a note");
}

#[test]
fn relative_grants_do_not_follow_the_agent_into_another_folder() {
    let rig = rig("read = [\".\"]");
    let (session, elsewhere) = (rig.session(), tempfile::tempdir().unwrap());
    let data = json!({"call_id": "c", "tool": "bash", "cwd": elsewhere.path(), "probe": [{"do": "entries", "path": elsewhere.path()}]});

    assert!(send(&session, "tool.before", data).notices[0].text.contains("denied"));
}

#[test]
fn writes_have_a_quota_that_lasts_the_session() {
    let rig = rig("write = [\"./out\"]");
    let session = rig.session();
    let write = |size: usize| {
        results(&session, json!([{"do": "write", "path": "out/big", "size": size}]))[0]["refused"]
            .clone()
    };

    assert_eq!(write((16 << 20) + 1), "too-large");
    assert_eq!(
        [write(16 << 20), write(16 << 20), write(16 << 20)],
        [json!(null), json!(null), json!(null)]
    );
    assert_eq!([write(16 << 20), write(15 << 20)], [json!("too-large"), json!(null)]);
}

#[test]
fn a_write_that_happened_is_logged_although_the_call_then_failed() {
    let rig = rig("write = [\"./out\"]");
    let session = rig.session();

    let outcome =
        propose(&session, json!([{"do": "write", "path": "out/x", "text": "x"}, {"do": "trap"}]));

    assert_eq!(kinds(&outcome), [FailureKind::Trap]);
    let used = &logged(&session, "extension.capability")[0];
    assert_eq!(
        [&used["target"], &used["result"], &used["extension"]],
        ["out/x", "ok", "local/a@1.0.0"]
    );
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_rather_than_waited_on() {
    let rig = rig("read = [\"./in\"]");
    assert!(
        std::process::Command::new("mkfifo").arg(rig.path("in/pipe")).status().unwrap().success()
    );
    assert_eq!(
        results(&rig.session(), json!([{"do": "read", "path": "in/pipe"}]))[0]["refused"],
        "invalid"
    );
}
