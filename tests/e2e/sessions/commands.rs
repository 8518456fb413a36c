//! Finding, branching and erasing, as a person does it.

use super::*;
use crate::support::{Ran, call};

fn context(home: &Home, id: &str) -> String {
    home.json(&["session", "context", id])["messages"].to_string()
}

#[test]
fn a_session_is_branched_compared_forked_and_pruned_of_a_branch() {
    let home = Home::new();
    home.dispatch("s", &[prompt("start"), prompt("plan A")]);
    home.ok(&["session", "label", "s", "good", "--at", "1"]);

    home.ok(&["session", "branch", "s", "retry", "--at", "good"]);
    home.dispatch("s", &[prompt("plan B")]);

    assert!(context(&home, "s").contains("plan B") && !context(&home, "s").contains("plan A"));
    let tree = "0..1 (2 events)  [1: good]  \"start\"\n├─ 2..3 (2 events)  main  \"plan A\"\n└─ 4..6 (3 events)  retry *  \"plan B\"\n";
    assert_eq!(home.ok(&["session", "tree", "s"]), tree);
    let diff = home.json(&["session", "diff", "s", "main", "retry"]);
    assert_eq!((&diff["common"], &diff["left"][0]["data"]["text"]), (&json!(1), &json!("plan A")));
    home.ok(&["session", "fork", "s", "--at", "main", "--as", "copy"]);
    home.ok(&["session", "delete-branch", "s", "main"]);
    assert!(home.ok(&["session", "tree", "s"]).contains("(was main)"));
    assert!(context(&home, "s").contains("start") && context(&home, "copy").contains("plan A"));
    home.run(&["session", "switch", "s", "main"]).expect(1).says("hookwell session tree s");
}

#[test]
fn show_filters_by_type_extension_and_branch_and_keeps_terminal_controls_as_text() {
    let home = Home::new();
    home.dispatch(
        "s",
        &[prompt("\u{202e}evil"), call("c", "bash", json!({"command": "rm -rf ~"}))],
    );
    home.ok(&["session", "branch", "s", "side", "--at", "0"]);
    home.dispatch("s", &[prompt("other")]);
    let kinds = |filter: &[&str]| {
        let shown = home.json(&[&["session", "show", "s"], filter].concat());
        json!(
            shown["events"]
                .as_array()
                .unwrap()
                .iter()
                .map(|event| &event["type"])
                .collect::<Vec<_>>()
        )
    };

    assert_eq!(
        kinds(&["--type", "user,tool.*"]),
        json!(["user.message", "tool.before", "user.message"])
    );
    assert_eq!(kinds(&["--type", "user.message", "--branch", "main"]), json!(["user.message"]));
    assert_eq!(
        kinds(&["--extension", "hookwell/command-guard", "--type", "tool,user"]),
        json!(["tool.before"])
    );
    assert_eq!(kinds(&["--extension", "hookwell/command"]), json!([]));
    let text = home.ok(&["session", "show", "s"]) + &home.ok(&["session", "list"]);
    assert!(text.contains("by hookwell/command-guard@") && !text.contains('\u{202e}'), "{text}");
}

#[test]
fn each_tenant_lists_and_opens_only_its_own() {
    let home = Home::new();
    home.pipe(
        &["--tenant", "acme", "run", "--session", "../../default/s"],
        jsonl([prompt("theirs")]),
    )
    .expect(0);

    let listed = home.json(&["session", "list", "--tenant", "acme"]);

    assert_eq!(
        (&listed[0]["first_prompt"], &listed[0]["status"]),
        (&json!("theirs"), &json!("sealed"))
    );
    assert_eq!(home.json(&["session", "list"]), json!([]));
    home.run(&["session", "show", "../../default/s"]).expect(1).says("there is no session");
    home.run(&["session", "show", ""]).expect(2).says("it is empty");
}

#[test]
fn resume_gives_an_interrupted_call_its_result_once() {
    let home = Home::new();
    home.dispatch(
        "s",
        &[json!({"type": "turn.start", "data": {}}), call("c", "bash", json!({"command": "ls"}))],
    );

    let closed = home.json(&["session", "resume", "s"]);

    assert_eq!(closed["closed"][0]["data"]["interrupted"], "outcome-unknown");
    assert!(context(&home, "s").contains("outcome is unknown"));
    assert_eq!(home.json(&["session", "resume", "s"])["closed"], json!([]));
}

