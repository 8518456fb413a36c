//! The bundled command guard, in the sandbox. The commands are only ever judged, never run.

use serde_json::{Value, json};

use super::shell;
use crate::support::{Home, call, checkout, shared};

#[track_caller]
fn assert_judged(home: &Home, session: &str, cases: &[(String, String)]) {
    let start = json!({"type": "session.start", "data": {"cwd": "/home/dev/shop"}});
    let calls = cases.iter().map(|(command, _)| shell(command));
    let outcomes = home.dispatch(session, &[start].into_iter().chain(calls).collect::<Vec<_>>());
    assert_eq!(outcomes.len(), cases.len() + 1);
    let is_wrong = |((_, want), outcome): &(&(String, String), &Value)| {
        outcome["decision"] != **want || outcome["failures"] != json!([])
    };
    let shown =
        |((command, _), outcome): (&(String, String), &Value)| format!("{command:.100}: {outcome}");
    let wrong: Vec<_> = cases.iter().zip(&outcomes[1..]).filter(is_wrong).map(shown).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_guard_judges_its_labelled_cases_rightly() {
    let mut cases = Vec::new();
    for want in ["ask", "allow"] {
        let file = checkout(&format!("examples/command-guard/cases/{want}.txt"));
        let text = std::fs::read_to_string(file).unwrap();
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with("##"));
        cases.extend(lines.map(|line| (line.replace('␤', "\n"), want.to_owned())));
    }
    assert!(cases.len() > 400);
    assert_judged(&Home::new(), "own", &cases);
}

#[test]
fn the_guard_judges_the_shared_cases_rightly() {
    let Some(file) = shared("guard-cases/cases.jsonl") else { return };
    let case = |line| {
        let case: Value = serde_json::from_str(line).unwrap();
        (case["command"].as_str().unwrap().to_owned(), case["want"].as_str().unwrap().to_owned())
    };
    let text = std::fs::read_to_string(file).unwrap();
    assert_judged(&Home::new(), "shared", &text.lines().map(case).collect::<Vec<_>>());
}

#[test]
fn the_guard_flags_no_call_of_a_real_session() {
    let Some(file) = shared("pi-sessions/coding-v1.jsonl") else { return };
    let home = Home::new();
    home.ok(&["session", "import", file.to_str().unwrap(), "--format", "pi", "--as", "real"]);

    let report = home.json(&["replay", "real"]);

    assert_eq!(report["tool_calls"], 391);
    assert_eq!((&report["changed"], &report["failures"]), (&json!([]), &json!([])));
}

#[test]
fn no_nesting_or_length_makes_the_guard_fail() {
    let tangles = [
        "a;".repeat(100_000),
        "a && ".repeat(900) + "a",
        format!("f() {{ {} }}; f", "a;".repeat(1990)),
        "if ".repeat(5000),
        "f() ".repeat(20_000) + "{ a; }",
        format!("echo {}{}", "$(echo ".repeat(63), ")".repeat(63)),
        format!("[[ {}a ]]", "! ".repeat(50_000)),
        format!("echo $(({}1))", "-".repeat(990)),
        format!("echo $(({}1))", "1+".repeat(50_000)),
        format!("cat <<E\n{}{}\nE", "$(a ".repeat(60), "x)".repeat(5000)),
        format!("echo {}", "x".repeat(1 << 20)),
    ];
    let both = |tangle: &String| {
        [(tangle.clone(), "allow".to_owned()), (format!("{tangle}\nrm -rf ~"), "ask".to_owned())]
    };
    assert_judged(&Home::new(), "tangles", &tangles.iter().flat_map(both).collect::<Vec<_>>());
}

#[test]
fn the_guard_knows_where_its_own_home_is() {
    let home = Home::new();
    let config = home.path().join("config.toml");
    let events = [
        call("1", "Write", json!({"file_path": config, "content": ""})),
        shell(&format!("echo x >> '{}'", config.display())),
        call("3", "Write", json!({"file_path": home.scratch("notes.md"), "content": "rm -rf /"})),
        call("4", "translate", json!({"command": "rm -rf /"})),
    ];

    let outcomes = home.dispatch("s", &events);

    let decisions: Vec<_> = outcomes.iter().map(|outcome| &outcome["decision"]).collect();
    assert_eq!(decisions, ["ask", "ask", "allow", "allow"]);
}

#[test]
fn the_guards_settings_are_checked_and_applied() {
    let home = Home::new();
    let configure = |setting| home.run(&["configure", "hookwell/command-guard", "--set", setting]);

    configure(r#"ignore=["guard"]"#).expect(1).says("ignore");
    configure(r#"protected_branches=["stable"]"#).expect(0);

    let cases = [("git push -f origin stable", "ask"), ("git push -f origin main", "allow")];
    assert_judged(&home, "s", &cases.map(|(command, want)| (command.to_owned(), want.to_owned())));
}
