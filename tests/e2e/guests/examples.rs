//! The bundled policies and the installable examples.

use serde_json::{Value, json};

use super::{copy_example, edit, serve};
use crate::support::{Home, call};

/// With time enough for an overloaded machine.
fn passes_its_own_tests(name: &str) {
    let home = Home::empty();
    let folder = copy_example(&home, name);
    let manifest = std::fs::read_to_string(home.scratch(name).join("hookwell.toml")).unwrap();
    if !manifest.contains("[limits]") {
        home.write(&format!("{name}/hookwell.toml"), manifest + "[limits]\ntimeout_ms = 20000\n");
    }

    let report = home.json(&["test", &folder]);

    assert!(report["passed"].as_u64().unwrap() >= 2, "{report}");
}

#[test]
fn the_test_gap_watcher_passes_its_own_tests() {
    passes_its_own_tests("test-gap-watcher");
}

#[test]
fn the_completion_nudge_passes_its_own_tests() {
    passes_its_own_tests("unvalidated-completion-nudge");
}

#[test]
fn the_stuck_tool_watcher_passes_its_own_tests() {
    passes_its_own_tests("stuck-tool-watcher");
}

#[test]
fn the_protected_paths_guard_passes_its_own_tests() {
    passes_its_own_tests("protected-paths");
}

#[test]
fn the_secret_redactor_passes_its_own_tests() {
    passes_its_own_tests("secret-redactor");
}

#[test]
fn the_bundled_policies_remember_across_processes_and_speak_once() {
    let home = Home::new();
    for policy in ["test-gap-watcher", "unvalidated-completion-nudge", "stuck-tool-watcher"] {
        home.ok(&["enable", &format!("hookwell/{policy}"), "--grant"]);
    }
    let event = |kind: &str, data: Value| json!({"type": kind, "data": data});
    let after = |id: &str, tool: &str, is_error: bool| {
        event(
            "tool.after",
            json!({"call_id": id, "tool": tool, "output": "", "is_error": is_error}),
        )
    };
    let processes = [
        vec![call("1", "edit", json!({"path": "src/auth/login.py"})), after("1", "edit", false)],
        vec![after("2", "read", true), after("3", "read", true)],
        vec![after("4", "read", true), event("turn.stop", json!({"text": "Done."}))],
        vec![event("user.message", json!({"text": "thanks"}))],
        vec![event("user.message", json!({"text": "again"}))],
    ];

    let outcomes: Vec<_> = processes.iter().flat_map(|events| home.dispatch("s", events)).collect();

    let all = |member: &str| -> Vec<String> {
        let items = outcomes.iter().flat_map(|outcome| outcome[member].as_array().unwrap());
        items.map(Value::to_string).collect()
    };
    let (inject, notices) = (all("inject"), all("notices"));
    assert_eq!((inject.len(), notices.len()), (1, 2), "{inject:?} {notices:?}");
    assert!(inject[0].contains("since you changed src/auth/login.py"));
    assert!(notices.concat().contains("read has failed 3 times"));
    assert!(notices.concat().contains("no test: src/auth/login.py"));
}

#[test]
fn the_issue_search_sends_a_token_that_it_never_sees() {
    let issue = json!({"number": 7, "state": "open", "title": "Crash", "html_url": "https://example.com/7"});
    let found = json!({"total_count": 4, "items": [issue]}).to_string();
    let (server, requests) = serve(vec![(200, found), (401, "bad: example-token".to_owned())]);
    let home = Home::new();
    let folder = copy_example(&home, "github-issues");
    edit(
        &home,
        "github-issues/hookwell.toml",
        "https://api.github.com",
        &format!("http://{server}"),
    );
    edit(&home, "github-issues/hookwell.toml", "api.github.com", &server);
    home.pipe(&["secret", "set", "GITHUB_TOKEN", "--host", &server], "example-token").expect(0);
    home.ok(&["publish", &folder, "--enable", "--grant"]);
    let input = json!({"repository": "acme/shop", "query": "crash & repo:other"}).to_string();

    let listing = home.ok(&["tool", "call", "search_issues", &input]);
    let refused = home.run(&["tool", "call", "search_issues", &input]);

    assert!(listing.contains("1 of 4 matches\n#7 (open) Crash https://example.com/7"), "{listing}");
    let request = requests.recv().unwrap();
    let query = "q=repo%3Aacme%2Fshop%20is%3Aissue%20crash%20%26%20repo%20other&per_page=10";
    assert!(request.starts_with(&format!("GET /search/issues?{query} ")), "{request}");
    assert!(request.contains("authorization: Bearer example-token\r\n"), "{request}");
    let said = refused.stdout + &refused.stderr;
    assert!(said.contains("GitHub answered 401") && !said.contains("example-token"), "{said}");
}