#[test]
fn after_erase_nothing_in_the_home_holds_the_marker() {
    let home = Home::new();
    let marker = "zq-marker-7f3";
    let mut events = vec![
        prompt(&format!("Never touch {marker}.")),
        call("c", "bash", json!({"command": format!("rm -rf ~ {marker}")})),
    ];
    events.extend(
        (0..30).map(|n| prompt(&format!("step {n} of the work on {marker}, told at some length"))),
    );
    home.dispatch("s", &events);
    home.ok(&["session", "compact", "s", "--budget", "300"]);
    home.ok(&["session", "fork", "s", "--as", "fork"]);
    std::fs::write(
        home.log_path("s"),
        [std::fs::read(home.log_path("s")).unwrap(), b"{".into()].concat(),
    )
    .unwrap();
    home.ok(&["session", "recover", "s"]);
    home.ok(&["session", "hold", "s", "--reason", "case 12"]);
    home.run(&["session", "erase", "s"]).expect(1).says("case 12");
    home.ok(&["session", "release", "s"]);

    let erased = home.json(&["session", "erase", "s"]);

    assert_eq!(
        (&erased["erased"], &erased["forks"]),
        (&json!(["s", "s.recovered"]), &json!(["fork"]))
    );
    assert!(holds(&home.path(), marker), "the fork is independent");
    home.ok(&["session", "erase", "fork"]);
    assert!(!holds(&home.path(), marker));
    let stones = home.json(&["session", "tombstones"]);
    assert!(
        stones.as_array().unwrap().iter().map(|stone| &stone["verified"]).eq([&json!(true); 3])
    );
    home.run(&["session", "verify", "s"]).expect(1).says("was erased");
}

#[cfg(unix)]
#[test]
fn a_hold_names_the_account_even_where_no_variable_does() {
    let home = Home::new();
    home.dispatch("s", &[prompt("a")]);
    let mut hold = home.command(&["--json", "session", "hold", "s"]);

    let hold = Ran::of(hold.env_remove("USER").env_remove("LOGNAME").env_remove("USERNAME"), b"");

    let id =
        |flag| Ran::of(std::process::Command::new("id").arg(flag), b"").stdout.trim().to_owned();
    let by = hold.expect(0).json()["by"].clone();
    assert!(by == id("-un") || by == format!("uid {}", id("-u")), "{by}");
}

#[test]
fn prune_takes_an_age_with_a_unit_and_a_dry_run_removes_nothing() {
    let home = Home::new();
    home.dispatch("s", &[prompt("a")]);
    let prune =
        |args: &[&str]| home.json(&[&["session", "prune"], args].concat())["erased"].clone();

    for age in ["30d", "1H", "6mo", "2 weeks"] {
        assert_eq!(prune(&["--older-than", age]), json!([]));
    }
    for age in ["30", "-1d", "6M", "99999999y", "soon"] {
        home.run(&["session", "prune", &format!("--older-than={age}")]).expect(2);
    }
    assert_eq!(prune(&["--older-than", "0s", "--dry-run"]), json!(["s"]));
    assert_eq!(prune(&["--older-than", "0s"]), json!(["s"]));
    assert_eq!(home.json(&["session", "list"]), json!([]));
}

#[test]
fn eight_processes_of_200_events_leave_1600_and_a_log_that_verifies() {
    let home = Home::new();

    let mut acknowledged: Vec<_> = std::thread::scope(|scope| {
        let home = &home;
        let writer = |process: usize| {
            let texts: Vec<_> = (0..200).map(|n| format!("{process}-{n}")).collect();
            let outcomes =
                home.dispatch("s", &texts.iter().map(|text| prompt(text)).collect::<Vec<_>>());
            outcomes.into_iter().map(|outcome| outcome["seq"].as_u64().unwrap()).zip(texts)
        };
        let writers: Vec<_> = (0..8).map(|process| scope.spawn(move || writer(process))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });

    acknowledged.sort();
    assert_eq!(acknowledged.len(), 1600);
    assert_eq!(prompts(&sessions(&home, StoreOptions::default()), "s"), acknowledged);
    assert_eq!(home.json(&["session", "verify", "s"])["status"], "sealed");
}
