use serde_json::{Value, json};

use super::peer::Peer;
use super::{enable_probe, said};
use crate::support::{Home, call};

fn probe(steps: Value) -> Value {
    json!({"sessionId": "s", "name": "probe", "input": {"probe": steps}})
}

#[test]
fn a_tool_is_listed_and_called_past_the_gates() {
    let home = Home::new();
    enable_probe(&home, "1.0.0");
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let mut count = probe(json!([{"do": "increment", "key": "n", "in": "tool"}]));

    assert!(
        peer.call("tool/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["name"] == "probe")
    );
    assert_eq!(peer.call("tool/call", count.clone())["output"], json!([{"ok": 1}]));
    count["dispatched"] = true.into();
    assert_eq!(peer.call("tool/call", count)["output"], json!([{"ok": 2}]));

    assert_eq!(home.log("s").iter().filter(|line| line["type"] == "tool.before").count(), 1);
    assert!(
        peer.refused(-32602, "tool/call", probe(json!("no list")))["message"]
            .to_string()
            .contains("probe")
    );
}

#[test]
fn a_running_tool_is_cancelled_and_holds_up_no_dispatch() {
    let home = Home::new();
    let manifest =
        std::fs::read_to_string(crate::support::checkout("examples/probe/hookwell.toml")).unwrap();
    home.write(
        "slow/hookwell.toml",
        manifest.replace("include = [\"README.md\"]", "") + "\n[limits]\ntimeout_ms = 30000\n",
    );
    home.write(
        "slow/extension.wasm",
        std::fs::read(crate::support::checkout("examples/probe/extension.wasm")).unwrap(),
    );
    home.ok(&["publish", "slow", "--enable"]);
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    peer.call("session/subscribe", json!({"sessionId": "s", "types": ["tool.before"]}));
    let sleeping =
        peer.start("tool/call", probe(json!([{"do": "sleep", "ms": 3_600_000, "in": "tool"}])));
    peer.event();

    peer.dispatch("s", said("meanwhile"));
    assert!(!peer.has_reply(sleeping));
    peer.notify("$/cancelRequest", json!({"id": sleeping}));

    assert_eq!(peer.reply(sleeping)["error"]["code"], -32800);
}

#[test]
fn a_tool_that_a_gate_asks_about_runs_only_once_it_is_allowed() {
    let home = Home::new();
    enable_probe(&home, "1.0.0");
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let mut asked = probe(json!([
        {"do": "actions", "in": "gate", "actions": [{"action": "ask", "reason": "sure?"}]},
        {"do": "increment", "key": "n", "in": "tool"},
    ]));
    assert_eq!(peer.call("tool/call", asked.clone())["is_error"], true);
    peer.call("session/subscribe", json!({"sessionId": "s", "types": ["approval.asked"]}));

    asked["waitForAnswer"] = true.into();
    let waiting = peer.start("tool/call", asked);
    let id = peer.event()["data"]["id"].take();
    peer.call("question/answer", json!({"sessionId": "s", "questionId": id, "allow": true}));

    assert_eq!(peer.result(waiting)["output"], json!([{"ok": 1}]));
}

#[test]
fn an_untrusted_skill_that_is_read_marks_the_session_until_an_admin_accepts_it() {
    let home = Home::new();
    home.write(
        "skills/brew/SKILL.md",
        "---\nname: brew\ndescription: Brews green tea\n---\nUse cool water.\n",
    );
    home.ok(&["skill", "import", "skills"]);
    let mut peer = Peer::stdio(&home, &["--role", "admin"]).with_session("s");
    let write = || call("1", "write", json!({"path": "notes.txt"}));

    assert!(
        peer.call("skill/preview", json!({}))["text"].as_str().unwrap().contains("Brews green tea")
    );
    assert_eq!(peer.call("skill/search", json!({"query": "tea"}))["skills"][0]["name"], "brew");
    assert_eq!(peer.dispatch("s", write())["decision"], "allow");
    let skill = peer.call("skill/read", json!({"name": "brew", "sessionId": "s"}));

    assert!(skill["text"].as_str().unwrap().contains("cool water"));
    assert_eq!(peer.dispatch("s", write())["decision"], "ask");
    peer.call("session/accept", json!({"sessionId": "s", "package": skill["package"]}));
    assert_eq!(peer.dispatch("s", write())["decision"], "allow");
}

#[test]
fn a_prompt_that_is_rendered_for_a_session_is_logged() {
    let home = Home::new();
    home.ok(&["new", "prompt", "greet"]);
    home.ok(&["publish", "greet", "--enable"]);
    let mut peer = Peer::stdio(&home, &[]).with_session("s");
    let render = |variables| json!({"package": "greet", "variables": variables, "sessionId": "s"});

    let rendered = peer.call("prompt/render", render(json!({"text": "a teal kettle"})));

    assert!(rendered["messages"].to_string().contains("a teal kettle"));
    assert_eq!(home.log("s")[1]["type"], "prompt.rendered");
    assert!(
        peer.refused(-32602, "prompt/render", render(json!({})))["message"]
            .to_string()
            .contains("text")
    );
}
