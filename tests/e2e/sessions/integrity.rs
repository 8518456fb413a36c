//! Verification and recovery, and the manual's own verifiers.

use std::fs;
use std::process::Command;

use super::*;
use crate::support::{Ran, call, checkout};

fn recorded() -> Home {
    let home = Home::new();
    home.dispatch(
        "s",
        &[prompt("one \u{2028} 汉"), prompt("good"), call("c", "bash", json!({"command": "ls"}))],
    );
    home
}

/// The `nth` Python example in the manual's page on the format.
fn script(home: &Home, nth: usize) -> Command {
    let page = fs::read_to_string(checkout("docs/log-format.md")).unwrap();
    let code = page.split("```python\n").nth(nth).unwrap().split("```").next().unwrap();
    assert!(code.lines().count() <= 10);
    let mut python = Command::new("python3");
    python.args(["-c", code]).current_dir(home.scratch(""));
    python
}

#[test]
fn a_bad_log_exits_3_names_its_line_takes_no_events_and_can_be_recovered() {
    type Edit = fn(&str) -> String;
    let cases: [(Edit, &str, u64, usize); 3] = [
        (|log| log.replace("good", "evil"), "tampered", 3, 1),
        (|log| log.split_inclusive('\n').take(3).collect(), "tampered", 4, 2),
        (|log| format!("{log}{{\"seq\":4"), "torn", 5, 2),
    ];
    for (edit, status, line, kept) in cases {
        let home = recorded();
        let path = home.log_path("s");
        let bad = edit(&fs::read_to_string(&path).unwrap());
        fs::write(&path, &bad).unwrap();

        home.pipe(&["run", "--session", "s"], jsonl([prompt("more")]))
            .expect(3)
            .says("hookwell session recover s");
        let verdict = home.run(&["--json", "session", "verify", "s"]).expect(3).json();

        assert_eq!((&verdict["status"], &verdict["line"]), (&json!(status), &json!(line)));
        assert_eq!(
            home.run(&["--json", "session", "verify", "--all"]).expect(3).json()[0]["line"],
            line
        );
        let shown = home.run(&["--json", "session", "show", "s"]).json();
        assert_eq!(shown["events"].as_array().unwrap().len() as u64, line - 1);
        home.ok(&["session", "recover", "s", "--alias"]);
        home.dispatch("s", &[prompt("more")]);
        assert_eq!(
            prompts(&sessions(&home, StoreOptions::default()), "s.recovered").len(),
            kept + 1
        );
        assert_eq!(fs::read_to_string(&path).unwrap(), bad);
    }
}

#[test]
fn an_auditor_needs_only_the_export_and_the_public_key() {
    let (home, auditor) = (recorded(), Home::empty());
    let (export, key) = (home.ok(&["session", "export", "s"]), home.ok(&["session", "key"]));
    auditor.write("good.jsonl", &export);
    auditor.write("bad.jsonl", export.replace("good", "evil"));
    auditor.write("key.txt", format!("\u{feff}{}\r\n\r\n", key.trim().to_uppercase()));
    let audit =
        |file, key| auditor.run(&["--json", "session", "verify", "--file", file, "--key", key]);

    for key in [key.trim(), "key.txt"] {
        assert_eq!(audit("good.jsonl", key).expect(0).json()["status"], "sealed");
    }
    assert_eq!(audit("bad.jsonl", "key.txt").expect(3).json()["line"], 3);
    audit("good.jsonl", "nonsense").expect(1).says("64 hex digits");
    assert!(!auditor.path().exists());
}

#[test]
fn the_manuals_ten_line_script_checks_a_chain() {
    let home = recorded();
    let log = fs::read_to_string(home.log_path("s")).unwrap();
    let check = |log: String| Ran::of(script(&home, 1).arg(home.write("log.jsonl", log)), b"");

    let head = home.json(&["session", "verify", "s"])["head"].clone();

    assert!(check(log.clone()).expect(0).stdout.contains(head.as_str().unwrap()));
    check(log.replace("good", "evil")).expect(1).says("line 3");
    check(log.split_inclusive('\n').filter(|line| !line.contains("good")).collect())
        .expect(1)
        .says("line 3");
}

#[test]
fn the_manuals_second_script_checks_a_seal_with_openssl() {
    let home = recorded();
    let seal = fs::read_to_string(home.log_path("s").with_file_name("seal")).unwrap();
    let key = home.ok(&["session", "key"]);
    let check =
        |seal: String| Ran::of(script(&home, 2).arg(home.write("seal", seal)).arg(key.trim()), b"");

    check(seal.clone()).expect(0);
    check(seal.replace(r#""seq":3"#, r#""seq":2"#)).expect(1);
}
