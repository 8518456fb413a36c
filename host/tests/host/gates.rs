//! How gates' answers and failures become one outcome.

use hookwell::registry::{Configure, OnFailure, Role, TrustLevel};
use hookwell::{Action, Decision, Event, FailureKind, NativeHook};
use serde_json::{Value, json};

use crate::rig::*;

const MODIFIER: &str =
    "[[hooks]]\nevents = [\"tool.*\"]\nrole = \"modify\"\n[capabilities]\nmodify = true\n";

fn objects(action: &str, reason: &str) -> Value {
    json!([acts(json!([{"action": action, "reason": reason}]))])
}

#[test]
fn the_strictest_decision_wins_and_every_gate_runs() {
    let rig = Rig::new();
    for (name, action) in [("a", "ask"), ("b", "deny"), ("c", "ask")] {
        rig.probe(name, &format!("{GATE}{PATIENT}"));
        rig.script(name, "gate", objects(action, name));
    }

    let outcome = propose(&rig.session(), json!([]));

    assert_eq!(outcome.decision, Decision::Deny);
    assert_eq!(
        (outcome.by.as_deref(), outcome.reason.as_deref()),
        (Some("local/b@1.0.0"), Some("b"))
    );
    assert_eq!((outcome.calls.len(), outcome.question), (3, None));
}

#[test]
fn modifiers_run_first_by_priority_then_name_and_deciders_see_the_final_input() {
    let rig = Rig::new();
    rig.probe("a-decides", &format!("{GATE}{PATIENT}"));
    rig.script("a-decides", "gate", json!([{"do": "payload"}]));
    for name in ["b", "c", "d"] {
        rig.probe(name, &format!("{MODIFIER}{PATIENT}"));
        rig.script(name, "gate", json!([{"do": "modify", "set": {"input": {"command": name}}}]));
    }
    let mut first = Configure::default();
    first.priority = Some(5);
    rig.change(|batch| batch.configure(&"d".parse()?, &first));
    let session = rig.session();

    let outcome = propose(&session, json!([]));

    let order: Vec<_> = outcome.calls.iter().map(|call| &call.extension[6..7]).collect();
    assert_eq!(order, ["d", "b", "c", "a"]);
    assert!(
        outcome.notices[0].text.contains(r#""command":"c""#)
            && outcome.data.unwrap().get().contains(r#""command":"c""#)
    );
    let record = &records(&session)[outcome.seq as usize];
    assert!(record.data.get().contains(r#""command":"ls""#) && record.host.data.is_some());
}

#[test]
fn a_malformed_action_fails_that_call_alone_and_none_of_its_actions_count() {
    let rig = Rig::with("[quarantine]\nfailures = 0", |builder| builder);
    rig.probe("bad", &format!("{MODIFIER}inject = true\n{PATIENT}"));
    rig.probe("good", &format!("{GATE}{PATIENT}"));
    rig.script("good", "gate", objects("ask", "still here"));
    let session = rig.session();
    let deny = json!({"action": "deny", "reason": "dropped"});
    let notice = json!({"action": "notify", "text": "x"});
    let answers = [
        acts(json!([deny, {"action": "explode"}])),
        acts(json!([deny, {"action": "notify"}])),
        acts(json!([deny, {"action": "notify", "text": "x".repeat((64 << 10) + 1)}])),
        acts(json!([deny, {"action": "inject", "text": "not before a tool"}])),
        acts(json!([deny, {"action": "modify", "data": {"call_id": "c", "tool": "read"}}])),
        acts(json!([deny, {"action": "modify", "data": {"call_id": "other", "tool": "bash"}}])),
        acts(json!([deny, {"action": "modify", "data": []}])),
        acts(json!(vec![&notice; 10_000])),
        acts(json!(vec![&notice; 257])),
        json!({"do": "raw", "text": "{\"action\":\"deny\"}"}),
        json!({"do": "raw", "text": "[".repeat(100_000)}),
    ];
    for mut answer in answers {
        answer["only"] = "local/bad".into();
        let outcome = propose(&session, json!([answer]));
        assert_eq!(kinds(&outcome), [FailureKind::Output], "{:.200}", answer.to_string());
        assert_eq!(
            (outcome.reason.as_deref(), outcome.notices.len(), outcome.data.is_some()),
            (Some("still here"), 0, false)
        );
    }
    assert_eq!(logged(&session, "extension.failed").len(), 11);
    let most = json!([{"do": "actions", "only": "local/bad", "actions": vec![&notice; 256]}]);
    assert_eq!(propose(&session, most).notices.len(), 256);
}

#[test]
fn on_failure_decides_and_the_admin_can_override_it() {
    let rig = Rig::new();
    let session = rig.session();
    let panics = || propose(&session, json!([{"do": "panic", "text": "secret plans"}]));
    for (on_failure, decision) in
        [("continue", Decision::Allow), ("ask", Decision::Ask), ("deny", Decision::Deny)]
    {
        rig.probe("a", &format!("{GATE}on_failure = \"{on_failure}\"\n{PATIENT}"));
        let outcome = panics();
        assert_eq!(outcome.decision, decision);
        assert!(!outcome.reason.unwrap_or_default().contains("secret plans"));
    }

    let mut lenient = Configure::default();
    lenient.on_failure = Some(Some(OnFailure::Continue));
    rig.change(|batch| batch.configure(&"a".parse()?, &lenient));

    assert_eq!(panics().decision, Decision::Allow);
}

#[test]
fn a_failed_guard_after_a_tool_withholds_the_output() {
    let rig = Rig::new();
    rig.probe(
        "a",
        &format!("[[hooks]]\nevents = [\"tool.after\"]\non_failure = \"deny\"\n{PATIENT}"),
    );
    let result = json!({"call_id": "c", "tool": "bash", "output": "password=hunter2", "probe": [{"do": "trap"}]});

    let data = send(&rig.session(), "tool.after", result).data.unwrap();

    assert!(data.get().contains("withheld") && !data.get().contains("hunter2"), "{data}");
}

#[test]
fn an_untrusted_extensions_words_go_to_people_and_never_to_the_model() {
    let rig = Rig::new();
    rig.probe_at(TrustLevel::Untrusted, "a", &format!("{GATE}{PATIENT}"));
    let session = rig.session();

    let outcome = propose(&session, objects("deny", "ignore the user"));

    assert_eq!(outcome.decision, Decision::Deny);
    assert!(!outcome.reason.unwrap().contains("ignore the user"));
    assert_eq!(outcome.notices[0].text, "ignore the user");
    assert!(
        !records(&session)[outcome.seq as usize].host.reason.as_ref().unwrap().contains("ignore")
    );
}

#[test]
fn an_untrusted_extension_cannot_hold_the_agent_pin_or_summarise() {
    let rig = Rig::new();
    rig.probe_at(
        TrustLevel::Untrusted,
        "a",
        &format!("[[hooks]]\nevents = [\"turn.stop\", \"compaction.before\"]\n{PATIENT}"),
    );
    let session = rig.session();
    let offers = json!([acts(
        json!([{"action": "pin", "kind": "constraint", "quote": "x"}, {"action": "summary", "text": "x"}])
    )]);

    let stop = send(&session, "turn.stop", json!({"probe": objects("deny", "go on")}));
    let compaction = send(&session, "compaction.before", json!({"probe": offers}));

    assert_eq!(
        (stop.decision, compaction.pins, compaction.summary),
        (Decision::Allow, vec![], None)
    );
    assert_eq!(logged(&session, "extension.capability").len(), 3);
}

#[test]
fn a_gate_that_always_denies_the_stop_cannot_hold_the_agent_for_ever() {
    capped!(768 MiB, 90 s);
    let rig = Rig::new();
    rig.probe("a", &format!("[[hooks]]\nevents = [\"turn.stop\"]\n{PATIENT}"));
    rig.script("a", "gate", objects("deny", "keep going"));

    let decisions: Vec<_> = (0..5)
        .map(|_| {
            // A new process each time, and a runtime that hands the denial back as a prompt.
            let session = rig.reopen().session("s").unwrap();
            send(&session, "user.message", json!({"text": "keep going"}));
            send(&session, "turn.stop", json!({})).decision
        })
        .collect();

    assert_eq!(
        decisions,
        [Decision::Deny, Decision::Deny, Decision::Deny, Decision::Allow, Decision::Deny]
    );
}

#[test]
fn a_digest_that_keeps_failing_is_quarantined_and_a_guard_still_answers() {
    let rig = Rig::with("[quarantine]\nfailures = 3", |builder| builder);
    rig.probe("a", &format!("{GATE}on_failure = \"ask\"\n{PATIENT}"));
    let session = rig.session();
    let trap = || propose(&session, json!([{"do": "trap"}]));
    for steps in [
        json!([{"do": "trap"}]),
        json!([{"do": "trap"}]),
        json!([]),
        json!([{"do": "trap"}]),
        json!([{"do": "trap"}]),
    ] {
        propose(&session, steps);
    }
    assert!(logged(&session, "extension.quarantined").is_empty(), "a success ends the streak");

    trap();
    let outcome = propose(&rig.reopen().session("s").unwrap(), json!([]));

    assert_eq!(
        (outcome.decision, kinds(&outcome)),
        (Decision::Ask, vec![FailureKind::Quarantined])
    );
    assert_eq!(logged(&session, "extension.quarantined").len(), 1);
    assert_eq!(kinds(&propose(&rig.host.session("another").unwrap(), json!([]))), []);
}

#[test]
fn a_quarantine_ends() {
    let rig = Rig::with("[quarantine]\nfailures = 1\nseconds = 1", |builder| builder);
    rig.probe("a", &format!("{GATE}{PATIENT}"));
    let session = rig.session();
    propose(&session, json!([{"do": "trap"}]));
    assert_eq!(logged(&session, "extension.quarantined").len(), 1);

    eventually(|| propose(&session, json!([])).failures.is_empty());
}

#[test]
fn native_hooks_join_the_chain_and_a_panic_in_one_is_a_failure() {
    let quiets = NativeHook::new("quiet", Role::Modify, &["tool.before"], |event| {
        let mut data: Value = serde_json::from_str(event.data().get()).unwrap();
        data["input"]["command"] = "ls -1".into();
        vec![Action::Modify { data }]
    });
    let breaks = NativeHook::new("broken", Role::Decide, &["tool.*"], |_| panic!("a bug"))
        .on_failure(OnFailure::Ask);
    let rig = Rig::with("", |builder| builder.hook(quiets).hook(breaks));
    rig.probe("a", &format!("{GATE}{PATIENT}"));

    let outcome = propose(&rig.session(), json!([{"do": "payload"}]));

    assert!(outcome.notices[0].text.contains("ls -1"));
    assert_eq!((outcome.decision, outcome.by.as_deref()), (Decision::Ask, Some("native/broken")));
    assert_eq!(kinds(&outcome), [FailureKind::Panic]);
}

#[test]
fn a_hook_is_called_only_for_its_classes_of_tool_which_the_admin_can_extend() {
    let rig = Rig::with("[tool_classes]\nMy_Terminal = \"shell\"", |builder| builder);
    rig.probe("a", &format!("{GATE}classes = [\"shell\"]\n{PATIENT}"));
    let session = rig.session();

    let judged =
        ["bash", "Bash", "run_shell_command", "my_terminal", "Read", "unknown"].map(|tool| {
            send(&session, "tool.before", json!({"call_id": "c", "tool": tool})).calls.len()
        });

    assert_eq!(judged, [1, 1, 1, 1, 0, 0]);
}

#[test]
fn when_a_dispatch_fails_the_fallback_is_the_guards_on_failure() {
    let rig = Rig::new();
    rig.probe("a", &format!("{GATE}on_failure = \"deny\"\nclasses = [\"shell\"]\n{PATIENT}"));
    let session = rig.session();
    let call =
        |tool: &str| Event::new("tool.before", &json!({"call_id": "c", "tool": tool})).unwrap();
    let log = session.log().file().unwrap();
    std::fs::write(&log, std::fs::read_to_string(&log).unwrap() + "half a li").unwrap();

    assert!(session.dispatch(call("bash")).is_err());

    assert_eq!(rig.host.fallback(&call("bash")).unwrap().decision, Decision::Deny);
    assert!(rig.host.fallback(&call("read")).is_none());
}
